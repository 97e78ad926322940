"""Print the likeliest classes of image files. The compiler is never imported.

Usage: python classify.py DIRECTORY IMAGE...
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import tfc.runtime


def read_pixels(path):
    """[height, width, RGB], turned upright if the camera was not."""
    with Image.open(path) as image:
        return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path, help="where build.py wrote")
    parser.add_argument("images", type=Path, nargs="+")
    arguments = parser.parse_args()
    library = arguments.directory / "classifier.so"
    if not library.exists():
        parser.error(f"{arguments.directory} has no classifier.so. Run build.py first.")
    names = (arguments.directory / "classes.txt").read_text(encoding="utf-8").splitlines()
    classifier = tfc.runtime.load(library)
    for path in arguments.images:
        try:
            pixels = read_pixels(path)
        except OSError as error:
            parser.error(f"cannot read {path} as an image: {error}")
        best = classifier(image=pixels)
        print(path)
        for number, probability in zip(best["classes"], best["probabilities"], strict=True):
            print(f"  {probability:6.1%}  {names[number]}")


if __name__ == "__main__":
    main()
