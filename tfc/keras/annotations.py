"""Facts that travel beside a tensor for as long as it lives."""

from __future__ import annotations

import weakref
from typing import Any


class Annotation:
    def __init__(self) -> None:
        self._by_id: dict[int, Any] = {}  # Tensors are unhashable, and take no new attributes.

    def attach(self, tensor: Any, value: Any) -> Any:
        """Returns the tensor."""
        if id(tensor) not in self._by_id:
            weakref.finalize(tensor, self._by_id.pop, id(tensor), None)
        self._by_id[id(tensor)] = value
        return tensor

    def of(self, tensor: Any) -> Any:
        return self._by_id.get(id(tensor))


# Which positions are not padding.
masks = Annotation()
# What went into a softmax over the last axis, or into a sigmoid. A cross-entropy starts from there,
# because a probability that has rounded to 0 or 1 has no gradient.
softmax_logits, sigmoid_logits = Annotation(), Annotation()
