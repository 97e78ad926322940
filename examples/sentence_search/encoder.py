"""The sentence encoder all-MiniLM-L6-v2, a BERT of six layers, as a `tf.Module`."""

from safetensors.numpy import load_file

import tfc as tf

LAYERS, HEADS, WIDTH = 6, 12, 384
TOKENS = tf.TensorSpec([None, None], tf.int32)  # Any batch, and any length up to 512.


class Dense(tf.Module):
    def __init__(self, weights, name):
        super().__init__()
        self.kernel = tf.Variable(weights[f"{name}.weight"].T)
        self.bias = tf.Variable(weights[f"{name}.bias"])

    def __call__(self, x):
        return x @ self.kernel + self.bias


class LayerNorm(tf.Module):
    def __init__(self, weights, name):
        super().__init__()
        self.gain = tf.Variable(weights[f"{name}.LayerNorm.weight"])
        self.bias = tf.Variable(weights[f"{name}.LayerNorm.bias"])

    def __call__(self, x):
        deviation = x - tf.reduce_mean(x, axis=-1, keepdims=True)
        variance = tf.reduce_mean(tf.square(deviation), axis=-1, keepdims=True)
        return deviation * tf.math.rsqrt(variance + 1e-12) * self.gain + self.bias


class Layer(tf.Module):
    def __init__(self, weights, name):
        super().__init__()
        parts = ("query", "key", "value")
        self.projections = [Dense(weights, f"{name}.attention.self.{part}") for part in parts]
        self.merge = Dense(weights, f"{name}.attention.output.dense")
        self.first_norm = LayerNorm(weights, f"{name}.attention.output")
        self.widen = Dense(weights, f"{name}.intermediate.dense")
        self.narrow = Dense(weights, f"{name}.output.dense")
        self.second_norm = LayerNorm(weights, f"{name}.output")

    def __call__(self, x, padding_penalty):
        by_head = [tf.shape(x)[0], tf.shape(x)[1], HEADS, WIDTH // HEADS]
        query, key, value = (
            tf.transpose(tf.reshape(project(x), by_head), [0, 2, 1, 3])
            for project in self.projections
        )
        scores = tf.matmul(query, key, transpose_b=True) * (WIDTH // HEADS) ** -0.5
        attended = tf.transpose(tf.nn.softmax(scores + padding_penalty) @ value, [0, 2, 1, 3])
        x = self.first_norm(x + self.merge(tf.reshape(attended, tf.shape(x))))
        return self.second_norm(x + self.narrow(tf.nn.gelu(self.widen(x))))


class Encoder(tf.Module):
    def __init__(self, weights_file):
        super().__init__()
        weights = load_file(weights_file)
        self.words = tf.Variable(weights["embeddings.word_embeddings.weight"])
        self.positions = tf.Variable(weights["embeddings.position_embeddings.weight"])
        self.segment = tf.Variable(weights["embeddings.token_type_embeddings.weight"][0])
        self.norm = LayerNorm(weights, "embeddings")
        self.layers = [Layer(weights, f"encoder.layer.{number}") for number in range(LAYERS)]

    @tf.function(input_signature=[TOKENS, TOKENS])
    def __call__(self, ids, mask):
        """One embedding of length 1 for each row of token ids. `mask` is 0 on padding."""
        keep = tf.cast(tf.reshape(mask, tf.shape(ids)), tf.float32)
        places = tf.gather(self.positions, tf.range(tf.shape(ids)[1]))
        x = self.norm(tf.gather(self.words, ids) + places + self.segment)
        for layer in self.layers:
            x = layer(x, (keep[:, None, None, :] - 1) * 1e9)
        pooled = tf.reduce_sum(x * keep[:, :, None], axis=1)
        return {"embeddings": tf.math.l2_normalize(pooled, axis=-1)}
