"""The configuration that best explains some recordings."""
