"""Random chains of ops, as Python source, with what they give eagerly.

A step is made by trying a template on values that exist already, and is kept if it runs. Inputs
lie on a grid, on which sums and products are exact in any order. Only exact values may reach an op
that jumps, such as a comparison, so compiled code and eager mode must agree however they round.
"""

import random
import re
from dataclasses import dataclass

import numpy as np

import tfc as tf

DTYPES = (
    ("float32",) * 6 + ("int32",) * 2 + ("float64", "float16", "int64", "int8", "uint8", "bool")
)
SIZES = (0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 16, 17, 33)
LARGE_SIZES = (1, 3, 24, 64, 100, 129, 300)  # For tiles, blocks and threads.
LARGEST_COUNT, LARGEST_FLOAT, GRID = 200_000, 500, 256
TOLERANCES = {"float16": 1e-2, "float32": 2e-5, "float64": 1e-12}

# {x} is a recent value, {y} one of its dtype that broadcasts against it, and {z} one of its type.
# The other fields are methods of `Fields`.
MOVES = (
    "tf.transpose({x}, {order})",
    "tf.reshape({x}, {regrouped})",
    "tf.reshape({x}, [tf.shape({x})[{axis}], -1])",
    "tf.reshape({x}, [-1])",
    "tf.expand_dims({x}, {axis})",
    "tf.squeeze({x}, {axis})",
    "tf.broadcast_to({x}, tf.concat([[{small}], tf.shape({x})], 0))",
    "tf.concat([{x}, {z}, {x}[{slices}]], {axis})",
    "tf.concat([{x}, {z}], {axis})",
    "tf.stack([{x}, {z}], {axis})",
    "tf.split({x}, [{small}, -1], {axis})[1]",
    "tf.tile({x}, {counts})",
    "tf.repeat({x}, {small}, {axis})",
    "tf.repeat({x}, tf.range(tf.shape({x})[0]) % 3, 0)",
    "tf.reverse({x}, {axes})",
    "tf.roll({x}, {shift}, {axis})",
    "tf.pad({x}, {paddings}, {mode})",
    "{x}[{slices}]",
    "{x}[{slices}]",
    "{x}[..., {shift}]",
    "{x}[tf.shape({x})[0] // 2 :]",
    "tf.gather({x}, {indices}, axis={axis})",
    "tf.gather_nd({x}, [[0, 1], [1, 0], [0, 0]])",
    "tf.tensor_scatter_nd_update({x}, [[{small}]], {z}[:1])",
    "tf.boolean_mask({x}, tf.range(tf.shape({x})[0]) % 3 != 1)",
    "tf.linalg.band_part({x}, {small}, 0)",
    "tf.zeros_like({x})",
    "tf.maximum({x}, {y})",
    "tf.minimum({x}, {y})",
    "tf.abs({x})",
    "-{x}",
    "tf.nn.relu({x})",
    "tf.reduce_max({x}, {axes}, keepdims={flag})",
    "tf.reduce_min({x}, {axes})",
    "tf.reduce_any({x}, {axes})",
    "tf.sort({x}, {axis})",
    "tf.nn.max_pool({x}, {window}, {window}, {padding})",
    "{x} & {y}",
    "{x} ^ ~{y}",
    "tf.cond(tf.size({x}) > 8, lambda: {x}, lambda: {z})",
)
ARITHMETIC = (
    "{x} + {y}",
    "{x} + {y}",
    "{x} - {y}",
    "{x} * {y}",
    "{x} * {y} + {z}",
    "{x} * 2 + 1",
    "{x} + tf.cast(tf.range(tf.shape({x})[-1]), {x}.dtype)",
    "tf.reduce_sum({x}, {axes}, keepdims={flag})",
    "{x} - tf.reduce_sum({x}, {axis}, keepdims=True)",
    "tf.cumsum({x}, {axis}, {flag}, {flag})",
    "tf.tensor_scatter_nd_add({x}, [[0], [1], [0]], tf.gather({z}, [1, 0, 1]))",
    "tf.math.unsorted_segment_sum({x}, tf.range(tf.shape({x})[0]) % 2, 3)",
    "tf.matmul({x}, {y}, transpose_b=True)",
    "tf.matmul({x}, {z}, transpose_a=True)",
    "{x} @ {matrix}",
    "tf.nn.relu({x} @ {matrix} + 1)",
    "tf.tensordot({x}, {z}, [[0], [0]])",
    "tf.nn.convolution({x}, {kernel}, {window}, {padding})",
    "tf.nn.convolution({x}, {kernel}, 1, {padding}, dilations={window})",
    "tf.nn.depthwise_conv2d({x}, {kernel}, {window}, {padding})",
    "tf.while_loop(lambda i, a: i < {small}, lambda i, a: (i + 1, a + {x}), (0, {x}))[1]",
    "pullback(lambda t: t[{slices}], {x})",
    "pullback(lambda t: t * {x}, {y})",
    "pullback(lambda t: t @ {matrix}, {x})",
    "pullback(lambda t: tf.gather(t, {indices}, axis={axis}), {x})",
    "pullback(lambda t: tf.nn.convolution(t, {kernel}, {window}, {padding}), {x})",
    "pullback(lambda t: tf.nn.convolution({x}, t, {window}, {padding}), {kernel})",
    "pullback(lambda t: tf.scan(lambda a, row: a - row, t), {x})",
    "tf.map_fn(lambda row: row + row, {x})",
    "tf.scan(lambda a, row: a - row, {x}, reverse={flag})",
)
ROUNDING = (
    "tf.tanh({x})",
    "tf.sigmoid({x})",
    "tf.exp(-tf.abs({x}))",
    "tf.math.log(tf.abs({x}) + 1)",
    "tf.sqrt(tf.abs({x}) + 1)",
    "tf.sin({x})",
    "tf.nn.gelu({x}, {flag})",
    "tf.nn.softmax({x}, {axis})",
    "tf.nn.log_softmax({x}, {axis})",
    "{x} / (tf.abs({y}) + 1)",
    "tf.reduce_mean({x}, {axes}, keepdims={flag})",
    "tf.nn.avg_pool({x}, {window}, {window}, {padding})",
)
JUMPS = (
    "{x} < {y}",
    "{x} == {y}",
    "tf.where({x} > {y}, {x}, {z})",
    "tf.where({x})",
    "{x}[{x} > 0]",
    "tf.cast({x}, {dtype})",
    "tf.cast({x}, {dtype})",
    "tf.floor({x})",
    "{x} // 3",
    "{x} % 3",
    "tf.argmax({x}, {axis})",
    "tf.argsort({x}, {axis}, stable=True)",
    "tf.unique({x}).y",
    "tf.one_hot({x}, {small})",
    "tf.strings.length(tf.as_string({x} + 1))",
)
TEMPLATES = MOVES + ARITHMETIC + ROUNDING + JUMPS


