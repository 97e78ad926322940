"""What the public namespaces share."""

from collections.abc import Callable
from typing import NoReturn


def missing_name(module: str) -> Callable[[str], NoReturn]:
    """A module `__getattr__` that says that tfc lacks the name."""

    def lookup(name: str) -> NoReturn:
        path = module.replace("tfc", "tf", 1)
        raise AttributeError(f"tfc has no {path}.{name}. docs/ops.md lists what it has.")

    return lookup
