"""Notices when a Python value that a trace read has changed. See docs/debugging.md.

`recording` follows the user's code while it is traced, and `bytecode` says what each instruction
reads. `reads` looks those places up again, and `snapshots` compares what it finds.
"""
