"""The top-level public names, by area. Users reach them as `tfc.NAME`, never through here."""

# ruff: noqa: F403
from typing import TYPE_CHECKING

from tfc.api import arithmetic, arrays, control, core, effects, gradients
from tfc.api.arithmetic import *
from tfc.api.arrays import *
from tfc.api.control import *
from tfc.api.core import *
from tfc.api.effects import *
from tfc.api.gradients import *

if not TYPE_CHECKING:  # A type checker cannot follow this, and takes every imported name instead.
    _AREAS = (arithmetic, arrays, control, core, effects, gradients)
    __all__ = [name for area in _AREAS for name in area.__all__]
