"""Leads a reference posture towards links' targets, for the drives to follow. Start at `lead.py`."""
