"""Gradients."""

from tfc.frontend.tape.custom import custom_gradient
from tfc.frontend.tape.gradient_tape import GradientTape, UnconnectedGradients

__all__ = ["GradientTape", "UnconnectedGradients", "custom_gradient"]
