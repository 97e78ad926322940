"""The primitives, by family. `tfc.ir.prims` gathers them under one name."""
