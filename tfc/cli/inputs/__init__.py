"""The inputs of `tfc run` and `tfc bench`: NumPy files, CSV, JSON and literals."""

from tfc.cli.inputs.arguments import input_options, read_inputs

__all__ = ["input_options", "read_inputs"]
