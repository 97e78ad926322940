"""The `tf.function`s of a model, other than its signatures. Each trace is imported on first use."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
from typing import Any

from tfc.frontend import nest
from tfc.frontend.functions.concrete import ConcreteFunction
from tfc.frontend.tensors.conversion import convert_to_tensor
from tfc.frontend.tensors.tensor import Tensor, is_tensor
from tfc.frontend.trace_types.specs import TensorSpec
from tfc.runtime.errors import UnimplementedError
from tfc.saved_model.tensorflow import schema
from tfc.saved_model.tensorflow.model import Model
from tfc.saved_model.tensorflow.values import UnsupportedError, structure_of

Parameter = inspect.Parameter


class ImportedFunction:
    """Calls the first saved trace that fits its arguments."""

    def __init__(self, model: Model, saved: schema.SavedFunction) -> None:
        self._model, self._saved = model, saved
        self._translated: dict[str, ConcreteFunction] = {}

    @functools.cached_property
    def _interface(self) -> tuple[inspect.Signature, dict[str, Any]]:
        """The Python parameters, and the `(args, kwargs)` of each trace that tfc can describe."""
        with self._model.reading():
            traces = {}
            for name in self._saved.concrete_functions:
                with contextlib.suppress(UnsupportedError):
                    traces[name] = structure_of(
                        self._model.traces[name].canonicalized_input_signature
                    )
            return _signature(self._saved.function_spec), traces

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        signature, traces = self._interface
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        for converts, name in itertools.product((False, True), traces):
            try:
                tensors = _tensors(traces[name], (bound.args, bound.kwargs), converts)
            except (TypeError, ValueError):
                continue
            return self._trace(name)(*tensors)
        saved = "".join(f"\n  {expected}" for expected in traces.values()) or " none."
        raise ValueError(
            f"This function of {self._model.directory} was saved with no trace for such arguments. "
            f"Its traces take these positional and keyword arguments:{saved}"
        )

    def _trace(self, name: str) -> ConcreteFunction:
        if name not in self._translated:
            with self._model.reading():
                if gaps := self._model.gaps(name):
                    raise UnimplementedError(self._model.refusal({"this function": gaps}))
                self._translated[name] = self._model.translate(name, name)
        return self._translated[name]

    def __repr__(self) -> str:
        return f"<function of the TensorFlow model {self._model.directory}>"


def _signature(spec: schema.FunctionSpec) -> inspect.Signature:
    fields = spec.fullargspec.named_tuple_value.values
    names, rest, extras, defaults, keywords, keyword_defaults = (
        structure_of(fields[name])
        for name in ("args", "varargs", "varkw", "defaults", "kwonlyargs", "kwonlydefaults")
    )
    given = dict(zip(names[::-1], (defaults or ())[::-1], strict=False)) | (keyword_defaults or {})
    groups = [
        (Parameter.POSITIONAL_OR_KEYWORD, names[spec.is_method :]),
        (Parameter.VAR_POSITIONAL, [rest] if rest else []),
        (Parameter.KEYWORD_ONLY, keywords),
        (Parameter.VAR_KEYWORD, [extras] if extras else []),
    ]
    return inspect.Signature(
        [
            Parameter(name, kind, default=given.get(name, Parameter.empty))
            for kind, group in groups
            for name in group
        ]
    )


def _tensors(expected: Any, given: Any, converts: bool) -> list[Tensor]:
    """The tensors in `given`, in flat order. Raises if it does not fit."""
    if isinstance(expected, TensorSpec):
        if converts or is_tensor(given):
            tensor = convert_to_tensor(given, expected.dtype)
            if expected.is_compatible_with(tensor):
                return [tensor]
    elif isinstance(expected, dict):
        if isinstance(given, dict) and expected.keys() == given.keys():
            return [x for k in sorted(given) for x in _tensors(expected[k], given[k], converts)]
    elif nest.is_nested(expected):
        if isinstance(given, list | tuple):
            pairs = zip(expected, given, strict=True)
            return [x for part, value in pairs for x in _tensors(part, value, converts)]
    elif not is_tensor(given) and expected == given:
        return []
    raise TypeError("The argument does not fit.")
