"""Everything that converted code calls, which it knows as `tfc__`."""

from tfc.frontend.autograph.calls import converted, iterated
from tfc.frontend.autograph.flow import Flow
from tfc.frontend.autograph.growing_list import view
from tfc.frontend.autograph.iterables import unpacked
from tfc.frontend.autograph.journal import (
    augmenting,
    changing,
    extended,
    items_of,
    own,
    united,
    will_mutate,
)
from tfc.frontend.autograph.logic import and_, holds, in_, not_, or_, otherwise, then, truth, when
from tfc.frontend.autograph.unsure import is_none, ready

__all__ = [
    "Flow",
    "and_",
    "augmenting",
    "changing",
    "converted",
    "extended",
    "holds",
    "in_",
    "is_none",
    "items_of",
    "iterated",
    "not_",
    "or_",
    "otherwise",
    "own",
    "ready",
    "then",
    "truth",
    "united",
    "unpacked",
    "view",
    "when",
    "will_mutate",
]
