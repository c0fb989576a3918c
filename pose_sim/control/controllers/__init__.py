"""The controllers of ros2_control that the node stands in for, with no ROS and no clock of their own."""
