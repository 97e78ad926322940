"""A small convolutional network for 8x8 digits, and the compiled loop that trains it."""

import tfc as tf

layers = tf.keras.layers
BRIGHTEST = 16  # A pixel counts the inked dots in a 4x4 block of the scan.


class Classifier(tf.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = tf.keras.Sequential(
            [
                tf.keras.Input([8, 8]),
                layers.Reshape([8, 8, 1]),
                layers.Conv2D(16, 3, padding="same", activation="relu"),
                layers.Conv2D(32, 3, padding="same", use_bias=False),
                layers.BatchNormalization(momentum=0.9),
                layers.ReLU(),
                layers.MaxPooling2D(),
                layers.Flatten(),
                layers.Dropout(0.3),
                layers.Dense(10),
            ]
        )

    def logits(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.network(images / BRIGHTEST, training=training)

    @tf.function(input_signature=[tf.TensorSpec([None, 8, 8], name="images")])
    def predict(self, images: tf.Tensor) -> dict[str, tf.Tensor]:
        logits = self.logits(images)
        return {"digits": tf.argmax(logits, axis=1), "probabilities": tf.nn.softmax(logits)}


class Trainer:
    def __init__(self, classifier: Classifier, steps: int, batch_size: int) -> None:
        self.classifier, self.batch_size = classifier, batch_size
        self.loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        schedule = tf.keras.optimizers.schedules.CosineDecay(0.005, steps)
        self.optimizer = tf.keras.optimizers.AdamW(schedule)

    @tf.function
    def epoch(self, images: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """One pass over the data, as one native call. Returns the mean loss."""
        weights = self.classifier.network.trainable_weights
        steps = len(labels) // self.batch_size
        order = tf.random.shuffle(tf.range(len(labels)))[: steps * self.batch_size]
        total = 0.0
        for batch in tf.reshape(order, [steps, self.batch_size]):
            with tf.GradientTape() as tape:
                logits = self.classifier.logits(tf.gather(images, batch), training=True)
                loss = self.loss(tf.gather(labels, batch), logits)
            self.optimizer.apply(tape.gradient(loss, weights), weights)
            total += loss
        return total / steps

    @tf.function
    def evaluate(self, images: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        return self.loss(labels, self.classifier.logits(images))
