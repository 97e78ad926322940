"""What the compiler makes of a refined function for this machine, without loading any of it."""

from __future__ import annotations

import functools

from tfc.codegen.llvm import machine
from tfc.codegen.llvm.module import Module
from tfc.codegen.llvm.routines import define_public
from tfc.codegen.llvm.values import I32
from tfc.codegen.lowering import prepare
from tfc.codegen.program.frame import Resources
from tfc.codegen.program.regions import FUNCTION_PARAMETERS, emit_function
from tfc.codegen.target import Target
from tfc.ir.graph import Function
from tfc.ir.passes.pipeline import Observer


def optimized(function: Function, observe: Observer | None = None) -> Function:
    return prepare(function, Target.host(), observe)


def emitted_text(function: Function) -> str:
    """The module as tfc gives it to LLVM."""
    with machine.lock:
        module = Module(Target.host(), holds_support=False)
        body = functools.partial(emit_function, optimized(function), Resources(profile=None))
        define_public(module, "function", I32, FUNCTION_PARAMETERS, body)
        return module.text()


def llvm_text(function: Function) -> str:
    return machine.optimized_text(emitted_text(function), Target.host())


def assembly(function: Function) -> str:
    return machine.assembly(emitted_text(function), Target.host())
