"""Arithmetic, reductions, sorting and products."""

__all__: list[str] = []
