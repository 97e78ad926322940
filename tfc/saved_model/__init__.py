"""`tf.saved_model`. docs/saved-model-format.md specifies what is written."""

from tfc.api_support import missing_name
from tfc.saved_model.directory import contains_saved_model
from tfc.saved_model.loading import load
from tfc.saved_model.saving import save
from tfc.saved_model.signatures import DEFAULT_SERVING_SIGNATURE_DEF_KEY, SERVING

__all__ = ["DEFAULT_SERVING_SIGNATURE_DEF_KEY", "SERVING", "contains_saved_model", "load", "save"]
__getattr__ = missing_name(__name__)
