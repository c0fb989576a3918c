"""The simulator's node: its loop, topics, parameters and process."""
