"""What starts beside the node for MoveIt."""
