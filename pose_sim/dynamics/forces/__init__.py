"""The forces on the tree, one law to a file."""
