"""Reverse-mode differentiation, of recorded steps and of whole functions."""
