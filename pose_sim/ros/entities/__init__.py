"""The entities of simulation_interfaces: the robot, the other bodies and the objects."""
