"""`tf.config`: settings of the whole process."""

from tfc.api_support import missing_name
from tfc.frontend.context import functions_run_eagerly, run_functions_eagerly
from tfc.frontend.functions.polymorphic import check_captures
from tfc.frontend.tensors.devices import PhysicalDevice, list_physical_devices

__all__ = [
    "PhysicalDevice",
    "check_captures",
    "functions_run_eagerly",
    "list_physical_devices",
    "run_functions_eagerly",
]
__getattr__ = missing_name(__name__)
