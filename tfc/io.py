"""`tf.io`: writing TFRecord files."""

from tfc.api_support import missing_name
from tfc.data.tfrecords import TFRecordOptions, TFRecordWriter

__all__ = ["TFRecordOptions", "TFRecordWriter"]
__getattr__ = missing_name(__name__)
