"""The model and the trainer of examples/train_digits, on made-up images."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np

import tfc as tf

EXAMPLE = Path(__file__).parents[2] / "examples" / "train_digits" / "classifier.py"


def test_it_learns_and_its_library_agrees(tmp_path):
    generator = np.random.default_rng(0)
    labels = generator.integers(10, size=260)
    patterns = generator.integers(17, size=(10, 8, 8))
    images = (patterns[labels] + generator.normal(0, 2, (260, 8, 8))).astype(np.float32)
    example = runpy.run_path(str(EXAMPLE))
    tf.random.set_seed(0)
    classifier = example["Classifier"]()
    trainer = example["Trainer"](classifier, steps=60, batch_size=20)
    for _ in range(6):
        trainer.epoch(images[:200], labels[:200])
    expected = classifier.predict(images[200:])
    assert np.mean(expected["digits"].numpy() == labels[200:]) > 0.95

    saved, library = tmp_path / "saved", tmp_path / "digits.so"
    tf.saved_model.save(classifier, saved)
    subprocess.run([sys.executable, "-m", "tfc.cli", "compile", saved, "-o", library], check=True)
    found = tf.runtime.load(library)(images=images[200:])
    np.testing.assert_array_equal(found["digits"], expected["digits"])
    np.testing.assert_allclose(found["probabilities"], expected["probabilities"], atol=1e-5)
