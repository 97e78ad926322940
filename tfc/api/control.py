"""Control flow."""

from tfc.frontend.control_flow import cond, while_loop

__all__ = ["cond", "while_loop"]
