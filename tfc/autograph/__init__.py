"""`tf.autograph`."""

from tfc.api_support import missing_name
from tfc.autograph import experimental
from tfc.frontend.autograph.tools import set_verbosity, to_code, to_graph, trace

__all__ = ["experimental", "set_verbosity", "to_code", "to_graph", "trace"]
__getattr__ = missing_name(__name__)
