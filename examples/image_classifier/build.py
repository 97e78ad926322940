"""Download the pretrained classifier, save it, and compile it to a library.

Usage: python build.py OUTPUT_DIRECTORY
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download
from resnet import Classifier

import tfc as tf

WEIGHTS = "timm/resnet18.a1_in1k"
CLASS_NAMES = "microsoft/resnet-50"  # Its configuration names the same 1,000 classes.


def build(directory):
    saved, library = directory / "saved", directory / "classifier.so"
    tf.saved_model.save(Classifier(hf_hub_download(WEIGHTS, "model.safetensors")), saved)
    configuration = Path(hf_hub_download(CLASS_NAMES, "config.json")).read_text(encoding="utf-8")
    names = json.loads(configuration)["id2label"]
    lines = [f"{names[str(number)]}\n" for number in range(len(names))]
    (directory / "classes.txt").write_text("".join(lines), encoding="utf-8")
    subprocess.run([sys.executable, "-m", "tfc.cli", "compile", saved, "-o", library], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    build(parser.parse_args().directory)
