"""The embedded loader and the error classes. Needs only the standard library and NumPy."""

from tfc.runtime.description import describe
from tfc.runtime.loader import Model, Signature, load

__all__ = ["Model", "Signature", "describe", "load"]
