"""The joints' state as `joint_states` shows it: true, but within bounds wherever MoveIt would stumble."""

from __future__ import annotations

import logging
from collections.abc import Mapping

import numpy as np

from pose_sim.control.capacity import per_dof
from pose_sim.control.commander import Commander
from pose_sim.control.controllers.moveit.bounds import Bounds, planning_bounds
from pose_sim.model import Model
from pose_sim.rotations import Array
from pose_sim.simulator import batch_of
from pose_sim.simulator.modes import Mode

logger = logging.getLogger(__name__)

FIELDS = ("position", "velocity", "effort")

_ANGLE_MARGIN = 0.05  # rad. Up to Humble, MoveIt made this much allowance itself.
_LENGTH_MARGIN = 0.005  # m.
_SPEED_MARGIN = 0.05  # Of the bound.
_COMMAND_SHARE = 0.01  # Of the margin. A controller that stops holds the measured position, sag and all.
_NOTABLE_SHARE = 0.1


class ReportedState:
    """MoveIt refuses to plan from a state that is out of its bounds by even a rounding error.

    No drive rests exactly on its target. So a joint that is commanded within those bounds, and is past them
    by no more than a margin, is shown on them. Any other is shown where it is.
    """

    def __init__(self, commander: Commander, bounds: Mapping[str, Bounds] | None = None) -> None:
        self.wrap_continuous_joints = True
        self._commander, self._sim = commander, commander.sim
        simple = [joint for joint in self._sim.model.movable_joints if joint.dof_count == 1]
        self.joints = tuple(joint.name for joint in simple)
        self.dofs = commander.dofs(self.joints)
        self._continuous = np.flatnonzero([joint.type == "continuous" for joint in simple])
        self._settings_of: Model | None = None
        self._mentioned: set[int] = set()

        known = planning_bounds(self._sim.model) if bounds is None else bounds
        lower, upper, speed = np.reshape([known.get(name, Bounds()) for name in self.joints], (-1, 3)).T
        reach = [_LENGTH_MARGIN if joint.type == "prismatic" else _ANGLE_MARGIN for joint in simple]
        # Each has a row for positions and a row for velocities.
        self._lower, self._upper = np.array([lower, -speed]), np.array([upper, speed])
        self._margins = np.array([reach, _SPEED_MARGIN * speed])

    def read(self) -> Array:
        """A row for each of `FIELDS`, and a column for each of `joints`."""
        sim = self._sim
        if self._settings_of is not sim.model:
            self._read_settings()
        state = np.concatenate([sim.positions, sim.velocities, sim.efforts])[:, self.dofs]
        state[0] = np.minimum(np.maximum(state[0], self._end_stops[0]), self._end_stops[1])
        if ((state[:2] < self._lower) | (state[:2] > self._upper)).any():
            state[:2] = self._bounded(state[:2])
        if self.wrap_continuous_joints and len(self._continuous):
            state[0, self._continuous] = wrapped(state[0, self._continuous])
        return state

    def _read_settings(self) -> None:
        lower, upper, stiffness, damping = (
            per_dof(self._sim, key)[self.dofs]
            for key in ("lower_limit", "upper_limit", "stiffness", "damping")
        )
        self._settings_of, self._end_stops = self._sim.model, (lower, upper)
        self._servoed = np.array([stiffness > 0, (stiffness > 0) | (damping > 0)])

    def _bounded(self, motion: Array) -> Array:
        modes = batch_of(self._sim).modes.joints[self.dofs]
        servoed = self._servoed & np.array([modes == Mode.POSITION, modes <= Mode.VELOCITY])
        commanded = np.where(servoed, np.array(self._commander.setpoint()[:2])[:, self.dofs], motion)
        nearest = np.clip(motion, self._lower, self._upper)
        excess, meant = np.abs(motion - nearest), np.abs(commanded - commanded.clip(self._lower, self._upper))
        hidden = (excess <= self._margins) & (meant <= _COMMAND_SHARE * self._margins)
        notable = hidden[0] & (excess[0] > _NOTABLE_SHARE * self._margins[0])
        for column in set(np.flatnonzero(notable).tolist()) - self._mentioned:
            self._mentioned.add(column)
            logger.warning(
                "%s is commanded within MoveIt's bounds, and is %.2g past them. joint_states shows it on "
                "them, so that MoveIt can plan; ~/encoders shows where it is.",
                self.joints[column],
                excess[0, column],
            )
        return np.where(hidden, nearest, motion)


def wrapped(angles: Array) -> Array:
    """Within (-π, π]."""
    result = np.clip(angles - 2 * np.pi * np.round(angles / (2 * np.pi)), -np.pi, np.pi)
    return np.where(result == -np.pi, np.pi, result)
