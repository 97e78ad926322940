"""Tensors, variables, tracing and the function cache."""
