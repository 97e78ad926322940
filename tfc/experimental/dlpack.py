"""`tf.experimental.dlpack`."""

from tfc.api_support import missing_name
from tfc.frontend.tensors.dlpack import from_dlpack, to_dlpack

__all__ = ["from_dlpack", "to_dlpack"]
__getattr__ = missing_name(__name__)
