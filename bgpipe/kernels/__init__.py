"""Numba plumbing: compilation, SIMD registers, filters and threads."""
