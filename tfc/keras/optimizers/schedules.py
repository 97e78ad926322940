"""`tf.keras.optimizers.schedules`: learning rates that depend on the step."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tfc import api as tf
from tfc.keras.support import missing_name

__all__ = ["CosineDecay", "ExponentialDecay", "LearningRateSchedule", "PiecewiseConstantDecay"]


class LearningRateSchedule:
    """The base class. A subclass defines `__call__(step)` on tensors."""

    def __call__(self, step: Any) -> tf.Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(step).")


def _duration(steps: float) -> float:
    if steps <= 0:
        raise ValueError(f"decay_steps must be positive, not {steps}.")
    return steps


class ExponentialDecay(LearningRateSchedule):
    """Falls by the factor `decay_rate` every `decay_steps`: smoothly, or as a `staircase`."""

    def __init__(
        self,
        initial_learning_rate: float,
        decay_steps: float,
        decay_rate: float,
        staircase: bool = False,
        name: str = "ExponentialDecay",
    ) -> None:
        self.initial_learning_rate, self.decay_steps = initial_learning_rate, _duration(decay_steps)
        self.decay_rate, self.staircase, self.name = decay_rate, staircase, name

    def __call__(self, step: Any) -> tf.Tensor:
        periods = tf.cast(step, tf.float32) / self.decay_steps
        return self.initial_learning_rate * self.decay_rate ** (
            tf.floor(periods) if self.staircase else periods
        )


class CosineDecay(LearningRateSchedule):
    """Falls along half a cosine wave to the fraction `alpha`.

    With a `warmup_target`, it first rises to that in a straight line over `warmup_steps`.
    """

    def __init__(
        self,
        initial_learning_rate: float,
        decay_steps: float,
        alpha: float = 0.0,
        name: str = "CosineDecay",
        warmup_target: float | None = None,
        warmup_steps: int = 0,
    ) -> None:
        self.initial_learning_rate, self.decay_steps = initial_learning_rate, _duration(decay_steps)
        self.alpha, self.name = alpha, name
        self.warmup_target, self.warmup_steps = warmup_target, warmup_steps

    def __call__(self, step: Any) -> tf.Tensor:
        step, start = tf.cast(step, tf.float32), self.initial_learning_rate
        peak, delay = (
            (start, 0) if self.warmup_target is None else (self.warmup_target, self.warmup_steps)
        )
        progress = tf.minimum((step - delay) / self.decay_steps, 1)
        falling = peak * (self.alpha + (1 - self.alpha) * (1 + tf.cos(math.pi * progress)) / 2)
        return (
            tf.where(step < delay, start + (peak - start) * step / delay, falling)
            if delay
            else falling
        )


class PiecewiseConstantDecay(LearningRateSchedule):
    """`values[i]` up to and including step `boundaries[i]`, and the last value after them all."""

    def __init__(
        self, boundaries: Sequence[float], values: Sequence[float], name: str = "PiecewiseConstant"
    ) -> None:
        if len(values) != len(boundaries) + 1:
            raise ValueError(
                f"The boundaries need {len(boundaries) + 1} values, not {len(values)}."
            )
        self.boundaries, self.values, self.name = list(boundaries), list(values), name

    def __call__(self, step: Any) -> tf.Tensor:
        passed = tf.cast(step, tf.float64) > self.boundaries
        return tf.gather(
            tf.constant(self.values, tf.float32), tf.reduce_sum(tf.cast(passed, tf.int32))
        )


__getattr__ = missing_name(__name__)
