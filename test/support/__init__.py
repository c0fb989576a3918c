"""Helpers that the tests of several layers share."""
