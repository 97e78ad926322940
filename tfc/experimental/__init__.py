"""`tf.experimental`."""

from tfc.api_support import missing_name
from tfc.experimental import dlpack
from tfc.frontend.extension_type import ExtensionType, ExtensionTypeSpec

__all__ = ["ExtensionType", "ExtensionTypeSpec", "dlpack"]
__getattr__ = missing_name(__name__)
