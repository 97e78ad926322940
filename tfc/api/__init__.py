"""The top-level public names, by area. Users reach them as `tfc.NAME`, never through here."""

# ruff: noqa: F403
from tfc.api import arithmetic, arrays, control, core, effects, gradients
from tfc.api.arithmetic import *
from tfc.api.arrays import *
from tfc.api.control import *
from tfc.api.core import *
from tfc.api.effects import *
from tfc.api.gradients import *

__all__ = []
__all__ += arithmetic.__all__
__all__ += arrays.__all__
__all__ += control.__all__
__all__ += core.__all__
__all__ += effects.__all__
__all__ += gradients.__all__
