# The rover stands on a floor. Its controller is in rover_controllers.yaml.
base: on_ground
