"""`tf.bitwise`: operations on the bits of integers."""

from tfc.api_support import missing_name
from tfc.ops.logic import bitwise_and, bitwise_or, bitwise_xor, invert, left_shift, right_shift

__all__ = ["bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift"]

__getattr__ = missing_name(__name__)
