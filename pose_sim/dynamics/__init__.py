"""The physics, written once over scalars that may be floats, NumPy arrays or symbols."""
