"""`tf.experimental.ExtensionType`: immutable records of tensors and plain values."""

from __future__ import annotations

import functools
import inspect
import typing
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

from tfc.frontend import nest
from tfc.frontend.composing.checks import reduce_fully
from tfc.frontend.composing.composite import op
from tfc.frontend.tensors.tensor import Tensor
from tfc.frontend.trace_types.extension_fields import convert_field
from tfc.frontend.trace_types.python_types import Container, specs_of, trace_type_of
from tfc.frontend.trace_types.specs import TensorSpec, TypeSpec
from tfc.frontend.trace_types.trace_type import TraceType
from tfc.ir import dims, dtypes, prims


class _Record:
    """What values and specs share: fields, which only the constructor may set."""

    _is_spec: ClassVar[bool]
    _value_class: ClassVar[Any]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        try:
            bound = _signature(self._value_class).bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{type(self).__qualname__}(): {error}") from None
        bound.apply_defaults()
        vars(self).update(bound.arguments)

    def _seal(self) -> None:
        for name, annotation in _annotations(self._value_class).items():
            if not hasattr(self, name):
                raise ValueError(f"{type(self).__qualname__}() did not set the field {name!r}.")
            where = f"{type(self).__qualname__}.{name}"
            vars(self)[name] = convert_field(getattr(self, name), annotation, where, self._is_spec)
        vars(self)["_is_sealed"] = True
        self.__validate__()

    def __validate__(self) -> None:
        """Override this to check the fields of each new instance."""

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Any:
        record = object.__new__(cls)
        vars(record).update(fields, _is_sealed=True)
        return record

    def _fields(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in _annotations(self._value_class)}

    def __setattr__(self, name: str, value: Any) -> None:
        if "_is_sealed" in vars(self) or name not in _annotations(self._value_class):
            raise AttributeError(
                f"Cannot set {name!r}: only its constructor sets the fields of a "
                f"{type(self).__qualname__}, and it has no other attributes."
            )
        vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"Cannot delete {name!r}: a {type(self).__qualname__} is immutable.")

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._fields().items())
        return f"{type(self).__qualname__}({fields})"


