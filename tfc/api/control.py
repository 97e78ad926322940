"""Control flow."""

from tfc.frontend.control.control_flow import case, cond, switch_case, while_loop
from tfc.frontend.control.tensor_array import TensorArray, TensorArraySpec

__all__ = ["TensorArray", "TensorArraySpec", "case", "cond", "switch_case", "while_loop"]
