"""The view in the browser. It is drawn by a process of its own, so that it cannot stall the simulation."""
