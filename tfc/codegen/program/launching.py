"""Turns each kernel into a function of its own, and calls it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tfc.codegen.kernels.expressions import Expressions
from tfc.codegen.kernels.fusion import Fused
from tfc.codegen.kernels.loops import plan_loops
from tfc.codegen.kernels.nodes import Kernel, Reduce
from tfc.codegen.kernels.products import ProductKernel
from tfc.codegen.kernels.widths import makes_strings
from tfc.codegen.kernels.winograd import as_winograd
from tfc.codegen.llvm.flow import stack_memory
from tfc.codegen.llvm.routines import define_private
from tfc.codegen.llvm.values import I64, NULL, POINTER, Val, call, const
from tfc.codegen.program.frame import Frame, Held, is_scalar
from tfc.codegen.support.context import Context
from tfc.codegen.support.memory import make_writable
from tfc.codegen.support.threads import PARALLEL_WORK, launch
from tfc.ir import dims
from tfc.ir.dims import Dim
from tfc.runtime import errors

KERNEL_PARAMETERS = (POINTER, I64, I64, POINTER)


def emit_fused(frame: Frame, step: Fused, destination: Val | None = None) -> None:
    """With a `destination`, the result is written there and only borrowed."""
    (result,) = step.results
    type_ = result.type
    if destination is not None:
        held = Held(destination)
    elif is_scalar(type_):
        held = Held(stack_memory(8, 8))
    elif step.seed:
        seed = frame.take(step.seed)
        held = frame.adopt(
            make_writable(frame.context, seed.data, seed.owner, frame.byte_size(type_))
        )
    else:
        held = frame.allocate(type_)
    for kernel in step.kernels:
        _run(frame, kernel, held.data.at(frame.dim(kernel.base), type_.dtype))
        if makes_strings(kernel.nodes):
            frame.stop_if(frame.context.status != errors.OK)
    frame.define(result, Held(held.data.load(type_.dtype)) if is_scalar(type_) else held)


def _run(frame: Frame, kernel: Kernel, output: Val) -> None:
    if any(dims.at_least(0, axis.extent) for axis in kernel.axes):
        return
    sources: list[Any] = list(kernel.inputs)
    inputs: dict[Any, Val] = {}
    if kernel.product:
        product = as_winograd(kernel) or ProductKernel(kernel)
        plan = product.plan()
        if product.weights is not None:
            source = product.right.source
            assert source and source.producer
            layout = product.layout
            array = source.producer.attributes["value"]
            inputs[kernel.product] = frame.constant_in_layout(array, layout, product.packed_weights)
            if sum(getattr(node, "source", None) is source for node in kernel.nodes) == 1:
                sources.remove(source)  # Then no one needs the constant in its own layout.
    else:
        plan = plan_loops(kernel)
    inputs |= {source: frame.data(source) for source in sources}
    symbols = {symbol: frame.atom(symbol) for symbol in kernel.symbols}
    if not kernel.axes and not any(isinstance(node, Reduce) for node in kernel.nodes):
        Expressions(frame.context, inputs, output, symbols).value(kernel.body)
        return
    # A constant scalar is built into the code, where it can simplify instructions.
    passed: dict[Any, Val] = {
        key: value for key, value in (inputs | symbols).items() if value.number is None
    }

    def body(arguments: Val, begin: Val, end: Val, scratch: Val) -> None:
        context, own_output = Context(arguments.load(POINTER)), arguments.load(POINTER, 1)
        own = {
            key: arguments.at(at, I64).load(x.dtype)
            for at, (key, x) in enumerate(passed.items(), 2)
        }
        own_symbols = {symbol: own.get(symbol, value) for symbol, value in symbols.items()}
        plan.emit(Expressions(context, inputs | own, own_output, own_symbols), begin, end, scratch)

    function = define_private("kernel", None, KERNEL_PARAMETERS, body)
    arguments = [frame.context.address, output, *passed.values()]
    call_kernel(frame, function, arguments, plan.tasks, plan.work, plan.scratch)


def call_kernel(
    frame: Frame, function: Val, arguments: Sequence[Val], tasks: Dim, work: Dim, scratch: Dim
) -> None:
    memory = frame.in_memory(arguments)
    if scratch == 0 and isinstance(tasks, int) and dims.at_least(PARALLEL_WORK, work):
        call(function, [memory, const(0), const(tasks), NULL])
    else:
        amounts = map(frame.dim, (tasks, work, scratch))
        frame.stop_if(launch(frame.context, function, memory, *amounts) != errors.OK)
