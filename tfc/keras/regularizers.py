"""`tf.keras.regularizers`: penalties on a tensor, which a layer's `losses` collects."""

from __future__ import annotations

import math
from typing import Any

from tfc import api as tf
from tfc.keras.support import missing_name, resolve

__all__ = ["L1", "L1L2", "L2", "Regularizer", "get", "l1", "l1_l2", "l2"]


class Regularizer:
    """The base class. A subclass defines `__call__(x)`, which gives a scalar."""

    def __call__(self, x: Any) -> tf.Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(x).")


class L1L2(Regularizer):
    """`l1 * sum(abs(x)) + l2 * sum(x ** 2)`."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        if not (0 <= l1 < math.inf and 0 <= l2 < math.inf):
            raise ValueError(f"l1 and l2 must be finite and not negative, but are {l1} and {l2}.")
        self.l1, self.l2 = l1, l2

    def __call__(self, x: Any) -> tf.Tensor:
        x = tf.convert_to_tensor(x)
        penalty = self.l1 * tf.reduce_sum(tf.abs(x)) if self.l1 else tf.zeros([], x.dtype)
        return penalty + self.l2 * tf.reduce_sum(tf.square(x)) if self.l2 else penalty


class L1(L1L2):
    """`l1 * sum(abs(x))`."""

    def __init__(self, l1: float = 0.01) -> None:
        super().__init__(l1=l1)


class L2(L1L2):
    """`l2 * sum(x ** 2)`."""

    def __init__(self, l2: float = 0.01) -> None:
        super().__init__(l2=l2)


l1, l2, l1_l2 = L1, L2, L1L2


def get(identifier: Any) -> Any:
    """A regularizer from its name, such as "l2", or from itself."""
    return resolve(identifier, "regularizer", globals())


__getattr__ = missing_name(__name__)
