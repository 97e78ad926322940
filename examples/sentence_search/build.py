"""Download the pretrained encoder, save it, compile it, and build the C program against it.

Usage: python build.py OUTPUT_DIRECTORY
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from encoder import Encoder
from huggingface_hub import hf_hub_download

import tfc as tf

REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"


def build(directory):
    directory = directory.resolve()
    saved, library = directory / "saved", directory / "encoder.so"
    tf.saved_model.save(Encoder(hf_hub_download(REPOSITORY, "model.safetensors")), saved)
    shutil.copyfile(hf_hub_download(REPOSITORY, "tokenizer.json"), directory / "tokenizer.json")
    subprocess.run([sys.executable, "-m", "tfc.cli", "compile", saved, "-o", library], check=True)
    compiler, source = shlex.split(os.environ.get("CC", "cc")), Path(__file__).with_name("embed.c")
    command = [*compiler, "-I", directory, source, library, "-o", directory / "embed"]
    subprocess.run(command, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    build(parser.parse_args().directory)
