"""Every primitive, and the helpers beside them, under one name: `prims.add(x, y)`."""

# ruff: noqa: F403
from tfc.ir.primitives.control import *
from tfc.ir.primitives.effects import *
from tfc.ir.primitives.elementwise import *
from tfc.ir.primitives.indexing import *
from tfc.ir.primitives.lists import *
from tfc.ir.primitives.products import *
from tfc.ir.primitives.reductions import *
from tfc.ir.primitives.shapes import *
from tfc.ir.primitives.sources import *
from tfc.ir.primitives.strings import *
from tfc.ir.primitives.transcendental import *
from tfc.ir.primitives.windows import *
from tfc.ir.requirements import require_zero as require_zero
