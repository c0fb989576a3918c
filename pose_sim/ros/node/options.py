"""The node's own parameters, declared once. The manual's table comes from here."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from pose_sim.errors import ConfigError
from pose_sim.model.config.values import Choice, Flag, Integer, Kind, Optional, Real, RefusedError, refusal


@dataclass(frozen=True)
class Text:
    accepts: str = "text"

    def parse(self, value: object, worlds: int | None) -> str:
        if not isinstance(value, str):
            raise refusal(self.accepts, value)
        return value


@dataclass(frozen=True)
class Option:
    kind: Kind
    default: Any
    doc: str
    live: bool = False
    """Whether it can be set while the node runs."""

    @property
    def summary(self) -> str:
        return self.doc if self.default == "" else f"{self.doc}. Default: {str(self.default).lower()}"

    def parse(self, name: str, value: object) -> Any:
        try:
            return self.kind.parse(value, 1)
        except RefusedError as cause:
            raise ConfigError(f"The parameter {name} {cause}") from None


_AMOUNT = Real(">= 0", most=1e6, per_world=False)

OPTIONS: Mapping[str, Option] = {
    "robot": Option(Text(), "", "A URDF or xacro file, or the name of a bundled robot"),
    "robot_description": Option(Text(), "", "URDF text, in place of `robot`"),
    "config": Option(Text(), "", "A YAML configuration"),
    "xacro_args": Option(Text(), "", "Arguments for xacro, as in `a:=1 b:=2`"),
    # Not "ground": a parameter file nests dotted names, and cannot hold that beside ground.height.
    "add_ground": Option(
        Flag(), False, "Adds a ground, and stands the robot on it unless it is fixed to the world"
    ),
    "moveit_config": Option(Text(), "", "A MoveIt configuration package: its name, or its root folder"),
    "controllers": Option(Text(), "", "A file of controllers to serve in place of that package's, or `none`"),
    "moveit_controllers": Option(
        Text(), "", "Its list of the controllers that MoveIt calls, if it has several"
    ),
    "joint_limits": Option(Text(), "", "Its joint limits for MoveIt, likewise"),
    "srdf": Option(Text(), "", "Its SRDF, if it has several or none"),
    "planning_scene": Option(Flag(), False, "Keeps the world and MoveIt's planning scene alike"),
    "grasp": Option(
        Choice(("friction", "attach")),
        "friction",
        "What holds an object that MoveIt attaches. `attach` fixes it to the link, as a suction cup would",
        live=True,
    ),
    "device": Option(Text("auto, cpu, cuda, or such as cuda:1"), "auto", "Where the step runs"),
    "publish_clock": Option(
        Flag(), False, "Publishes `/clock`, and stamps in simulation time, not wall time"
    ),
    "start_paused": Option(Flag(), False, "Waits for `~/resume` or `~/step`"),
    "publish_rate": Option(
        Real("> 0", most=1e6, per_world=False),
        100.0,
        "States per second of simulation time; at most one per step",
        live=True,
    ),
    "real_time_factor": Option(_AMOUNT, 1.0, "0 is as fast as possible", live=True),
    "lockstep": Option(
        Flag(),
        False,
        "After each published state, waits for a command. It runs freely until the first one comes",
        live=True,
    ),
    "lockstep_timeout": Option(
        _AMOUNT, 1.0, "Seconds after which it steps on anyway, and counts that. 0: never", live=True
    ),
    "clock_lag": Option(
        Real(">= 0", most=0.1, per_world=False),
        0.0,
        "In lockstep, seconds by which `/clock` follows each state, for a controller that it wakes",
        live=True,
    ),
    "steps_per_call": Option(Integer(1, 10**9), 1, "The steps that `~/step` takes", live=True),
    "tip_link": Option(
        Text(),
        "",
        "The link of `~/target_pose`, its twist and its error. Empty: the one link with gains, else a guess",
        live=True,
    ),
    "target_orientation": Option(Flag(), True, "False: link targets are positions alone", live=True),
    "stream_timeout": Option(
        Optional(_AMOUNT, "auto"),
        "auto",
        "Seconds for which a stream is extrapolated. `auto`: 1.5 sample intervals, at most 0.1 s",
        live=True,
    ),
    "command_timeout": Option(
        _AMOUNT,
        0.5,
        "Seconds within which a velocity or effort command lapses, once its publisher has gone, "
        "and that a push or a twist lasts. 0: never",
        live=True,
    ),
    "lapse_on_silence": Option(
        Flag(),
        False,
        "Such a command also lapses if a live publisher does not renew it in that time",
        live=True,
    ),
    "wrap_continuous_joints": Option(
        Flag(), True, "Keeps continuous joints within (-π, π] in `joint_states`, as MoveIt needs", live=True
    ),
    "world_under_base": Option(
        Flag(),
        False,
        "Makes the base the world's parent on `/tf`, so that other nodes can publish `odom` or `map`",
    ),
    "view": Option(Flag(), False, "Serves the view in the browser"),
    "view_host": Option(Text(), "127.0.0.1", "The address on which the view listens"),
    "view_port": Option(Integer(0, 65535), 8080, "Its port, or if that is busy, the next free one. 0: any"),
}


def declare_options(node: Node, options: Mapping[str, Option] = OPTIONS) -> dict[str, Any]:
    """Declares the parameters, and returns their checked values."""
    values = {}
    for name, option in options.items():
        # Typed dynamically, so that an integer will do for a real number.
        descriptor = ParameterDescriptor(
            description=option.doc, read_only=not option.live, dynamic_typing=True
        )
        values[name] = option.parse(name, node.declare_parameter(name, option.default, descriptor).value)
    return values


def xacro_arguments(text: str) -> dict[str, str]:
    """The names and values of `a:=1 b:='two words'`."""
    try:
        words = [word.partition(":=") for word in shlex.split(text)]
    except ValueError as cause:
        raise ConfigError(f"xacro_args: {cause} in {text!r}.") from None
    for name, separator, value in words:
        if not (name and separator):
            raise ConfigError(f"xacro_args: {name + separator + value!r} is not of the form NAME:=VALUE.")
    return {name: value for name, _, value in words}
