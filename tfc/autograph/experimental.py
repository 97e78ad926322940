"""`tf.autograph.experimental`."""

from tfc.api_support import missing_name
from tfc.frontend.autograph.loop_body import set_loop_options
from tfc.frontend.autograph.tools import Feature, do_not_convert

__all__ = ["Feature", "do_not_convert", "set_loop_options"]
__getattr__ = missing_name(__name__)
