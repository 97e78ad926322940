"""Rank sentences against a query with the compiled encoder. The compiler is never imported.

Usage: python search.py DIRECTORY [QUERY] [--sentences FILE]
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np
from tokenizers import Padding, Tokenizer, Truncation

import tfc.runtime

BATCH, LONGEST = 32, 256  # The model was trained on at most this many tokens.


def tokenize(tokenizer, texts):
    """Pads to the longest of the texts, so each call of the encoder may have another shape."""
    encoded = tokenizer.encode_batch(texts, padding=Padding(), truncation=Truncation(LONGEST))
    return {
        "ids": np.array([each.ids for each in encoded], np.int32),
        "mask": np.array([each.attention_mask for each in encoded], np.int32),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path, help="where build.py wrote")
    parser.add_argument("query", nargs="?", default="How do I keep my loaf from going stale?")
    parser.add_argument("--sentences", type=Path, default=Path(__file__).with_name("sentences.txt"))
    arguments = parser.parse_args()
    directory = arguments.directory.resolve()
    if not (directory / "encoder.so").exists():
        parser.error(f"{directory} has no encoder.so. Run build.py first.")
    lines = arguments.sentences.read_text(encoding="utf-8").splitlines()
    texts = [arguments.query, *filter(str.strip, lines)]

    tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json")).compile()
    encoder = tfc.runtime.load(directory / "encoder.so")
    batches = [tokenize(tokenizer, texts[at : at + BATCH]) for at in range(0, len(texts), BATCH)]
    embeddings = np.concatenate([encoder(**batch)["embeddings"] for batch in batches])

    scores = embeddings[1:] @ embeddings[0]
    print(arguments.query)
    for row in np.argsort(-scores)[:5]:
        print(f"  {scores[row]:5.2f}  {texts[1 + row]}")

    ids = map(str, tokenize(tokenizer, [arguments.query])["ids"][0])
    printed = subprocess.run([directory / "embed", *ids], check=True, stdout=subprocess.PIPE).stdout
    distance = np.abs(np.array(printed.split(), np.float32) - embeddings[0]).max()
    print(f"The C program's embedding of the query differs by at most {distance:.1g}.")
    if distance > 1e-5:
        raise SystemExit("That is too much.")


if __name__ == "__main__":
    main()
