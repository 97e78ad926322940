"""`tf.nn`: activations, losses, normalization, convolution and pooling."""

from tfc.api_support import missing_name
from tfc.ops.activations import (
    elu,
    gelu,
    leaky_relu,
    log_softmax,
    relu,
    relu6,
    selu,
    silu,
    softmax,
    softsign,
)

__all__ = [
    "elu",
    "gelu",
    "leaky_relu",
    "log_softmax",
    "relu",
    "relu6",
    "selu",
    "silu",
    "softmax",
    "softsign",
]

__getattr__ = missing_name(__name__)
