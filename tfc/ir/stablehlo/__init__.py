"""Exports functions as StableHLO, which XLA and IREE compile for other devices."""

from tfc.ir.stablehlo.module import Entry, Exported, export
from tfc.ir.stablehlo.rules import ExportError

__all__ = ["Entry", "ExportError", "Exported", "export"]
