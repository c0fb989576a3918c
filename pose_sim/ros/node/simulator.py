"""The simulator's node: loads a robot, and wires the loop to topics, services and parameters."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any

from rclpy.parameter import Parameter
from std_msgs.msg import String
from std_srvs.srv import Trigger

from pose_sim.control.chains import find_tip_link
from pose_sim.control.commander import Commander
from pose_sim.control.controllers.bringup import Bringup
from pose_sim.control.controllers.reported_state import ReportedState
from pose_sim.control.controllers.selection import Selection
from pose_sim.errors import ConfigError, PoseSimError, suggestion
from pose_sim.model import ConfigLike, Model
from pose_sim.ros.node.diagnostics import Health
from pose_sim.ros.node.frames import LATCHED, Frames, publish_description
from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import Job, Loop, Pace
from pose_sim.ros.node.objects import WorldObjects
from pose_sim.ros.node.options import declare_options, xacro_arguments
from pose_sim.ros.node.outputs import Outputs
from pose_sim.ros.node.parameters import LiveParameters, initial_config, warn_of_unknown
from pose_sim.ros.node.process import LoopNode
from pose_sim.ros.node.topics import CommandTopics
from pose_sim.ros.node.view import serve_view
from pose_sim.ros.serving import check_planning_scene, scene_follower, serve_controllers, serve_world
from pose_sim.simulator import Simulator

logger = logging.getLogger(__name__)


class SimNode(LoopNode):
    def __init__(self, parameters: Mapping[str, Any] | None = None) -> None:
        """`parameters` take precedence over those of the command line."""
        overrides = [Parameter(name, value=value) for name, value in (parameters or {}).items()]
        super().__init__("pose_sim", parameter_overrides=overrides)
        self.options = declare_options(self)
        check_planning_scene(self.options)
        self.xacro_args = xacro_arguments(self.options["xacro_args"])
        robot, config = self._robot()
        self._selection = Selection(
            robot,
            config,
            self.xacro_args,
            self.options,
            self.get_namespace(),
            ground=self.options["add_ground"],
            planning_scene=self.options["planning_scene"],
        )
        self.xacro_args = self._selection.xacro_args
        if self._selection.robot:
            bringup = self._selection.load(overrides=initial_config(self))
            publish_description(self, "robot_description", bringup.model.urdf)
            self._start(bringup)
        else:
            self._await_description()

    @property
    def tip_link(self) -> str:
        return str(self.options["tip_link"])

    def _robot(self) -> tuple[str, ConfigLike]:
        """The robot, which is empty if it is to come from the topic, and its configuration."""
        if self.options["robot"] and self.options["robot_description"]:
            raise ConfigError("Give either the parameter robot or robot_description, not both.")
        return self.options["robot"] or self.options["robot_description"], self.options["config"] or None

    def _attach(self, loop: Loop, inbox: Inbox, bringup: Bringup) -> None:
        """Everything that listens to the loop or leaves it jobs."""
        self._state = ReportedState(loop.commander, bringup.bounds)
        self.objects = WorldObjects(loop)
        Outputs(self, loop, self._state, lambda: self.tip_link)
        frames = Frames(self, loop, world_under_base=self.options["world_under_base"])
        Health(self, loop, inbox)
        CommandTopics(self, loop, inbox).subscribe(lambda: self.tip_link)
        serve_world(self, loop, inbox, self.objects)
        serve_controllers(self, loop, inbox, self._selection, bringup, self._state, frames)
        serve_view(self.options, loop, inbox, self.objects)
        self._serve("~/pause", lambda: loop.call(loop.pause))
        self._serve("~/resume", lambda: loop.call(loop.resume))
        self._serve("~/reset", lambda: loop.call(loop.reset))
        self._serve("~/step", lambda: loop.step(self.options["steps_per_call"]))

    def _await_description(self) -> None:
        simulated: list[str] = []

        def received(message: Any) -> None:
            if self.loop is None:
                if "<" not in message.data:  # A topic does not get to name files.
                    raise ConfigError(f"{subscription.topic_name} holds no URDF.")
                self.loading = True
                bringup = self._selection.load(message.data, initial_config(self))
                self._start(bringup)
                self.loading = False
                simulated.extend([message.data, bringup.model.urdf])
            elif message.data not in simulated:
                logger.warning("Another robot description came. Restart the node to simulate it.")

        subscription = self.create_subscription(String, "robot_description", received, LATCHED)
        logger.info("No robot was given. Waiting for one on %s.", subscription.topic_name)

    def _start(self, bringup: Bringup) -> None:
        model = bringup.model
        self.options["tip_link"] = _tip_link(model, self.tip_link)
        self.set_parameters([Parameter("tip_link", value=self.tip_link)])
        sim = Simulator(model, device=self.options["device"])
        model, loop = sim.model, Loop(Commander(sim), self._pace())
        self._attach(loop, inbox := Inbox(self, loop), bringup)
        follow_scene = scene_follower(self, loop, inbox, self.objects, bringup, self.options)
        self._apply_options(loop)
        LiveParameters(self, loop, model, lambda changes: self._read_options(loop, changes))
        warn_of_unknown(self)
        for note in bringup.notes:
            logger.warning("%s", note)
        logger.info("Simulating %s: %d DoFs, in steps of %g s.", model.name, model.num_dofs, sim.time_step)
        self.loop = loop
        loop.start()  # Last, since whoever sees the first state expects commands to be taken.
        follow_scene()

    def _read_options(self, loop: Loop, changes: Mapping[str, Any]) -> Job:
        if "tip_link" in changes:
            changes = {**changes, "tip_link": _tip_link(loop.commander.sim.model, changes["tip_link"])}

        def apply() -> None:
            self.options.update(changes)
            self._apply_options(loop)

        return apply

    def _apply_options(self, loop: Loop) -> None:
        loop.commander.stream_timeout = self.options["stream_timeout"]
        loop.commander.command_timeout = self.options["command_timeout"]
        loop.commander.target_orientation = self.options["target_orientation"]
        self._state.wrap_continuous_joints = self.options["wrap_continuous_joints"]
        if (pace := self._pace()) != loop.pace or self.loop is None:
            loop.set_pace(pace)
            _warn_of(pace, loop.commander.sim.time_step, self.get_parameter("use_sim_time").value)

    def _pace(self) -> Pace:
        return Pace(**{field.name: self.options[field.name] for field in fields(Pace)})

    def _serve(self, name: str, action: Callable[[], object]) -> None:
        def respond(_: Any, response: Any) -> Any:
            try:
                action()
                response.success = True
            except PoseSimError as error:
                response.message = str(error)
            return response

        self.create_service(Trigger, name, respond)


def _tip_link(model: Model, given: str) -> str:
    links: Sequence[str] = list(model.inbound_joint)
    if given and given not in links:
        raise ConfigError(f"tip_link: no link {given!r}. {suggestion(given, links)}")
    return given or find_tip_link(model)


def _warn_of(pace: Pace, time_step: float, use_sim_time: bool) -> None:
    if pace.real_time_factor != 1 and not pace.publish_clock:
        logger.warning(
            "real_time_factor is %g without publish_clock: velocities will not match the wall-time stamps.",
            pace.real_time_factor,
        )
    if use_sim_time and not pace.publish_clock:
        logger.warning("use_sim_time has no effect on this node. To make it the clock, set publish_clock.")
    if pace.publish_rate * time_step > 1 + 1e-9:
        logger.warning("publish_rate is above one state per step, so it is %g Hz.", 1 / time_step)
