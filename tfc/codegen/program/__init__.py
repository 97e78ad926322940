"""The native function around the kernels: control flow, scalars, checks and memory."""
