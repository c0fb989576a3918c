"""What turns commands into setpoints. Nothing here knows ROS or has a clock of its own."""
