"""An anomaly detector: a row's score is its distance from the nearest of some normal rows."""

import numpy as np

import tfc as tf

FEATURES = 16


class Detector(tf.Module):
    def __init__(self, normal_rows):
        super().__init__()
        self.normal_rows = tf.Variable(normal_rows, trainable=False)

    @tf.function(input_signature=[tf.TensorSpec([None, FEATURES])])
    def __call__(self, rows):
        products = tf.matmul(rows, self.normal_rows, transpose_b=True)
        squares = tf.reduce_sum(self.normal_rows**2, 1) - 2 * products
        nearest = tf.reduce_min(squares, 1) + tf.reduce_sum(rows**2, 1)
        return {"distance": tf.sqrt(tf.maximum(nearest, 0.0))}


detector = Detector(np.random.default_rng(0).standard_normal((256, FEATURES), np.float32))
