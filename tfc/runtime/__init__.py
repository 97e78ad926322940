"""The embedded loader and the error classes. Needs only the standard library and NumPy."""
