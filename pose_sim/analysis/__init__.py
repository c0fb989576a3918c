"""What can be worked out about a model on the host: loads, gains, assembly and stability."""
