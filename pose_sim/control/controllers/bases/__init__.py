"""The controllers of wheeled bases. Start at `controller.py`."""
