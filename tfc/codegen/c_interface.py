"""The functions that a library's header declares."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from tfc.codegen.llvm.flow import if_, local, loop, return_, stack_memory
from tfc.codegen.llvm.module import Module, current
from tfc.codegen.llvm.routines import (
    Field,
    Inline,
    Record,
    c_function,
    define_private,
    define_public,
    global_memory,
    routine,
)
from tfc.codegen.llvm.values import (
    BOOL,
    I32,
    I64,
    NULL,
    POINTER,
    Val,
    c_string,
    call,
    const,
    intrinsic,
    multiply_checked,
    select,
    smaller,
)
from tfc.codegen.program.boxing import shape_text
from tfc.codegen.support import memory, objects, strings
from tfc.codegen.support.context import (
    Context,
    TensorView,
    call_function,
    escape,
    fail,
    return_if_failed,
)
from tfc.codegen.support.memory import LARGEST_ALLOCATION, Block, copy_bytes
from tfc.codegen.support.objects import Box
from tfc.codegen.support.pages import obtain_memory, return_memory
from tfc.codegen.support.threads import MOST_THREADS, count_pool_users
from tfc.ir import dtypes
from tfc.ir.graph import Function
from tfc.ir.types import TensorType, static_pattern
from tfc.runtime import errors

_OK = const(errors.OK, I32)


class Signature(NamedTuple):
    symbol: str
    function: Function
    code: Val
    input_names: Sequence[str]
    variables: Sequence[int]


class Options(Record):
    own_size = Field()
    threads = Field(I32)
    seed = Field()


class CString(Record):
    data = Field(POINTER)
    length = Field()


class Model(Context):
    random = Inline(16)
    outputs = Field(POINTER)  # A list of the boxes that the last call gave out.
    output_strings = Field(POINTER)
    variables = Inline(0)


def _creation_error() -> Val:
    """Holds the reason for the last failed `create`, which is always a constant string.

    It is not thread-local: that would need the dynamic linker, or limit how many libraries load.
    """
    return global_memory("creation_error", 8)


@routine(result=I64)
def _default_threads() -> Val:
    setting = c_function("getenv", POINTER, c_string("TFC_NUM_THREADS"))
    with if_(setting != NULL), if_((count := c_function("atoi", I32, setting)) > 0):
        return_(count.to(I64))
    if "linux" not in current.function.module.target.triple:
        return c_function("sysconf", I64, const(58, I32))  # _SC_NPROCESSORS_ONLN on macOS.
    mask, cores = stack_memory(128), local(0)
    with (
        if_(c_function("sched_getaffinity", I32, const(0, I32), 128, mask) == 0),
        loop(0, 16) as at,
    ):
        cores.value += intrinsic("ctpop", mask.load(I64, at))
    return cores.value


class Interface(NamedTuple):
    name: str
    table: Val  # The addresses of the constants, and then of the variables' first values.
    constant_count: int
    state: Sequence[np.ndarray]

    def define(
        self, module: Module, signatures: Sequence[Signature], description: str, skip: int
    ) -> None:
        def public(suffix: str, result: Any, parameters: Sequence[Any], body: Any) -> None:
            define_public(module, f"{self.name}_{suffix}", result, parameters, body)

        public("create", I32, [POINTER, Options], self._create)
        public("destroy", None, [Model], self._destroy)
        public("error", POINTER, [Model], _last_error)
        public("describe", POINTER, [], lambda: Val(POINTER, description).at(skip))
        for signature in signatures:
            run = functools.partial(self._run, signature)
            public(f"run_{signature.symbol}", I32, [Model, POINTER, POINTER], run)

    def _create(self, result: Val, options: Options) -> Val:
        @contextmanager
        def refusing_if(condition: Val, code: int, reason: str) -> Iterator[None]:
            with if_(condition, rarely=True):
                yield
                _creation_error().store(c_string(reason))
                return_(const(code, I32))

        with refusing_if(
            result == NULL, errors.INVALID_ARGUMENT, "the place for the model is NULL"
        ):
            pass
        result.store(NULL)
        threads, seed = local(0), local(0)
        with if_(options.address != NULL):
            is_invalid = local(options.own_size < Options.size)
            with if_(~is_invalid.value):
                threads.value, seed.value = options.threads.to(I64), options.seed
            reason = (
                "the options need their size set to sizeof(tfc_options), and threads of 0 or more"
            )
            with refusing_if(
                is_invalid.value | (threads.value < 0), errors.INVALID_ARGUMENT, reason
            ):
                pass
        model = Model(c_function("calloc", POINTER, 1, Model.size + 8 * len(self.state)))
        with refusing_if(
            model.address == NULL, errors.RESOURCE_EXHAUSTED, "cannot allocate a model"
        ):
            pass
        count_pool_users(1)
        with if_(threads.value == 0):
            threads.value = _default_threads()
        model.threads, model.random_state = smaller(threads.value, MOST_THREADS), model.random
        model.random.store(seed.value)
        for number, array in enumerate(self.state):
            data = obtain_memory(const(max(array.nbytes, 1)))
            with refusing_if(
                data == NULL, errors.RESOURCE_EXHAUSTED, "cannot allocate the variables"
            ):
                self._destroy(model)
            model.variables.store(data, number)
            copy_bytes(data, self.table.load(POINTER, self.constant_count + number), array.nbytes)
        result.store(model.address)
        return _OK

    def _destroy(self, model: Model) -> None:
        with if_(model.address != NULL):
            _forget_last_call(model)
            with loop(0, len(self.state)) as number:
                return_memory(model.variables.load(POINTER, number))
            c_function("free", None, model)
            count_pool_users(-1)

    def _run(self, signature: Signature, model: Model, inputs: Val, outputs: Val) -> Val:
        with if_(model.address == NULL):
            _creation_error().store(c_string("the model is NULL"))
            return_(const(errors.INVALID_ARGUMENT, I32))
        model.status = errors.OK
        memory.zero_bytes(model.message, 1)
        attempt = functools.partial(self._attempt, signature)
        code = define_private("run", I32, [Model, POINTER, POINTER], attempt)
        status = call(code, [model.address, inputs, outputs], I32)
        with if_(status != errors.OK, rarely=True):
            _forget_last_call(model)
        return status

    def _attempt(self, signature: Signature, model: Model, inputs: Val, outputs: Val) -> Val:
        parameters, results = signature.function.parameters, signature.function.results
        for array, length, what in (
            (inputs, len(signature.input_names), "inputs"),
            (outputs, len(results), "outputs"),
        ):
            with if_((array == NULL) & const(length > 0, BOOL), rarely=True):
                fail(model, errors.INVALID_ARGUMENT, f"the array of {what} is NULL")
        arguments = stack_memory(TensorView.size * max(len(parameters), 1))
        temporaries = []
        for number, name in enumerate(signature.input_names):
            given, view = (TensorView.in_array(array, number) for array in (inputs, arguments))
            count = _check_input(model, given, name, parameters[number].type)
            view.data, view.shape = given.data, given.shape
            if parameters[number].type.dtype is dtypes.string:
                temporaries.append(_import_strings(model, given, name, count))
                view.data = temporaries[-1].data
        for number, place in enumerate(signature.variables, len(signature.input_names)):
            TensorView.in_array(arguments, number).data = model.variables.load(POINTER, place)
        boxes = Block(_allocated(model, objects.new_list(model, len(results))))
        return_if_failed(call_function(model, signature.code, self.table, arguments, boxes.data))
        for number, result in enumerate(results):
            box, view = Box(boxes.data.load(POINTER, number)), TensorView.in_array(outputs, number)
            return_if_failed(
                _hand_out(model, box, result.type.dtype.as_datatype_enum, result.type.dtype.size)
            )
            view.data, view.shape, view.rank = box.data, box.shape, box.rank.to(I32)
            view.dtype = result.type.dtype.as_datatype_enum
        # Only now can the last call's outputs go: they may have been this call's inputs.
        for block in (*temporaries, model.outputs):
            memory.release(model, block)
        memory.free_chain(model.output_strings)
        model.outputs, model.output_strings = boxes, memory.take_strings(model)
        return _OK


def _last_error(model: Model) -> Val:
    reason = _creation_error().load(POINTER)
    return select(
        model.address != NULL, model.message, select(reason == NULL, c_string(""), reason)
    )


def _forget_last_call(model: Model) -> None:
    memory.free_everything(model)
    memory.free_chain(model.output_strings)
    model.outputs = model.output_strings = NULL


def _allocated(model: Model, pointer: Val) -> Val:
    with if_(pointer == NULL, rarely=True):
        return_(model.status)
    return pointer


def _check_input(model: Model, given: TensorView, name: str, type_: TensorType) -> Val:
    """Returns how many elements it has."""

    def refuse(problem: str, *details: Any) -> None:
        fail(model, errors.INVALID_ARGUMENT, f"the input {escape(repr(name))} {problem}", *details)

    number, pattern = type_.dtype.as_datatype_enum, static_pattern(type_) or ()
    with if_(given.dtype != number, rarely=True):
        refuse(f"must have the dtype {type_.dtype.name} ({number}), not %d", given.dtype)
    with if_(given.rank != type_.rank, rarely=True):
        refuse(f"must have rank {type_.rank}, not %d", given.rank)
    count, is_wrong = const(1), const(0, BOOL)
    with if_((given.shape == NULL) & const(type_.rank > 0, BOOL), rarely=True):
        refuse("has no shape")
    for axis, wanted in enumerate(pattern):
        size = given.shape.load(I64, axis)
        with if_(size < 0, rarely=True):
            refuse(f"has the negative size %lld on axis {axis}", size)
        count, overflowed = multiply_checked(count, size)
        is_wrong |= (
            overflowed
            | (count > LARGEST_ALLOCATION)
            | (size != (size if wanted is None else wanted))
        )
    with if_(is_wrong, rarely=True):
        refuse(
            f"must have the shape {list(pattern)}, not [%s]", shape_text(given.shape, type_.rank)
        )
    with if_((given.data == NULL) & (count > 0), rarely=True):
        refuse("has no data")
    return count


def _import_strings(model: Model, given: TensorView, name: str, count: Val) -> Block:
    block = Block(_allocated(model, memory.allocate(model, count * 8)))
    with loop(0, count) as at:
        text = CString.in_array(given.data, at)
        is_invalid = (
            (text.length < 0)
            | (text.length > LARGEST_ALLOCATION)
            | ((text.data == NULL) & (text.length > 0))
        )
        with if_(is_invalid, rarely=True):
            problem = f"string %lld of the input {escape(repr(name))} has no data or a bad size"
            fail(model, errors.INVALID_ARGUMENT, problem, at)
        block.data.store(strings.string_from_bytes(model, text.data, text.length), at)
    return_if_failed(model.status)
    return block


@routine(Model, Box, I64, I64, result=I32)
def _hand_out(model: Model, box: Box, dtype: Val, item_size: Val) -> Val:
    """Give the box memory that is the caller's to read until the next call, in C's format."""
    count, is_text = objects.element_count(box), dtype == dtypes.string.as_datatype_enum
    with if_(is_text | (box.owner == NULL)):
        size = count * select(is_text, CString.size, item_size)
        block = Block(_allocated(model, memory.allocate(model, size)))
        with if_(~is_text):
            copy_bytes(block.data, box.data, size)
        with if_(is_text), loop(0, count) as at:
            element, text = box.data.load(dtypes.string, at), CString.in_array(block.data, at)
            text.data = select(element == 0, c_string(""), strings.characters_of(element))
            text.length = strings.length_of(element)
        memory.release(model, box.owner)
        box.owner, box.data = block, block.data
    return _OK
