"""The parameters of `compare_node`, and what compare.launch.py makes of its arguments."""

from collections.abc import Mapping

from pose_sim.model.config.values import Optional, Real
from pose_sim.ros.launching import ARGUMENTS, launch_values
from pose_sim.ros.node.options import OPTIONS, Option, Text
from pose_sim.ros.processes import Process

_AMOUNT = Real(">= 0", per_world=False)

COMPARE_OPTIONS: Mapping[str, Option] = {
    **{name: OPTIONS[name] for name in ("robot", "robot_description", "config", "xacro_args")},
    "position_tolerance": Option(
        Optional(_AMOUNT, "auto"),
        "auto",
        "The error to accept, in rad or m. auto: by the fit, or 0.01",
        live=True,
    ),
    "effort_tolerance": Option(
        Optional(_AMOUNT, "auto"),
        "auto",
        "The same in N·m or N, on top of 3%. auto: by the fit, or 0.5",
        live=True,
    ),
    "time_offset": Option(
        Optional(Real(per_world=False), "auto"), "auto", "Seconds by which measurements trail commands"
    ),
    "timing_tolerance": Option(_AMOUNT, 0.02, "Seconds by which the two may be out of step", live=True),
}

_TOPICS: Mapping[str, Option] = {
    "measured": Option(Text(), "", "The robot's JointState topic, such as /joint_states"),
    "controller_state": Option(Text(), "", "The state topic of its trajectory controller"),
    "joint_trajectory": Option(Text(), "", "Or the topic on which it is sent trajectories"),
    "joint_commands": Option(Text(), "", "Or the topic on which it is sent JointState commands"),
}

COMPARE_ARGUMENTS: Mapping[str, Option] = {**COMPARE_OPTIONS, **_TOPICS, "namespace": ARGUMENTS["namespace"]}


def compare_processes(given: Mapping[str, str]) -> list[Process]:
    values = launch_values(COMPARE_ARGUMENTS, given)
    parameters = {name: values[name] for name in COMPARE_OPTIONS if given.get(name)}
    remaps = [word for name in _TOPICS if values[name] for word in ("-r", f"~/{name}:={values[name]}")]
    return [Process("pose_sim", "compare_node", parameters, ["--ros-args", *remaps, "--"], essential=True)]
