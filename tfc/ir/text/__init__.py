"""The text form of the IR: MLIR's generic syntax, which parses back exactly."""

from tfc.ir.text.parser import parse, parse_all
from tfc.ir.text.printer import to_text
from tfc.ir.text.scanner import ParseError

__all__ = ["ParseError", "parse", "parse_all", "to_text"]
