"""Calls that go from Python straight to compiled code, which checks the arguments itself."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfc.codegen.jit.executable import Exactly, Parameter, Plan, entry_point
from tfc.frontend.functions.execution import WRAPPERS, Executor
from tfc.frontend.tensors.tensor import EagerTensor
from tfc.frontend.trace_types.function_type import FunctionType
from tfc.frontend.trace_types.python_types import Literal
from tfc.frontend.trace_types.specs import TensorSpec

_MOST_PLANS = 8


def _nothing_fits(*args: Any) -> Any:
    return NotImplemented


def _rebuild(output: Any, tensors: tuple[Any, ...]) -> Any:
    return output.from_tensors(iter(tensors))


class Shortcuts:
    """`call` and `call_by_name` run a recent trace that fits, or return NotImplemented."""

    def __init__(self, keywords: Sequence[str] = ()) -> None:
        self.call: Callable[..., Any] = _nothing_fits
        self._keywords = keywords  # In the order of their parameters.
        self._plans: dict[Any, Plan] = {}
        self._by_spelling: dict[tuple[Any, ...], Shortcuts] = {}

    def call_by_name(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        found = self._by_spelling.get((len(args), *kwargs))
        return found.call(*args, *map(kwargs.get, found._keywords)) if found else NotImplemented

    def learn(
        self,
        function_type: FunctionType,
        executor: Executor,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        is_only_match: bool,
    ) -> None:
        """Remember a call that went to this trace, if its arguments are tensors and literals.

        Unless it is the only trace that can match, only these very shapes may go to it.
        """
        parameters = function_type.parameters
        given = dict(zip(parameters, args, strict=False)) | kwargs
        if len(given) != len(args) + len(kwargs) or not given.keys() <= parameters.keys():
            return
        guards: list[Exactly | Parameter] = []
        arrays = []
        for name, parameter in parameters.items():
            type_ = parameter.annotation
            if name not in given:
                # A default that is no literal, such as a list, may change.
                is_fixed = isinstance(type_, Literal) or parameter.default is parameter.empty
                if type_.flatten() or not is_fixed:
                    return
            elif isinstance(type_, Literal) and type_.value is given[name]:
                guards.append(Exactly(given[name]))
            elif type(type_) is TensorSpec and type(given[name]) in (EagerTensor, np.ndarray):
                arrays.append(getattr(given[name], "payload", given[name]))
                guards.append(Parameter(shape=None if is_only_match else arrays[-1].shape))
            else:
                return
        own = self
        if kwargs:
            keywords = [name for name in parameters if name in kwargs]
            own = self._by_spelling.setdefault((len(args), *kwargs), Shortcuts(keywords))
        own._add(function_type.output, executor, guards, arrays)

    def _add(self, output: Any, executor: Executor, guards: Sequence[Any], arrays: Any) -> None:
        executable, bound = executor.executable_for(arrays)
        key = executable, *(id(x.value) if isinstance(x, Exactly) else x for x in guards)
        if executable.has_entry_point and key not in self._plans:
            is_tensor = type(output) is TensorSpec
            finish = None if is_tensor else functools.partial(_rebuild, output)
            plan = executable.plan([*guards, *bound], WRAPPERS, finish, returns_one=is_tensor)
            self._plans = dict([(key, plan), *self._plans.items()][:_MOST_PLANS])
            self.call = entry_point(list(self._plans.values()))
