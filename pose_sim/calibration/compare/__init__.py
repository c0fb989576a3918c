"""The simulation beside a recording, or beside a running robot."""
