"""What an op in `tfc/ops/` is written with."""
