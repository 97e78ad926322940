"""GPT-2 as a `tf.Module`, whose one function reads a prompt and writes the whole continuation."""

import tfc as tf

INTEGER, FLOAT = tf.TensorSpec([], tf.int32), tf.TensorSpec([], tf.float32)
CANDIDATES = 40  # A token is drawn from among this many of the likeliest.


class Affine(tf.Module):
    def __init__(self, weights, name):
        super().__init__()
        self.weight = tf.Variable(weights[f"{name}.weight"], trainable=False)
        self.bias = tf.Variable(weights[f"{name}.bias"], trainable=False)


class Dense(Affine):
    def __call__(self, x):
        return x @ self.weight + self.bias


class LayerNorm(Affine):
    def __call__(self, x):
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + 1e-5) * self.weight + self.bias


class Block(tf.Module):
    def __init__(self, weights, name):
        super().__init__()
        self.first_norm = LayerNorm(weights, f"{name}.ln_1")
        self.project = Dense(weights, f"{name}.attn.c_attn")
        self.merge = Dense(weights, f"{name}.attn.c_proj")
        self.second_norm = LayerNorm(weights, f"{name}.ln_2")
        self.widen = Dense(weights, f"{name}.mlp.c_fc")
        self.narrow = Dense(weights, f"{name}.mlp.c_proj")

    def __call__(self, x, position, cache):
        """One token. `cache` has the keys and the values of those before it, and gains its own."""
        heads, depth = cache[0].shape[1:]
        query, *new = tf.unstack(tf.reshape(self.project(self.first_norm(x)), [3, heads, depth]))
        keys, values = (
            tf.tensor_scatter_nd_update(old, [[position]], row[None])
            for old, row in zip(cache, new, strict=True)
        )
        scores = tf.einsum("hd,thd->ht", query, keys[: position + 1]) * depth**-0.5
        attended = tf.einsum("ht,thd->hd", tf.nn.softmax(scores), values[: position + 1])
        x += self.merge(tf.reshape(attended, [1, heads * depth]))
        x += self.narrow(tf.nn.gelu(self.widen(self.second_norm(x)), approximate=True))
        return x, (keys, values)


class Generator(tf.Module):
    """`weights` and `config` are a model's model.safetensors and config.json."""

    def __init__(self, weights, config):
        super().__init__()
        weights = {name.removeprefix("transformer."): x for name, x in weights.items()}
        self.words = tf.Variable(weights["wte.weight"], trainable=False)
        self.positions = tf.Variable(weights["wpe.weight"], trainable=False)
        self.blocks = [Block(weights, f"h.{number}") for number in range(config["n_layer"])]
        self.norm = LayerNorm(weights, "ln_f")
        self.heads, self.end_of_text = config["n_head"], config["eos_token_id"]

    def choose(self, x, temperature):
        logits = tf.matmul(self.norm(x), self.words, transpose_b=True)[0]
        if temperature <= 0:
            return tf.argmax(logits, output_type=tf.int32)
        best, tokens = tf.math.top_k(logits, CANDIDATES)
        return tokens[tf.random.categorical(best[None] / temperature, 1)[0, 0]]

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32), INTEGER, FLOAT])
    def __call__(self, prompt, count, temperature):
        """Up to `count` tokens that follow `prompt`. A temperature of 0 takes the likeliest."""
        (longest, width), known = self.positions.shape, tf.shape(prompt)[0]
        tf.debugging.assert_positive(known, message="The prompt is empty")
        tf.debugging.assert_non_negative(count, message="The count is negative")
        tf.debugging.assert_less_equal(count, longest - known, message="The text is too long")
        tokens, length = tf.pad(prompt, [[0, count]]), known
        blank = tf.zeros([known + count, self.heads, width // self.heads])
        caches = [(blank, blank) for _ in self.blocks]
        for position in tf.range(known + count - 1):
            x = (tf.gather(self.words, tokens[position]) + self.positions[position])[None]
            updated = []
            for block, cache in zip(self.blocks, caches, strict=True):
                x, cache = block(x, position, cache)
                updated.append(cache)
            caches = updated
            if position + 1 >= known:
                token = self.choose(x, temperature)
                if token == self.end_of_text:
                    break
                tokens = tf.tensor_scatter_nd_update(tokens, [[length]], [token])
                length += 1
        return {"tokens": tokens[known:length]}
