"""Forward-mode differentiation of the step, from the same source. Start at `transition.py`."""
