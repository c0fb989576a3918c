"""Turns the physics into a Warp kernel for one robot, and launches it."""
