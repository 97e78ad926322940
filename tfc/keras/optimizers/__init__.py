"""`tf.keras.optimizers`."""

from tfc.keras.optimizers import schedules
from tfc.keras.optimizers.algorithms import SGD, Adam, AdamW, RMSprop
from tfc.keras.optimizers.base import Optimizer
from tfc.keras.support import missing_name

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "RMSprop", "schedules"]

__getattr__ = missing_name(__name__)
