"""What the Simulator does on the host: checking input, choosing gains, assembling loops and reporting."""
