"""Rebuilds the objects of a SavedModel, with their variables, functions and signatures."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Collection, Iterable
from pathlib import Path
from types import MappingProxyType
from typing import Any

from tfc.frontend.context import user_location
from tfc.frontend.functions.concrete import ConcreteFunction
from tfc.frontend.state.variable import Variable
from tfc.ir import limits
from tfc.runtime.errors import NotFoundError, UnimplementedError
from tfc.saved_model.restored import CallableRestoredModule, RestoredModule
from tfc.saved_model.signatures import as_signature
from tfc.saved_model.tensorflow import schema
from tfc.saved_model.tensorflow.functions import ImportedFunction
from tfc.saved_model.tensorflow.model import Model
from tfc.saved_model.tensorflow.values import UnsupportedError

_LISTS = ("trackable_list_wrapper", "trackable_tuple_wrapper")


def load_tensorflow_model(
    directory: Path,
    tags: str | Iterable[str] | None = None,
    required: Collection[str] | None = None,
) -> Any:
    """`required` names the only signatures to import, with none named standing for all.

    Without it, those that tfc cannot import are left out with a warning, if any other remains.
    """
    model = Model(directory, None if tags is None else {tags} if isinstance(tags, str) else {*tags})
    with model.reading():
        signatures = _signatures(model, required)
        root = _Restorer(model).root()
    vars(root)["signatures"] = MappingProxyType(signatures)
    return root


def _children(model: Model, number: int) -> dict[str, int]:
    return {child.local_name: child.node_id for child in model.objects[number].children}


def _signatures(model: Model, required: Collection[str] | None) -> dict[str, ConcreteFunction]:
    listing = _children(model, 0).get("signatures")
    numbers = {} if listing is None else _children(model, listing)
    for name in set(required or ()) - numbers.keys():
        raise NotFoundError(f"{model.directory} has no signature {name!r}, only {sorted(numbers)}.")
    saved = {x: model.objects[numbers[x]].bare_concrete_function for x in required or numbers}
    gaps = {x: found for x in saved if (found := model.gaps(saved[x].concrete_function_name))}
    usable = [name for name in sorted(saved) if name not in gaps]
    if gaps:
        message = model.refusal(gaps)
        if not usable:
            raise UnimplementedError(message)
        if required is not None:
            options = " ".join(f"--signature {name}" for name in usable)
            raise UnimplementedError(f"{message}\nOr compile the rest alone, with {options}.")
        place = user_location()
        message += f"\nOnly these signatures were loaded: {', '.join(usable)}."
        warnings.warn_explicit(message, UserWarning, place.file, place.line)
    return {name: _signature(model, name, saved[name]) for name in usable}


def _signature(
    model: Model, name: str, saved: schema.SavedBareConcreteFunction
) -> ConcreteFunction:
    signature = as_signature(model.translate(saved.concrete_function_name, name, by_keyword=True))
    # As in TensorFlow, an input also answers to its name in the SignatureDef, which may differ.
    for parameter, keyword in zip(
        signature._function.parameters, saved.argument_keywords, strict=False
    ):
        parameter.name = keyword
    return signature


class ImportedModule(RestoredModule):
    """Keras saves lists under these names, in an order of its own."""

    def _saved_or_found(self, name: str) -> tuple[Variable, ...]:
        return tuple(vars(self)[name] if name in vars(self) else getattr(super(), name))

    variables = property(lambda self: self._saved_or_found("variables"))
    trainable_variables = property(lambda self: self._saved_or_found("trainable_variables"))
    non_trainable_variables = property(lambda self: self._saved_or_found("non_trainable_variables"))


class CallableImportedModule(ImportedModule, CallableRestoredModule):
    pass


class _Restorer:
    def __init__(self, model: Model) -> None:
        self.model = model

    def root(self) -> Any:
        """Objects may refer to each other, so all are made before any is filled."""
        objects = {number: self._empty(number) for number in self.model.objects}
        for number, target in objects.items():
            children = {k: objects[x] for k, x in _children(self.model, number).items()}
            if isinstance(target, list):
                target += [children.get(str(at)) for at in range(self._length(children))]
                continue
            children = {name: child for name, child in children.items() if child is not None}
            if isinstance(target, dict):
                target.update(children)
            elif isinstance(target, ImportedModule):
                vars(target).update(children)
                if slots := self.model.objects[number].slot_variables:
                    vars(target)["slot_variables"] = [
                        objects[x.slot_variable_node_id] for x in slots
                    ]
        return objects[0]

    def _length(self, children: dict[str, Any]) -> int:
        """Only the items that hold state are saved, each under its position."""
        length = max((int(key) + 1 for key in children if key.isdecimal()), default=0)
        if length > limits.LONGEST_SAVED_LIST:
            raise limits.exceeded(f"a list has {length:,} items", limits.LONGEST_SAVED_LIST)
        return length

    def _empty(self, number: int) -> Any:
        saved = self.model.objects[number]
        identifier = saved.user_object and saved.user_object.identifier
        if number == 0 or identifier not in (None, "trackable_dict_wrapper", *_LISTS):
            is_callable = "__call__" in _children(self.model, number)
            return (CallableImportedModule if is_callable else ImportedModule)("tensorflow_object")
        if identifier:
            return [] if identifier in _LISTS else {}
        if saved.function:
            return ImportedFunction(self.model, saved.function)
        if saved.variable:
            with contextlib.suppress(UnsupportedError):  # No imported function uses it.
                return self.model.variable(number)
        return None
