"""Contact forces: their law, and the Newton iteration that finds them together with the robot's step."""
