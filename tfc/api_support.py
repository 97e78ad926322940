"""What the public namespaces share."""

import importlib
from collections.abc import Callable
from typing import Any


def missing_name(module: str) -> Callable[[str], Any]:
    """A module `__getattr__`: it finds an op by its `@op` name, or says that tfc lacks the name."""

    def lookup(name: str) -> Any:
        path = f"{module}.{name}".removeprefix("tfc.")
        if not name.startswith("_"):
            importlib.import_module("tfc.api")
            if found := importlib.import_module("tfc.frontend.composing.composite").PUBLIC_OPS.get(
                path
            ):
                return found
        raise AttributeError(f"tfc has no tf.{path}. docs/ops.md lists what it has.")

    return lookup
