"""The only layer that knows LLVM: `for` runs in the compiler, `with` in the compiled program."""
