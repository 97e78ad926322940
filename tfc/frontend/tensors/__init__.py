"""Tensors, their operators, and conversion to them."""
