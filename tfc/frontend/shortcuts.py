"""Calls that go from Python straight to compiled code, which checks the arguments itself."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfc.codegen.jit.executable import Exactly, Parameter, Plan, entry_point
from tfc.frontend.concrete import ConcreteFunction
from tfc.frontend.execution import WRAPPERS
from tfc.frontend.python_types import Literal
from tfc.frontend.specs import TensorSpec
from tfc.frontend.tensor import EagerTensor

_MOST_PLANS = 8


def _nothing_fits(*args: Any) -> Any:
    return NotImplemented


def _rebuild(output: Any, tensors: tuple[Any, ...]) -> Any:
    return output.from_tensors(iter(tensors))


class Shortcuts:
    """`call(*args)` runs a recent trace that fits, or returns NotImplemented."""

    def __init__(self) -> None:
        self.call: Callable[..., Any] = _nothing_fits
        self._plans: dict[Any, Plan] = {}

    def learn(self, concrete: ConcreteFunction, args: Sequence[Any], is_only_match: bool) -> None:
        """Remember a call that went to `concrete`, if its arguments are tensors and literals.

        Unless `concrete` is the only trace that can match, only these very shapes may go to it.
        """
        parameters = list(concrete.function_type.parameters.values())
        if len(args) > len(parameters) or any(
            x.annotation.flatten() for x in parameters[len(args) :]
        ):
            return
        guards: list[Exactly | Parameter] = []
        arrays = []
        for argument, parameter in zip(args, parameters, strict=False):
            type_ = parameter.annotation
            if isinstance(type_, Literal) and type_.value is argument:
                guards.append(Exactly(argument))
            elif type(type_) is TensorSpec and type(argument) in (EagerTensor, np.ndarray):
                arrays.append(getattr(argument, "payload", argument))
                guards.append(Parameter(shape=None if is_only_match else arrays[-1].shape))
            else:
                return
        if not all(
            isinstance(x.annotation, Literal) or x.default is x.empty
            for x in parameters[len(args) :]
        ):
            return  # A default such as a list may change.
        executable, bound = concrete._executor.executable_for(arrays)
        key = executable, *(id(x.value) if isinstance(x, Exactly) else x for x in guards)
        if executable.has_entry_point and key not in self._plans:
            output = concrete.function_type.output
            is_tensor = type(output) is TensorSpec
            finish = None if is_tensor else functools.partial(_rebuild, output)
            plan = executable.plan([*guards, *bound], WRAPPERS, finish, returns_one=is_tensor)
            self._plans = dict([(key, plan), *self._plans.items()][:_MOST_PLANS])
            self.call = entry_point(list(self._plans.values()))
