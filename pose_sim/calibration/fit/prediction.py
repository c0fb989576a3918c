"""The residuals of a fit: what a batch of worlds predicts for each segment, less what was measured."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from pose_sim.calibration.compare.efforts import friction_efforts, rigid_efforts
from pose_sim.calibration.fit.segments import Segment
from pose_sim.calibration.fit.unknowns import EFFORT_LEAD, RIPPLE_PHASE, as_settings
from pose_sim.calibration.replay import as_recorded, per_dof
from pose_sim.model import Model, unflatten, update_model
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator

_FAR = 1e6  # The residual of a world that did not stay finite.


class Prediction:
    """Channels are every DoF's position, and then every DoF's effort."""

    def __init__(
        self,
        model: Model,
        joints: Sequence[str],
        names: Sequence[str],
        segments: Sequence[Segment],
        on_batch: Callable[[], object],
    ) -> None:
        self._model, self._joints, self._names, self._segments = model, joints, names, segments
        self._on_batch = on_batch
        self._set_for = ""  # The log for which the batch has its present values.
        self._rigid: dict[int, Array] = {}  # The first world's, by segment.

    def __call__(self, table: Array) -> Iterator[tuple[Array, Array]]:
        values = dict(zip(self._names, table.T, strict=True))
        self._set_for = ""
        for segment in self._segments:
            positions, efforts = (self._replayed if segment.replay else self._along_motion)(segment, values)
            predicted = np.concatenate([positions, efforts], axis=2)
            if not np.isfinite(predicted.sum()):
                np.nan_to_num(predicted, copy=False, nan=_FAR, posinf=_FAR, neginf=-_FAR)
            predicted -= np.hstack([segment.measured.positions, segment.measured.efforts])
            if not segment.replay:
                predicted[..., : self._model.num_dofs] = np.nan
            yield segment.measured.times, predicted
        self._on_batch()

    @cached_property
    def _batch(self) -> Simulator:
        return Simulator(self._model, worlds=len(self._names) + 1, device="cpu")

    @cached_property
    def _single(self) -> Simulator:
        return Simulator(self._model, device="cpu")

    def _replayed(self, segment: Segment, values: Mapping[str, Array]) -> tuple[Array, Array]:
        assert segment.replay
        sim, lags = self._batch, values[segment.lag_name]
        # Whole steps of the lag shift the commands of all worlds. The simulator delays each by what is left.
        shift = math.floor(lags.min() / sim.time_step) * sim.time_step
        if self._set_for != segment.lag_name:
            settings = as_settings(values, self._joints)
            sim.update(unflatten({**settings, "controller.delay": np.maximum(lags - shift, 0.0)}))
            self._set_for = segment.lag_name
        positions, efforts = (
            table[:, 1:] for table in segment.replay.play(sim, shift, ("encoder_positions", "efforts"))
        )
        if EFFORT_LEAD in values:
            efforts += values[EFFORT_LEAD][:, None, None] * np.gradient(
                efforts[0], segment.measured.times, axis=0
            )
        if RIPPLE_PHASE in values:
            stiffness = (per_dof(sim.model, "stiffness") * per_dof(sim.model, "effort_sensor.scale"))[0]
            efforts += (
                values[RIPPLE_PHASE][:, None, None] * stiffness * self._command_slopes(segment, lags[0])
            )
        return positions, efforts

    def _command_slopes(self, segment: Segment, lag: float) -> Array:
        times, slopes = segment.measured.times, np.zeros_like(segment.measured.efforts)
        for joint, command in segment.measured.log.quantity("command").items():
            slopes[:, self._model.dofs[joint].start] = np.gradient(command.at(times - lag), times)
        return slopes

    def _rigid_efforts(self, segment: Segment, values: Mapping[str, Array]) -> Array:
        """Inverse dynamics is what takes time, and most worlds have the links of the first."""
        links = {name: column for name, column in values.items() if name.startswith("links.")}

        def of(world: int) -> Array:
            own = {name: column[world] for name, column in links.items()}
            self._single.update(unflatten(as_settings(own, ())))
            return rigid_efforts(self._single, segment.motion)

        if links or id(segment) not in self._rigid:
            self._rigid[id(segment)] = of(0)
        efforts = np.tile(self._rigid[id(segment)], (len(self._names) + 1, 1, 1))
        for world in range(1, len(efforts)):
            if any(column[world] != column[0] for column in links.values()):
                efforts[world] = of(world)
        return efforts

    def _along_motion(self, segment: Segment, values: Mapping[str, Array]) -> tuple[Array, Array]:
        worlds, motion = len(self._names) + 1, segment.motion
        model = update_model(self._model, unflatten(as_settings(values, self._joints)), worlds=worlds)
        efforts = self._rigid_efforts(segment, values)
        efforts += (per_dof(model, "armature") - per_dof(self._model, "armature")) * motion.accelerations
        efforts += friction_efforts(model, motion)
        return np.broadcast_to(motion.positions, efforts.shape), as_recorded(model, efforts)
