"""What the controllers share, as ros2_control's share their hardware."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from pose_sim.control.commander import Commander
from pose_sim.control.controllers.chaining.references import References
from pose_sim.control.controllers.reported_state import ReportedState
from pose_sim.control.ownership import Owner
from pose_sim.control.setpoints.spline import Indices, Spline
from pose_sim.errors import ConfigError, suggestion
from pose_sim.rotations import Array

_FASTEST = 0xFFFF  # list_controllers has 16 bits for a rate.


class Hardware:
    def __init__(self, commander: Commander, state: ReportedState, update_rate: float) -> None:
        self.commander, self.state = commander, state
        self.update_rate = max(round(min(update_rate, 1 / commander.sim.time_step, _FASTEST)), 1)
        """controller_manager's, in Hz."""
        self.claimed: set[str] = set()
        """The command interfaces of the active controllers, as `joint/interface`."""
        self.efforts = np.zeros(len(commander.dof_names))
        """What effort controllers last wrote. Beside a position or a velocity, it is a feedforward."""
        self.references: dict[str, References] = {}
        """Those of each chainable controller."""
        self.wrenches: dict[str, Callable[[], Array]] = {}
        """What force-torque broadcasters export, by `broadcaster/sensor`."""

    def exporter_of(self, joint: str) -> str:
        """The chainable controller that `controller/joint` names. Empty for a joint of the robot."""
        names = (name for name in self.references if joint.startswith(f"{name}/"))
        return "" if joint in self.commander.dof_names else max(names, key=len, default="")

    def joint_behind(self, joint: str) -> str:
        """The robot's joint that a name stands for, through any chain."""
        if not (exporter := self.exporter_of(joint)):
            return joint
        known, name = self.references[exporter].joints, joint.removeprefix(f"{exporter}/")
        if name not in known:
            raise ConfigError(f"{exporter!r} has no joint {name!r}. {suggestion(name, known)}")
        return known[name]

    def dofs(self, joints: Sequence[str]) -> Indices:
        return self.commander.dofs([self.joint_behind(joint) for joint in joints])

    def measure(self, interface: str) -> Array:
        """The position, velocity or effort of every DoF, as a loop around the encoders has it."""
        name = {"position": "encoder_positions", "velocity": "encoder_velocities", "effort": "efforts"}
        return np.array(getattr(self.commander.sim, name[interface])[0])

    def achievable_rate(self, wanted: float) -> int:
        """A controller runs in every nth cycle of the manager. 0 asks for all."""
        cycles = round(self.update_rate / min(max(wanted, 1), self.update_rate)) if wanted else 1
        return self.update_rate // cycles

    def is_steered(self, joint: str) -> bool:
        """Whether a controller has its position or its velocity."""
        return not self.claimed.isdisjoint((f"{joint}/position", f"{joint}/velocity"))

    def follow(
        self, dofs: Indices, spline: Spline, owner: Owner | None = None, *, own_velocities: bool = False
    ) -> None:
        self.commander.follow(dofs, spline, owner, own_velocities=own_velocities)
        self.feed_forward(dofs)

    def feed_forward(self, dofs: Indices) -> None:
        """Has the efforts stand, which each command for these DoFs takes away."""
        if self.efforts[dofs].any():
            self.commander.add_efforts(dofs, self.efforts[dofs])
