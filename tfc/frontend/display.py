"""Text for people to read."""

from __future__ import annotations


class Text(str):
    """A string that shows as its lines at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)
