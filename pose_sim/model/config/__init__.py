"""The configuration: its keys, how a file is parsed, and what it does to a model."""
