"""A small model with weights, a loop and state. It needs no download and no training."""

import numpy as np

import tfc as tf

TOWNS = [[0.0, 0.0], [8.0, 1.0], [3.0, 9.0]]


class Depots(tf.Module):
    """Places one depot for each cluster of customers, by k-means, starting from the towns."""

    def __init__(self):
        super().__init__()
        self.towns = tf.Variable(np.array(TOWNS, np.float32))
        self.calls = tf.Variable(0, trainable=False)

    @tf.function(input_signature=[tf.TensorSpec([None, 2], tf.float32)])
    def __call__(self, customers):
        depots, moved = self.towns.read_value(), tf.constant(1.0)
        while moved > 1e-6:  # The loop is compiled too.
            distances = tf.reduce_sum(tf.square(customers[:, None] - depots), axis=-1)
            members = tf.one_hot(tf.argmin(distances, axis=1), len(TOWNS))
            counts = tf.reduce_sum(members, axis=0)[:, None]
            totals = tf.matmul(members, customers, transpose_a=True)
            centres = tf.where(counts > 0, totals / tf.maximum(counts, 1.0), depots)
            depots, moved = centres, tf.reduce_max(tf.abs(centres - depots))
        return {"depots": depots, "calls": self.calls.assign_add(1)}


depots = Depots()  # For `tfc compile model.py:depots`.
