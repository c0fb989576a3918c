"""The part of the public Simulator that reads its state, its forces and what it has to say."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis.arrays import Array
from pose_sim.compiler.budget import within_memory
from pose_sim.dynamics import fields
from pose_sim.simulator import diagnostics
from pose_sim.simulator.batch import Batch
from pose_sim.simulator.model_queries import ModelQueries
from pose_sim.simulator.rollout import result_field
from pose_sim.simulator.sensors import Imu, Sensors

logger = logging.getLogger(__name__)


class Readings(ModelQueries):
    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self._said: set[str] = set()
        self._halted = 0

    @property
    def notes(self) -> tuple[str, ...]:
        """Every repair or assumption that was made."""
        batch = self._batch
        return (
            *batch.model.notes,
            *batch.contact_notes,
            *diagnostics.rotor_notes(batch),
            *diagnostics.open_gaps(batch),
        )

    # The state, and the last step's forces, as (worlds, num_dofs). A follower's forces are on its leader.

    @property
    def time(self) -> float:
        return self._batch.time

    @property
    def positions(self) -> Array:
        self._report_trouble()
        return self._batch.engine[fields.POSITIONS]

    @property
    def velocities(self) -> Array:
        return self._batch.engine[fields.VELOCITIES]

    @property
    def accelerations(self) -> Array:
        """The last step's change of `velocities`, over its length."""
        return self._batch.engine[fields.ACCELERATIONS]

    @property
    def efforts(self) -> Array:
        """All that the drives and link slices applied."""
        return self._batch.engine[fields.EFFORTS]

    @property
    def controller_efforts(self) -> Array:
        """`efforts` less feedforward and gravity compensation."""
        return self._batch.engine[fields.CONTROLLER_EFFORTS]

    @property
    def limit_efforts(self) -> Array:
        """What end stops and speed limits applied."""
        return self._batch.engine[fields.LIMIT_EFFORTS]

    @property
    def friction_efforts(self) -> Array:
        """What dry and viscous friction applied."""
        return self._batch.engine[fields.FRICTION_EFFORTS]

    @property
    def encoder_positions(self) -> Array:
        return self._batch.engine[result_field(self._batch, "encoder_positions")]

    @property
    def encoder_velocities(self) -> Array:
        return self._batch.engine[result_field(self._batch, "encoder_velocities")]

    @property
    def joint_targets(self) -> Array:
        return self._batch.targets.joints()

    def device_array(self, name: str) -> Any:
        """A copy of a result that `rollout` can record, which stays on the device, for `from_dlpack`."""
        return self._batch.engine.export(result_field(self._batch, name))

    def joint_wrench(self, joint: str) -> Array:
        """(worlds, 6): what the child's side put on the parent's, in the child link's frame."""
        return self._sensors.joint_wrench(joint)

    def imu(self, link: str, point: ArrayLike = (0.0, 0.0, 0.0)) -> Imu:
        """What an IMU reads that sits at this point of the link's frame."""
        return self._sensors.imu(link, point)

    def diagnostics(self) -> diagnostics.Diagnostics:
        with within_memory("The diagnostics"):
            return diagnostics.diagnose(self._batch)

    @cached_property
    def _sensors(self) -> Sensors:
        return Sensors(self._batch)

    def _say(self, sentences: Iterable[str]) -> None:
        for sentence in sentences:
            if sentence not in self._said:
                self._said.add(sentence)
                logger.warning("%s", sentence)

    def _report_trouble(self) -> None:
        engine = self._batch.engine
        halted = int(np.count_nonzero(engine[fields.HALTED]))
        if halted > self._halted:
            self._say(diagnostics.warnings(self._batch))
        self._halted = halted
        if diagnostics.CUT not in self._said and np.count_nonzero(engine[fields.CUT_STEPS]):
            self._say([diagnostics.CUT])
