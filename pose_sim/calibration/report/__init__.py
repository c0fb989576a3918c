"""Comparisons and fits for people: as tables, and as one HTML page that needs no other file."""
