"""`tf.experimental`."""

from tfc.api_support import missing_name
from tfc.data.iterators import Optional
from tfc.experimental import dlpack
from tfc.frontend.trace_types.extension_type import ExtensionType, ExtensionTypeSpec

__all__ = ["ExtensionType", "ExtensionTypeSpec", "Optional", "dlpack"]
__getattr__ = missing_name(__name__)
