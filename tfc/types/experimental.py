"""`tf.types.experimental`: the classes of functions and of the tracing protocol."""

from tfc.api_support import missing_name
from tfc.frontend.functions.concrete import AtomicFunction, ConcreteFunction
from tfc.frontend.functions.polymorphic import PolymorphicFunction
from tfc.frontend.trace_types.function_type import FunctionType
from tfc.frontend.trace_types.trace_type import SupportsTracingProtocol, TraceType

GenericFunction = PolymorphicFunction  # Its older name.

__all__ = [
    "AtomicFunction",
    "ConcreteFunction",
    "FunctionType",
    "GenericFunction",
    "PolymorphicFunction",
    "SupportsTracingProtocol",
    "TraceType",
]
__getattr__ = missing_name(__name__)
