"""From the forces to the next state: implicit Euler, its active set, and what keeps energy."""
