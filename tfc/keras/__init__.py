"""`tf.keras`: the layers, losses and optimizers that people use with `tf.function`."""

from tfc.keras import (
    activations,
    constraints,
    initializers,
    layers,
    losses,
    models,
    optimizers,
    regularizers,
)
from tfc.keras.layers.base import Layer
from tfc.keras.layers.inputs import Input
from tfc.keras.models import Model, Sequential
from tfc.keras.support import missing_name

__all__ = [
    "Input",
    "Layer",
    "Model",
    "Sequential",
    "activations",
    "constraints",
    "initializers",
    "layers",
    "losses",
    "models",
    "optimizers",
    "regularizers",
]

__getattr__ = missing_name(__name__)
