"""`tf.image`."""

from tfc.api_support import missing_name
from tfc.ops.images import ResizeMethod, convert_image_dtype, resize

__all__ = ["ResizeMethod", "convert_image_dtype", "resize"]

__getattr__ = missing_name(__name__)
