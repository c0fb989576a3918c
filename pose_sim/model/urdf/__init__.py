"""URDF and xacro, read into links and joints, and repaired."""
