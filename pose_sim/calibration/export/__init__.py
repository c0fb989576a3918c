"""The robot as configured, as a URDF or as MJCF, with a list of what the format cannot hold."""
