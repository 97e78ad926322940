"""`tf.types.experimental`: the classes of functions and of the tracing protocol."""

from tfc.api_support import missing_name
from tfc.frontend.concrete import AtomicFunction, ConcreteFunction
from tfc.frontend.function_type import FunctionType
from tfc.frontend.polymorphic import PolymorphicFunction
from tfc.frontend.trace_type import SupportsTracingProtocol, TraceType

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
