"""A tree of rigid bodies: its kinematics and its inertia."""
