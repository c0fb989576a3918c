"""One rigid body, from a URDF or an SDF: what can be spawned."""
