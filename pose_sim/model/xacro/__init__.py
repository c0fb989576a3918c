"""Expanding xacro within limits, and saying what is at fault when that fails."""
