"""Reads force sensors and IMUs from what the last step reported."""

from __future__ import annotations

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis.arrays import Array, per_world, stacked
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.compiler.engine import Engine
from pose_sim.compiler.routine import Routine
from pose_sim.compiler.target import Target
from pose_sim.dynamics.fields import APPLIED_PUSH, sized
from pose_sim.dynamics.sensors import readings
from pose_sim.dynamics.world import Field
from pose_sim.errors import CommandError, suggestion
from pose_sim.simulator.batch import Batch
from pose_sim.simulator.parameters import packed
from pose_sim.simulator.touches import Touches

_ORIGIN = np.zeros((1, 3))


class Imu(NamedTuple):
    """Each with a row for each world."""

    orientation: Array
    """[qx, qy, qz, qw], world from link."""
    angular_velocity: Array
    """In the link's frame."""
    linear_acceleration: Array
    """In the link's frame, less gravity: 9.81 m/s² upwards at rest."""


class Sensors:
    """On the host in float64, with a step of the routine for each world."""

    def __init__(self, batch: Batch) -> None:
        self._batch, model = batch, batch.tree.model
        self._links = model.link_index
        self._joints = {
            joint.name: (readings.EXTRA_JOINT_WRENCH, i) for i, joint in enumerate(model.extra_joints)
        }
        self._joints |= {
            joint.name: (readings.JOINT_WRENCH, self._links[joint.child]) for joint in model.joints
        }
        self._inertias: tuple[Mechanism, Array] | None = None

    @cached_property
    def _engine(self) -> Engine:
        tree = self._batch.tree
        identity, title = (readings.read_sensors, tree.structure), f"the sensors of {tree.model.name}"
        routine = Routine(
            identity, title, partial(readings.read_sensors, tree=tree), sized(tree, readings.FIELDS)
        )
        return Engine(routine, Target("float64"), 1)

    def joint_wrench(self, joint: str) -> Array:
        if not isinstance(joint, str) or joint not in self._joints:
            raise CommandError(f"There is no joint {joint!r}. {suggestion(joint, self._joints)}")
        return self._read(*self._joints[joint])

    def imu(self, link: str, point: ArrayLike) -> Imu:
        self._batch.mechanism.check_link(link)
        points = per_world(point, "The IMU's point", self._batch.engine.worlds, 3)
        return Imu(*np.split(self._read(readings.IMU, self._links[link], points), [4, 7], axis=1))

    def _read(self, field: Field, index: int, points: Array = _ORIGIN) -> Array:
        worlds, mechanism = self._batch.engine, self._batch.mechanism
        if self._inertias is None or self._inertias[0] is not mechanism:
            self._inertias = mechanism, stacked(packed(mechanism.link_inertias.values()))
        inputs = {readings.LINK_INERTIA: self._inertias[1], readings.IMU_POINT: points}
        for each in readings.FROM_THE_STEP:
            inputs[each] = (
                worlds[each] if each in worlds.layout else np.zeros((1, self._engine.routine.lengths[each]))
            )
        if self._batch.stage and field is not readings.IMU:
            inputs[APPLIED_PUSH] = (
                inputs[APPLIED_PUSH] + Touches(self._batch.stage, with_welds=True).on_links()
            )
        start = self._engine.layout[field].start + index * field.width
        streams = {each: np.asarray(rows, float)[None] for each, rows in inputs.items()}
        return np.asarray(
            self._engine.play(worlds.worlds, streams, [(slice(start, start + field.width), None)])[0][0]
        )