def weights(shape, dtype):
    """A constant on the grid, which the source can name."""
    return tf.cast((np.arange(np.prod(shape, dtype=int)) * 7 % 5 - 2).reshape(shape), dtype)


def pullback(function, x):
    """The gradient of half the sum of the squares of `function(x)`."""
    if not x.dtype.is_floating:
        raise TypeError("only floats have gradients")
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tf.convert_to_tensor(tape.gradient(y, x, y, unconnected_gradients="zero"))


NAMESPACE = {"tf": tf, "weights": weights, "pullback": pullback}


@dataclass
class Value:
    name: str
    tensor: tf.Tensor
    exact: bool
    source: str = ""  # Empty for an input.
    template: str = ""
    known: tuple = ()  # For each axis, whether a signature gives its size.

    @property
    def uses(self):
        return set(re.findall(r"\bv\d+\b", self.source))


class Fields:
    """Random arguments that are likely to suit `x`."""

    def __init__(self, program, x):
        self.program, self.random, self.used = program, program.random, {"x": x}
        self.shape, self.kind = x.tensor.shape.as_list(), x.tensor.dtype

    def __getitem__(self, field):
        if field in ("y", "z") and field not in self.used:
            self.used[field] = self.partner(broadcasts=field == "y")
        return self.used[field].name if field in self.used else getattr(self, field)()

    def partner(self, broadcasts):
        shape = self.shape
        if broadcasts and self.flag():
            kept = shape[self.random.randint(0, len(shape)) :]
            shape = [self.random.choice([size, size, 1]) for size in kept]
        fitting = [
            value
            for value in self.program.values
            if value.tensor.dtype is self.kind and value.tensor.shape == shape
        ]
        if fitting and self.random.random() < 0.7:
            return self.random.choice(fitting)
        return self.program.add_input(shape, self.kind.name)

    def flag(self):
        return self.random.random() < 0.5

    def small(self):
        return self.random.randint(0, 3)

    def window(self):
        return self.random.randint(1, 3)

    def shift(self):
        return self.random.randint(-3, 3)

    def dtype(self):
        return repr(self.random.choice(DTYPES))

    def mode(self):
        return repr(self.random.choice(["CONSTANT", "CONSTANT", "REFLECT", "SYMMETRIC"]))

    def padding(self):
        return repr(self.random.choice(["SAME", "VALID"]))

    def axis(self):
        return self.random.randint(-1, max(len(self.shape) - 1, 0))

    def order(self):
        return self.random.sample(range(len(self.shape)), len(self.shape))

    def axes(self):
        return self.order()[: self.random.randint(1, 3)]

    def counts(self):
        return [self.random.choice([1, 1, 1, 2, 2, 3, 0]) for _ in self.shape]

    def paddings(self):
        return [[self.random.choice([0, 0, 1, 2]) for _ in range(2)] for _ in self.shape]

    def regrouped(self):
        sizes = [self.shape[axis] for axis in self.order()]
        return [*sizes[2:], -1] if self.flag() else sizes

    def indices(self):
        return np.reshape(
            [self.random.randint(0, 2) for _ in range(4)], self.random.choice([(4,), (2, 2)])
        ).tolist()

    def slices(self):
        def part():
            start, stop = (self.random.choice(["", "", self.shift()]) for _ in range(2))
            return f"{start}:{stop}:{self.random.choice([1, 1, 2, 3, -1, -2])}"

        return ", ".join(part() if self.flag() else ":" for _ in self.shape) or "..."

    def matrix(self):
        shape = [*self.shape[-1:], self.random.choice(self.program.sizes)]
        return f"weights({shape}, {self.kind.name!r})"

    def kernel(self):
        window = [self.window() for _ in self.shape[2:]]
        shape = [*window, *self.shape[-1:], self.random.choice(SIZES[1:])]
        return f"weights({shape}, {self.kind.name!r})"


