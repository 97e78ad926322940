"""Turns IR into native code."""
