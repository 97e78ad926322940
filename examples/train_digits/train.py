"""Train a digit classifier, compile it to a library, and score that library.

    python examples/train_digits/train.py build/digits

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits", by E. Alpaydin and
C. Kaynak (1998), from the UCI Machine Learning Repository.
"""

import subprocess
import sys
from pathlib import Path

import click
import numpy as np
from classifier import Classifier, Trainer
from matplotlib.figure import Figure
from rich.progress import Progress, TextColumn
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import tfc as tf

BATCH_SIZE = 32
Examples = tuple[np.ndarray, np.ndarray]  # Images, and their labels.


def load(seed: int) -> tuple[Examples, Examples]:
    """The training examples, and a fifth of the data held out at random."""
    digits = load_digits()
    images, labels = digits.images.astype(np.float32), digits.target
    train, held_out = train_test_split(
        np.arange(len(labels)), test_size=0.2, random_state=seed, stratify=labels
    )
    return (images[train], labels[train]), (images[held_out], labels[held_out])


def train(
    classifier: Classifier, training: Examples, held_out: Examples, epochs: int
) -> np.ndarray:
    """Returns the training loss and the held-out loss of each epoch."""
    trainer = Trainer(classifier, epochs * (len(training[1]) // BATCH_SIZE), BATCH_SIZE)
    losses = np.empty((epochs, 2))
    with Progress(*Progress.get_default_columns(), TextColumn("{task.fields[loss]}")) as progress:
        task = progress.add_task("Training", total=epochs, loss="")
        for epoch in range(epochs):
            losses[epoch] = float(trainer.epoch(*training)), float(trainer.evaluate(*held_out))
            progress.update(task, advance=1, loss=f"loss {losses[epoch, 0]:.4f}")
    return losses


def plot(losses: np.ndarray, path: Path) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Epoch", ylabel="Cross-entropy", yscale="log")
    axes.plot(range(1, len(losses) + 1), losses, marker=".", label=["Training", "Held out"])
    axes.locator_params(axis="x", integer=True)
    axes.legend()
    figure.savefig(path, dpi=150)


def compile_library(classifier: Classifier, output: Path) -> Path:
    saved = output / "saved_model"
    library = output / ("digits.dylib" if sys.platform == "darwin" else "digits.so")
    tf.saved_model.save(classifier, saved, signatures=classifier.predict)
    subprocess.run([sys.executable, "-m", "tfc.cli", "compile", saved, "-o", library], check=True)
    return library


@click.command(help=__doc__)
@click.argument("output", type=click.Path(file_okay=False, path_type=Path))
@click.option("--epochs", type=click.IntRange(min=1), default=15, show_default=True)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
def main(output: Path, epochs: int, seed: int) -> None:
    output.mkdir(parents=True, exist_ok=True)
    tf.random.set_seed(seed)
    training, held_out = load(seed)
    classifier = Classifier()
    plot(train(classifier, training, held_out, epochs), output / "loss.png")
    print(f"Plotted the loss in {output / 'loss.png'}")

    images, labels = held_out
    expected = classifier.predict(images)["digits"].numpy()
    print(f"Accuracy on {len(labels)} held-out digits: {np.mean(expected == labels):.1%}")

    library = compile_library(classifier, output)
    digits = tf.runtime.load(library)(images=images)["digits"]
    print(f"Accuracy of {library}: {np.mean(digits == labels):.1%}")
    if not np.array_equal(digits, expected):
        raise click.ClickException(f"The library differs on {np.sum(digits != expected)} digits.")
    print("The library gives the same predictions.")


if __name__ == "__main__":
    main()
