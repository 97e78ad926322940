"""One rule for each of TensorFlow's raw ops, written with tfc's public ops."""

from tfc.saved_model.tensorflow.rules import (
    arithmetic,
    arrays,
    control,
    images,
    lists,
    networks,
    state,
    stateless_random,
)
from tfc.saved_model.tensorflow.rules.registry import RULES

__all__ = [
    "RULES",
    "arithmetic",
    "arrays",
    "control",
    "images",
    "lists",
    "networks",
    "state",
    "stateless_random",
]
