"""The native code that every compiled function relies on, emitted through LLVM like the kernels."""
