"""`tf.strings`."""

from tfc.api_support import missing_name
from tfc.ops.strings import as_string, join, length, reduce_join

__all__ = ["as_string", "join", "length", "reduce_join"]

__getattr__ = missing_name(__name__)