class Program:
    """The same seed gives the same program."""

    def __init__(self, seed):
        self.random, self.values = random.Random(seed), []
        self.share_known = self.random.choice([0, 0.5, 1, 1])
        rank = self.random.choice([0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4])
        self.sizes = LARGE_SIZES if self.random.random() < 0.2 else SIZES
        shape = self.random.choices(self.sizes, k=rank)
        while np.prod(shape) > LARGEST_COUNT / 2:
            shape = self.random.choices(self.sizes, k=rank)
        self.add_input(shape, self.random.choice(DTYPES))
        for _ in range(self.random.randint(2, 10)):
            while not self.try_step():
                pass
        used = set().union(*(value.uses for value in self.values))
        self.outputs = [
            value
            for value in self.values
            if value.source and (value.name not in used or self.random.random() < 0.1)
        ]

    def add_input(self, shape, dtype):
        numbers = np.random.default_rng(self.random.getrandbits(32)).integers(-8, 9, shape)
        array = np.array(
            numbers / 4 if "float" in dtype else numbers > 0 if dtype == "bool" else numbers
        )
        return self.add(tf.constant(array.astype(dtype)), exact=True)

    def add(self, tensor, **details):
        known = tuple(self.random.random() < self.share_known for _ in tensor.shape)
        self.values.append(Value(f"v{len(self.values)}", tensor, known=known, **details))
        return self.values[-1]

    def try_step(self):
        count, template = len(self.values), self.random.choice(TEMPLATES)
        x = self.random.choice(self.values[-1:] * 2 + self.values[-4:])
        fields = Fields(self, x)
        source = template.format_map(fields)
        exact = all(value.exact for value in fields.used.values())
        # Eagerly, a loop that never runs would let arithmetic on bools through.
        barred = (
            x.tensor.dtype.is_bool if template in ARITHMETIC else template in JUMPS and not exact
        )
        # With two zeros, what a -1 stands for depends on which sizes the trace knows.
        barred |= "], -1])" in template and fields.shape.count(0) > 1
        result = None if barred else self.evaluate(source)
        if result is None:
            del self.values[count:]
            return False
        if result.dtype.is_floating:
            on_grid = np.all(np.asarray(result, np.float64) * GRID % 1 == 0)
            computes = template in ARITHMETIC and not (on_grid and result.dtype.size > 2)
            exact = exact and not computes and template not in ROUNDING
        self.add(result, exact=exact, source=source, template=template)
        return True

    def evaluate(self, source):
        """The eager result, or None if the step is not valid or its result is unwieldy."""
        try:
            result = eval(source, NAMESPACE | {value.name: value.tensor for value in self.values})
        except (ValueError, TypeError, tf.errors.InvalidArgumentError):
            return None
        array = np.asarray(result)
        if max([array.size, *array.shape]) > LARGEST_COUNT or array.ndim > 5:
            return None
        if "map_fn" in source and not array.size:  # Eagerly, no rows leave their shape unknown.
            return None
        return (
            None if array.dtype.kind == "f" and not np.all(abs(array) < LARGEST_FLOAT) else result
        )


