"""What a load returns in place of the user's own classes and Python functions."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Sequence
from typing import Any

from tfc.frontend.functions.concrete import ConcreteFunction
from tfc.frontend.functions.polymorphic import Options, PolymorphicFunction
from tfc.frontend.state.module import Module
from tfc.frontend.trace_types.function_type import cast_argument
from tfc.frontend.trace_types.python_types import Container, trace_type_of


class RestoredModule(Module):
    """A module with the saved attributes."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"<loaded module {self.name}: {', '.join(x for x in vars(self) if x != '_name')}>"


class CallableRestoredModule(RestoredModule):
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return vars(self)["__call__"](*args, **kwargs)


class RestoredFunction(PolymorphicFunction):
    """A `tf.function` without its Python code. It can only choose among the saved traces."""

    def __init__(
        self,
        name: str,
        signature: inspect.Signature,
        input_signature: tuple[Any, ...] | None,
        traces: Sequence[ConcreteFunction],
    ) -> None:
        def run_saved_trace(*args: Any, **kwargs: Any) -> Any:
            """Even `run_functions_eagerly` has nothing else to run."""
            return self.get_concrete_function(*args, **kwargs)(*args, **kwargs)

        run_saved_trace.__name__ = run_saved_trace.__qualname__ = name
        run_saved_trace.__signature__ = signature  # type: ignore[attr-defined]
        super().__init__(run_saved_trace, Options(input_signature))
        for trace in traces:
            self._cache.add(trace.function_type.inputs, trace, ())

    @property
    def concrete_functions(self) -> list[ConcreteFunction]:
        return self._cache.traces

    def clear_traces(self) -> None:
        raise ValueError(f"`{self._name}` was loaded from a saved model, and cannot trace again.")

    def explain_retraces(self) -> str:
        return f"`{self._name}` was loaded from a saved model, and has only the saved traces."

    def _bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """Arguments that fit no trace as they are may fit one once they are made tensors."""
        values = super()._bind(args, kwargs)
        if self._cache.find(trace_type_of(values)):  # type: ignore[arg-type]
            return values
        for trace in self.concrete_functions:
            with contextlib.suppress(TypeError):
                pairs = zip(trace.function_type.parameters.values(), values, strict=True)
                return tuple(cast_argument(x.name, x.annotation, value) for x, value in pairs)
        return values

    def _trace(self, inputs: Container, arguments: Any) -> ConcreteFunction:
        def listed(types: Container) -> str:
            pairs = zip(self._signature.parameters, types.items, strict=True)
            return f"\n  {self._name}({', '.join(f'{name}={type_!r}' for name, type_ in pairs)})"

        saved = "".join(listed(trace.function_type.inputs) for trace in self.concrete_functions)
        raise ValueError(
            f"`{self._name}` was loaded from a saved model, and has no trace for{listed(inputs)}\n"
            + (f"It was saved with:{saved}\n" if saved else "It was saved with no traces.\n")
            + "Before saving, call it with such arguments, or give it an input_signature."
        )
