"""`tf.linalg`: products, norms, diagonals and linear systems."""

from tfc.api_support import missing_name
from tfc.frontend.tensors.operators import matmul
from tfc.ops.creation import eye
from tfc.ops.diagonals import adjoint, band_part, diag, diag_part, matrix_transpose, set_diag, trace
from tfc.ops.norms import global_norm, l2_normalize, norm
from tfc.ops.products import einsum, matvec, tensordot
from tfc.ops.solvers import (
    cholesky,
    cholesky_solve,
    det,
    inv,
    logdet,
    slogdet,
    solve,
    triangular_solve,
)

__all__ = [
    "adjoint",
    "band_part",
    "cholesky",
    "cholesky_solve",
    "det",
    "diag",
    "diag_part",
    "einsum",
    "eye",
    "global_norm",
    "inv",
    "l2_normalize",
    "logdet",
    "matmul",
    "matrix_transpose",
    "matvec",
    "norm",
    "set_diag",
    "slogdet",
    "solve",
    "tensordot",
    "trace",
    "triangular_solve",
]

__getattr__ = missing_name(__name__)
