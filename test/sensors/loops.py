"""Declarations of PID controllers for the small robot."""

from pose_sim.control.controllers.parameters import Declaration

PID = "pid_controller/PidController"


def pid(name="pid", joint="roll", command="effort", state=("position", "velocity"), more=(), **gains):
    parameters = {"dof_names": [joint], "command_interface": command, "reference_and_state_interfaces": state}
    gains = {f"gains.{joint}.{key}": value for key, value in gains.items()}
    return Declaration(name, PID, {**parameters, **gains, **dict(more)})
