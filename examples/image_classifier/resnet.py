"""ResNet-18 with timm's weights and preprocessing, as a `tf.Module`."""

from safetensors.numpy import load_file

import tfc as tf

SIDE, CROP_SHARE = 224, 0.95  # The network sees this much of a photograph's shorter side.
MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
BEST = 5


def margins(width):
    """The weights expect equal padding on both sides, which "SAME" does not give with a stride."""
    return [[0, 0], [width, width], [width, width], [0, 0]]


class Convolution(tf.Module):
    """A convolution and its batch normalization."""

    def __init__(self, weights, name, norm, stride):
        super().__init__()
        self.stride = stride
        self.kernel = tf.Variable(weights[f"{name}.weight"].transpose(2, 3, 1, 0))
        parts = ("running_mean", "running_var", "bias", "weight")
        self.statistics = [tf.Variable(weights[f"{norm}.{part}"]) for part in parts]

    def __call__(self, x):
        x = tf.nn.conv2d(x, self.kernel, self.stride, margins(self.kernel.shape[0] // 2))
        return tf.nn.batch_normalization(x, *self.statistics, variance_epsilon=1e-5)


class Block(tf.Module):
    def __init__(self, weights, name):
        super().__init__()
        self.shortcut = None
        if f"{name}.downsample.0.weight" in weights:
            self.shortcut = Convolution(weights, f"{name}.downsample.0", f"{name}.downsample.1", 2)
        self.first = Convolution(weights, f"{name}.conv1", f"{name}.bn1", 2 if self.shortcut else 1)
        self.second = Convolution(weights, f"{name}.conv2", f"{name}.bn2", 1)

    def __call__(self, x):
        change = self.second(tf.nn.relu(self.first(x)))
        return tf.nn.relu(change + (self.shortcut(x) if self.shortcut else x))


def prepare(image):
    """The normalised centre square of an image of any size."""
    sides = tf.shape(image)[:2]
    side = tf.cast(tf.math.ceil(tf.cast(tf.reduce_min(sides), tf.float32) * CROP_SHARE), tf.int32)
    top, left = tf.unstack((sides - side) // 2)
    square = image[top : top + side, left : left + side]
    resized = tf.image.resize(square, [SIDE, SIDE], "bicubic", antialias=True)
    return (tf.clip_by_value(resized / 255, 0, 1) - MEAN) / DEVIATION


class Classifier(tf.Module):
    def __init__(self, weights_file):
        super().__init__()
        weights = load_file(weights_file)
        self.stem = Convolution(weights, "conv1", "bn1", 2)
        names = [f"layer{stage}.{block}" for stage in (1, 2, 3, 4) for block in (0, 1)]
        self.blocks = [Block(weights, name) for name in names]
        self.kernel = tf.Variable(weights["fc.weight"].T)
        self.bias = tf.Variable(weights["fc.bias"])

    @tf.function(input_signature=[tf.TensorSpec([None, None, 3], tf.uint8)])
    def __call__(self, image):
        """The likeliest ImageNet classes of an RGB image, and their probabilities."""
        x = tf.nn.relu(self.stem(prepare(image)[None]))
        x = tf.nn.max_pool2d(x, 3, 2, margins(1))
        for block in self.blocks:
            x = block(x)
        logits = tf.reduce_mean(x, axis=[1, 2]) @ self.kernel + self.bias
        probabilities, classes = tf.math.top_k(tf.nn.softmax(logits[0]), BEST)
        return {"classes": classes, "probabilities": probabilities}
