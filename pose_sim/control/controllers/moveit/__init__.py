"""What a MoveIt configuration package says about a robot and its controllers."""
