"""Kernels: what fusion describes (`nodes`, `access`, `fusion`), and the CPU code for it."""
