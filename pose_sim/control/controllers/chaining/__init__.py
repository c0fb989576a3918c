"""Controllers that take their commands from other controllers."""
