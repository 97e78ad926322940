"""Telling apart names that would be equal."""

from __future__ import annotations

import itertools
from collections.abc import Callable


def unused_name(stem: str, is_taken: Callable[[str], bool]) -> str:
    """`stem`, or else the first of `stem_1`, `stem_2` and so on that is free."""
    numbered = (f"{stem}_{number}" for number in itertools.count(1))
    return next(itertools.filterfalse(is_taken, itertools.chain([stem], numbered)))
