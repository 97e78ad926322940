"""`tf.linalg`: products, norms, diagonals and linear systems."""

from tfc.api_support import missing_name
from tfc.frontend.operators import matmul
from tfc.ops.norms import global_norm, l2_normalize, norm

__all__ = ["global_norm", "l2_normalize", "matmul", "norm"]

__getattr__ = missing_name(__name__)
