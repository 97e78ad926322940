"""Printing, host calls and assertions."""

__all__: list[str] = []