@dataclass
class Excerpt:
    """The part of a program that its outputs need. Values named in `given` become inputs."""

    program: Program
    outputs: list
    given: frozenset = frozenset()

    def parts(self):
        needed, inputs, steps = {value.name for value in self.outputs}, [], []
        for value in reversed(self.program.values):
            if value.name in needed and value.source and value.name not in self.given:
                steps.insert(0, value)
                needed |= value.uses
            elif value.name in needed:
                inputs.insert(0, value)
        return inputs, steps

    def source(self):
        inputs, steps = self.parts()
        lines = [f"def run({', '.join(value.name for value in inputs)}):"]
        lines += [f"    # {x.name}: {x.tensor.shape} as {spec_of(x)}" for x in inputs]
        lines += [f"    {value.name} = {value.source}" for value in steps]
        return "\n".join([*lines, f"    return [{', '.join(x.name for x in self.outputs)}]"])

    def fault(self):
        """How the compiled function differs from eager mode, or None."""
        (inputs, steps), namespace = self.parts(), dict(NAMESPACE)
        exec(self.source(), namespace)
        signature = [spec_of(value) for value in inputs]
        compiled = tf.function(namespace["run"], input_signature=signature, autograph=False)
        floats = [x.tensor for x in inputs + steps if x.tensor.dtype.is_floating]
        scale = max([1, *(float(np.abs(x).max(initial=0)) for x in floats)])
        tolerance = scale * max([0, *(TOLERANCES[x.dtype.name] for x in floats)])
        try:
            results = compiled(*(value.tensor for value in inputs))
            for got, want in zip(results, self.outputs, strict=True):
                if want.exact or not got.dtype.is_floating:
                    np.testing.assert_array_equal(got, want.tensor, want.name, strict=True)
                else:
                    np.testing.assert_allclose(
                        got, want.tensor, 0, tolerance, err_msg=want.name, strict=True
                    )
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        return None

    def shrunk(self):
        """A faulty excerpt of this faulty one, from which no one output or step can go."""
        steps = self.parts()[1]
        smaller = [
            *(
                Excerpt(self.program, [value], self.given)
                for value in steps
                if [value.name] != [x.name for x in self.outputs]
            ),
            *(Excerpt(self.program, self.outputs, self.given | {value.name}) for value in steps),
        ]
        faulty = next((excerpt for excerpt in smaller if excerpt.fault()), None)
        return self if faulty is None else faulty.shrunk()


def spec_of(value):
    sizes = zip(value.tensor.shape, value.known, strict=True)
    return tf.TensorSpec([size if known else None for size, known in sizes], value.tensor.dtype)
