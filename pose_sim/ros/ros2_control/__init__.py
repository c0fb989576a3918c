"""The controllers and controller_manager, under the names that ros2_control gives them."""
