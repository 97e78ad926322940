"""Continue a text with distilgpt2, whose whole decoding loop is one compiled function.

Usage: python generate.py "The capital of France is" [--count 40] [--temperature 0.8] [--seed 1]
"""

import argparse
import json
import sys
import time
from pathlib import Path

from gpt2 import Generator
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import tfc as tf

REPOSITORY = "distilbert/distilgpt2"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompt", nargs="?", default="The best way to learn a language is")
    parser.add_argument("--count", type=int, default=40, help="the most tokens to add")
    parser.add_argument("--temperature", type=float, default=0.8, help="0 takes the likeliest")
    parser.add_argument("--seed", type=int, help="to get the same text again")
    parser.add_argument("--save", type=Path, help="also write a saved model, for `tfc compile`")
    args = parser.parse_args()

    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()
    config = json.loads(Path(hf_hub_download(REPOSITORY, "config.json")).read_text())
    generator = Generator(load_file(hf_hub_download(REPOSITORY, "model.safetensors")), config)
    prompt = tokenizer.encode(args.prompt).ids
    if args.seed is not None:
        tf.random.set_seed(args.seed)
    try:
        started = time.perf_counter()
        generator(prompt[:1], 0, 0.0)  # Compiles it, and runs no step.
        compiled = time.perf_counter()
        tokens = generator(prompt, args.count, args.temperature)["tokens"].numpy().tolist()
    except tf.errors.InvalidArgumentError as error:
        sys.exit(error.message)
    seconds = time.perf_counter() - compiled
    print(tokenizer.decode(prompt + tokens))
    print(
        f"Compiled in {compiled - started:.1f} s. Read {len(prompt)} tokens and wrote "
        f"{len(tokens)} in {seconds:.2f} s, in one call.",
        file=sys.stderr,
    )
    if args.save:
        tf.saved_model.save(generator, args.save)


if __name__ == "__main__":
    main()
