"""`tf.types`."""

from tfc.api_support import missing_name
from tfc.types import experimental

__all__ = ["experimental"]
__getattr__ = missing_name(__name__)
