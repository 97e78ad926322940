"""The passes. Each takes a function and returns another that computes the same."""
