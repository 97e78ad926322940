"""`tf.keras.layers`."""

from tfc.keras.layers.base import Layer
from tfc.keras.layers.inputs import Input, InputLayer
from tfc.keras.layers.linear import Dense, Embedding
from tfc.keras.layers.normalization import BatchNormalization, LayerNormalization
from tfc.keras.layers.spatial import (
    AveragePooling2D,
    Conv2D,
    GlobalAveragePooling2D,
    GlobalMaxPooling2D,
    MaxPooling2D,
)
from tfc.keras.layers.weightless import Activation, Dropout, Flatten, ReLU, Reshape
from tfc.keras.support import missing_name

Convolution2D = Conv2D
AvgPool2D, GlobalAvgPool2D = AveragePooling2D, GlobalAveragePooling2D
MaxPool2D, GlobalMaxPool2D = MaxPooling2D, GlobalMaxPooling2D

__all__ = [
    "Activation",
    "AveragePooling2D",
    "AvgPool2D",
    "BatchNormalization",
    "Conv2D",
    "Convolution2D",
    "Dense",
    "Dropout",
    "Embedding",
    "Flatten",
    "GlobalAveragePooling2D",
    "GlobalAvgPool2D",
    "GlobalMaxPool2D",
    "GlobalMaxPooling2D",
    "Input",
    "InputLayer",
    "Layer",
    "LayerNormalization",
    "MaxPool2D",
    "MaxPooling2D",
    "ReLU",
    "Reshape",
]

__getattr__ = missing_name(__name__)
