"""From timed samples to a setpoint for every step: holds and splines."""
