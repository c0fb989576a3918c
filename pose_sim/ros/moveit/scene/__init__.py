"""The world and MoveIt's planning scene, kept alike. Start at `mirror.py`."""
