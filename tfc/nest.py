"""`tf.nest`: nested lists, tuples and mappings."""

from tfc.api_support import missing_name
from tfc.frontend.nest import (
    assert_same_structure,
    flatten,
    is_nested,
    map_structure,
    pack_sequence_as,
)

__all__ = ["assert_same_structure", "flatten", "is_nested", "map_structure", "pack_sequence_as"]
__getattr__ = missing_name(__name__)
