"""Moves links that have no gains, by leading the targets of their joints. Start at `leads.py`."""
