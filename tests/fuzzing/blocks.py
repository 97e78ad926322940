"""Steps that are whole functions: random nests of loops and branches over tensors."""

import textwrap
from typing import NamedTuple


class Vocabulary(NamedTuple):
    """{i} is the innermost counter. The other fields are those of the templates."""

    start: str
    statements: tuple
    tests: tuple
    results: tuple
    in_loop: str = ""


_COUNTING = ("{i} % 2 == 0", "{i} > 1", "tf.size(a) > 8")
# These only add and move, so values stay on the grid, and may steer a branch. A loop must keep
# what is known of a shape, so whatever comes from outside is reshaped.
EXACT = Vocabulary(
    start="shape, items = tf.shape(a), [a]\nb = c = tf.reshape({z}, shape)",
    statements=(
        "a, b = b, a",
        "a, b = b, a - b",
        "b = a",
        "a = c",
        "b = b + c * 2",
        "a = a + tf.cast({i}, a.dtype)",
        "a = tf.maximum(a, b) - 1",
        "b = tf.reverse(a, {axes}) - b",
        "a = tf.roll(b, {i}, {axis})",
        "b = a - tf.reduce_max(b, {axis}, keepdims=True)",
        "a = tf.tensor_scatter_nd_update(a, [[{i} % 2]], b[:1])",
        "b = tf.tensor_scatter_nd_add(a, [[{i} % 2]], a[-1:])",
        "a = tf.concat([b[1:], a[:1]], 0)",
        "a = a + b[{i} % 2]",
        "items.append(b)",
        "items.append(a + 1)",
        "a = items[-1] - items[0]",
        "{u}.assign(a)",
        "{u}.assign_add(b)",
        "a = tf.reshape({w}, shape)",
        "b = tf.reshape({u}.assign({w} - a) + 1, shape)",
    ),
    tests=(*_COUNTING, "tf.reduce_sum(tf.cast(a > b, tf.int32)) % 2 == 0"),
    results=("a", "a - b", "tf.stack([a, b])", "tf.stack(items) + b"),
)
# The state is two vectors, one vector of changing length, a table and a TensorArray.
SMOOTH = Vocabulary(
    start=(
        "xs = table = tf.ensure_shape(a, [None, 2])\n"
        "w, a, b, trail = xs[0, 0], xs[1], xs[2], xs[3]\n"
        "array = tf.TensorArray(tf.float64, 4, clear_after_read=False).unstack(xs)"
    ),
    statements=(
        "a = tf.sin(a * b)",
        "a, b = b, a",
        "b = tf.tanh(a + xs[{i} % 4])",
        "b = b * tf.cos(w) + 0.25",
        "a = xs[0] * w",
        "b = tf.ones_like(b)",
        "a = a + tf.reduce_sum(tf.sin(xs[{i} % 4 :]), 0) / 2",
        "b = tf.sin(tf.transpose(xs)[:, {i} % 4] * b)",
        "trail = tf.concat([tf.sin(trail), a[:1]], 0)",
        "trail = tf.boolean_mask(trail, trail > -0.31) * w",
        "b = b * tf.cos(tf.reduce_sum(trail))",
        "table = tf.tensor_scatter_nd_update(table, [[{i} % 4]], [a])",
        "a = tf.sin(table[({i} + 1) % 4] * a + w)",
        "array = array.write({i} % 4, a * b)",
        "b = tf.sin(array.read(({i} + 3) % 4) + b)",
        "a = a + tf.reduce_mean(array.stack(), 0)",
    ),
    tests=("a[0] + b[1] > 0.37",),
    results=("tf.concat([a, b, trail], 0)", "table * b", "array.stack() + a"),
    in_loop=(
        "tf.autograph.experimental.set_loop_options("
        "shape_invariants=[(trail, tf.TensorShape([None]))])"
    ),
)


def random_nest(random, vocabulary, depth):
    """The template of a function `nest`, which takes one tensor and gives one."""

    def block(level, counter, in_loop):
        count = random.randint(1, 3) if level else random.randint(1, 2)
        parts = [compound(level, counter, in_loop)] if not level else []
        parts += [statement(level, counter, in_loop) for _ in range(count - len(parts))]
        return "\n".join(parts)

    def inner(*arguments):
        return textwrap.indent(block(*arguments), "    ")

    def pick(choices, counter):
        return random.choice(choices).replace("{i}", counter)

    def statement(level, counter, in_loop):
        if level < depth and random.random() < 0.35:
            return compound(level, counter, in_loop)
        if in_loop and random.random() < 0.08:
            jump = random.choice(["break", "continue"])
            return f"if {pick(vocabulary.tests, counter)}:\n    {jump}"
        return pick(vocabulary.statements, counter)

    def compound(level, counter, in_loop):
        if random.random() < 0.6:
            own = f"i{level}"
            header = f"for {own} in tf.range(({counter} + {random.randint(1, 3)}) % 4):"
            options = [f"    {vocabulary.in_loop}"] if vocabulary.in_loop else []
            return "\n".join([header, *options, inner(level + 1, own, True)])
        lines = [f"if {pick(vocabulary.tests, counter)}:", inner(level + 1, counter, in_loop)]
        if random.random() < 0.5:
            lines += ["else:", inner(level + 1, counter, in_loop)]
        return "\n".join(lines)

    result = f"return {random.choice(vocabulary.results)}"
    body = "\n".join([vocabulary.start, block(0, "{count}", False), result])
    return "def nest(a):\n" + textwrap.indent(body, "    ")
