"""Mesh files as the hulls and surfaces that contact needs. NumPy in, NumPy out."""