class _Sealing(type(TraceType)):  # type: ignore[misc]
    """Seals an instance once its outermost constructor has returned."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        record = super().__call__(*args, **kwargs)
        record._seal()
        return record


def _annotations(cls: type) -> dict[str, Any]:
    # Resolved on first use, because an annotation may name a class that is defined later.
    if "_resolved" not in vars(cls):
        owners = [each for each in reversed(cls.__mro__) if issubclass(each, ExtensionType)][1:]
        hints = typing.get_type_hints(cls, localns={each.__name__: each for each in owners})
        names = [name for owner in owners for name in inspect.get_annotations(owner)]
        cls._resolved = {  # type: ignore[attr-defined]
            name: hints[name] for name in names if typing.get_origin(hints[name]) is not ClassVar
        }
    return vars(cls)["_resolved"]


def _signature(cls: type) -> inspect.Signature:
    parameters: list[inspect.Parameter] = []
    kind: Any = inspect.Parameter.POSITIONAL_OR_KEYWORD
    for name in _annotations(cls):
        default = getattr(cls, name, inspect.Parameter.empty)
        follows_default = parameters and parameters[-1].default is not inspect.Parameter.empty
        if follows_default and default is inspect.Parameter.empty:
            kind = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(name, kind, default=default))
    return inspect.Signature(parameters)


class ExtensionTypeSpec(_Record, TypeSpec, metaclass=_Sealing):
    """The base of each `SomeType.Spec`. It has the same fields, with specs in place of tensors."""

    _is_spec = True

    @property
    def value_type(self) -> type:
        return self._value_class

    @classmethod
    def from_value(cls, value: ExtensionType) -> ExtensionTypeSpec:
        return value._type_spec

    @functools.cached_property
    def _type(self) -> Any:
        return trace_type_of(self._fields())

    def _with_type(self, type_: Container) -> ExtensionTypeSpec:
        return self._from_fields(specs_of(type_))

    def is_subtype_of(self, other: Any) -> bool:
        return type(other) is type(self) and self._type.is_subtype_of(other._type)

    def most_specific_common_supertype(self, others: Sequence[Any]) -> TraceType | None:
        if any(type(other) is not type(self) for other in others):
            return None
        common = self._type.most_specific_common_supertype([other._type for other in others])
        return common and self._with_type(common)

    def placeholder_value(self, placeholder_context: Any) -> Any:
        return self._value_class._from_fields(self._type.placeholder_value(placeholder_context))

    def flatten(self) -> list[TraceType]:
        return self._type.flatten()

    def to_tensors(self, value: Any) -> list[Any]:
        return self._type.to_tensors(value._fields())

    def from_tensors(self, tensors: Iterator[Any]) -> Any:
        return self._value_class._from_fields(self._type.from_tensors(tensors))

    def cast(self, value: Any, cast_context: Any) -> Any:
        if type(value) is type(self) and value.is_subtype_of(self):
            return self
        if type(value) is not self._value_class:
            raise TypeError(f"expected {self!r}, but got {value!r}")
        return value._from_fields(self._type.cast(value._fields(), cast_context))

    def _map_tensor_specs(self, change: Callable[[TensorSpec], TensorSpec]) -> Any:
        def field(item: Any) -> Any:
            return item._map_tensor_specs(change) if isinstance(item, TypeSpec) else item

        return self._from_fields(nest.map_structure(field, self._fields()))

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and self._type == other._type

    def __hash__(self) -> int:
        return hash(self._type)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_fields, (self._fields(),)


class ExtensionType(_Record, metaclass=_Sealing):
    """Subclass it, and annotate the fields.

    Tensor fields pass through a `tf.function` as tensors. Every other field is part of the type.
    A nested class named `Spec` adds its methods to the generated spec class.
    """

    _is_spec = False
    Spec: ClassVar[Any] = ExtensionTypeSpec

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        own = vars(cls)["Spec"].__dict__ if "Spec" in vars(cls) else {}
        members = {name: own[name] for name in own.keys() - {"__dict__", "__weakref__"}}
        members |= {"__qualname__": f"{cls.__qualname__}.Spec", "__module__": cls.__module__}
        base = next(each.Spec for each in cls.__mro__[1:] if issubclass(each, ExtensionType))
        cls.Spec = _Sealing("Spec", (base,), members)
        cls.Spec._value_class = cls._value_class = cls

    @functools.cached_property
    def _type_spec(self) -> ExtensionTypeSpec:
        spec = self.Spec._from_fields(specs_of(trace_type_of(self._fields())))
        spec.__validate__()
        return spec

    def __tf_tracing_type__(self, context: Any) -> ExtensionTypeSpec:
        return self._type_spec

    def __eq__(self, other: Any) -> Any:
        """A bool tensor: whether every tensor has the same shape and elements in both."""
        if type(other) is not type(self) or not self._type_spec.is_compatible_with(other):
            return False
        same = prims.scalar(True, dtypes.bool_)
        pairs = zip(nest.flatten(self, True), nest.flatten(other, True), strict=True)
        for ours, theirs in pairs:
            same = prims.and_(same, prims.unbox(_are_equal(ours, theirs), shape=()))
        return same

    def __ne__(self, other: Any) -> Any:
        same = self == other
        return ~same if isinstance(same, Tensor) else not same

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_fields, (self._fields(),)


@op("experimental.ExtensionType.__eq__")
def _are_equal(a: Tensor, b: Tensor) -> Tensor:
    if a.type.rank != b.type.rank:
        return prims.scalar(False, dtypes.bool_)
    count = dims.minimum(a.type.size, b.type.size)
    same = reduce_fully(
        prims.equal(*(prims.slice_axis(prims.ravel(x), 0, 0, count) for x in (a, b))), "and"
    )
    for sizes in zip(a.type.shape, b.type.shape, strict=True):
        same = prims.and_(same, prims.equal(*map(prims.from_dim, sizes)))
    return same
