"""Scalars, and the vectors, rotations and sparse matrices that are made of them."""
