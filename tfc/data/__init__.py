"""`tf.data`: input pipelines."""

from tfc.api_support import missing_name
from tfc.data import experimental
from tfc.data.dataset import Dataset, DatasetSpec
from tfc.data.iterators import Iterator, IteratorSpec
from tfc.data.sources import AUTOTUNE, INFINITE_CARDINALITY, UNKNOWN_CARDINALITY
from tfc.data.tfrecords import TFRecordDataset

__all__ = [
    "AUTOTUNE",
    "INFINITE_CARDINALITY",
    "UNKNOWN_CARDINALITY",
    "Dataset",
    "DatasetSpec",
    "Iterator",
    "IteratorSpec",
    "TFRecordDataset",
    "experimental",
]
__getattr__ = missing_name(__name__)
