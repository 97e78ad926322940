"""Tells TensorFlow's and Keras's files by sight, and says what to do with those tfc cannot read."""

from __future__ import annotations

from pathlib import Path

from tfc.runtime.errors import UnimplementedError
from tfc.saved_model.directory import MANIFEST, TENSORFLOW_GRAPH

_EXPORT = (
    "With Keras installed, export it as a SavedModel, and give tfc that directory:\n"
    "  keras.models.load_model({path!r}).export('exported')"
)
_HDF5 = "a Keras model in HDF5 format, which holds weights but no graph. " + _EXPORT
_AS_TEXT = (
    "a graph in text form. Save it with tf.saved_model.save, which writes " + TENSORFLOW_GRAPH
)
_OTHER_FORMATS = {
    ".keras": "a Keras archive, which holds weights but no graph. " + _EXPORT,
    ".h5": _HDF5,
    ".hdf5": _HDF5,
    ".pb": (
        "a lone protocol buffer, such as a frozen TensorFlow 1 graph. tfc reads the directory that "
        f"TensorFlow 2's tf.saved_model.save writes, which holds {TENSORFLOW_GRAPH} and variables/."
    ),
    ".pbtxt": _AS_TEXT,
    ".tflite": "a TensorFlow Lite model. Give tfc the SavedModel that it was converted from.",
}


def tensorflow_directory(path: Path) -> Path | None:
    """The directory of the SavedModel that `path` names, if it names one."""
    if path.is_dir():
        if (path / MANIFEST).is_file():
            return None
        if (path / TENSORFLOW_GRAPH).exists():
            return path
        path = path / "saved_model.pbtxt"
    if not path.is_file():
        return None
    if path.name == TENSORFLOW_GRAPH:
        return path.parent
    if description := _OTHER_FORMATS.get(path.suffix.lower()):
        raise UnimplementedError(f"{path} is {description.format(path=str(path))}")
    return None
