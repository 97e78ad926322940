"""What `model/` was saved from. That is frozen: never save it again, add another beside it.

`results.npz` holds these inputs, and the outputs that TensorFlow 2.22 gave for them.
"""

import numpy as np
from impl import tf


def ramp(*shape):
    return np.sin(np.arange(np.prod(shape), dtype=np.float32)).reshape(shape)


INPUTS = {
    "vision": {"images": ramp(2, 7, 6, 2)},
    "sequence": {"tokens": np.array([3, 0, 19, 7, 3], np.int32)},
    "numbers": {"x": ramp(3, 4) * 0.9, "n": np.array([7, -9, 12], np.int64)},
    "text": {"words": np.array([b"caf\xc3\xa9", b"", b"tea"]), "price": np.float32(2.5)},
}


class Model(tf.Module):
    def __init__(self):
        super().__init__()
        self.layers = {"kernel": tf.Variable(ramp(3, 3, 2, 4)), "dense": [tf.Variable(ramp(4, 4))]}
        self.table = tf.constant(ramp(20, 4))
        self.seen = tf.Variable(10, trainable=False)
        self.prefix = tf.Variable(["one ", "two "])
        self.total = tf.function(lambda x, axis=0: tf.reduce_sum(x, axis))
        for axis in (0, -1):
            self.total.get_concrete_function(tf.TensorSpec(None), axis)

    @tf.function(input_signature=[tf.TensorSpec([None, None, 6, 2])])
    def vision(self, images):
        with tf.GradientTape() as tape:
            tape.watch(images)
            features = tf.nn.relu(tf.nn.conv2d(images, self.layers["kernel"], 1, "SAME"))
            pooled = tf.reduce_mean(tf.nn.max_pool2d(features, 2, 2, "VALID"), [1, 2])
            scores = tf.nn.log_softmax(pooled @ self.layers["dense"][0])
            first = scores[:, 0]
        return {"scores": scores, "saliency": tape.gradient(first, images)}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
    def sequence(self, tokens):
        state, states = tf.zeros([4]), tf.TensorArray(tf.float32, 0, dynamic_size=True)
        for token in tokens:
            if token > 0:
                state = tf.tanh(state + tf.gather(self.table, token))
            states = states.write(states.size(), state)
        counts = tf.math.unsorted_segment_sum(tf.ones_like(tokens), tokens, 20)
        seen = self.seen.assign_add(tf.size(tokens))
        return {"states": states.stack(), "counts": counts, "seen": seen}

    @tf.function(input_signature=[tf.TensorSpec([None, 4]), tf.TensorSpec([None], tf.int64)])
    def numbers(self, x, n):
        smooth = tf.exp(x) * tf.math.erf(x) + tf.sin(x) / tf.sqrt(tf.abs(x) + 1) + tf.math.log1p(x)
        return {
            "smooth": tf.cumsum(tf.concat([smooth, tf.transpose(x)[:1, :1] ** x], 0), 1),
            "order": tf.argsort(x),
            "where": tf.where(x > 0.5),
            "integers": tf.bitwise.bitwise_xor(n // 4, n % 5) + tf.cast(x[:, 0] * 9, tf.int64),
        }

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string), tf.TensorSpec([])])
    def text(self, words, price):
        line = tf.strings.reduce_join(self.prefix[1] + words, separator=", ")
        price = tf.strings.as_string(price, precision=2)
        return {"line": line + " " + price, "lengths": tf.strings.length(words)}
