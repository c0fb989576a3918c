"""The residuals of a fit: what a batch of worlds predicts for each segment, less what was measured."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from pose_sim.calibration.fit.efforts import NeededEfforts
from pose_sim.calibration.fit.estimation import FEW
from pose_sim.calibration.fit.naming import EFFORT_LEAD, ENCODER_DELAY, RIPPLE_PHASE, Naming
from pose_sim.calibration.fit.segments import Segment
from pose_sim.calibration.replay import per_dof
from pose_sim.dynamics.features import Features
from pose_sim.dynamics.forces.laws import FRICTIONS
from pose_sim.model import Model, unflatten
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator, batch_of

_FAR = 1e6  # The residual of a world that did not stay finite.


class Prediction:
    """Channels are every DoF's position, and then every DoF's effort."""

    def __init__(
        self,
        model: Model,
        naming: Naming,
        names: Sequence[str],
        segments: Sequence[Segment],
        on_batch: Callable[[], object],
    ) -> None:
        self._model, self._naming, self._names, self._segments = model, naming, names, segments
        self._on_batch = on_batch
        self._batches: dict[int, Simulator] = {}
        self._set_for = ""  # The log for which the batch has its present values.
        motions = [segment.motion for segment in segments if not segment.replay]
        self._needed = NeededEfforts(model, motions)

    def __call__(self, table: Array) -> Iterator[tuple[Array, Array]]:
        values, dofs = dict(zip(self._names, table.T, strict=True)), self._model.num_dofs
        self._set_for = ""
        needed = self._needed(self._naming.settings(values), len(table))
        for segment in self._segments:
            measured = segment.measured
            residuals = np.empty((len(table), len(measured.times), 2 * dofs))
            if segment.replay:
                residuals[..., :dofs], residuals[..., dofs:] = self._replayed(segment, values, len(table))
            else:
                residuals[..., :dofs], residuals[..., dofs:] = 0.0, next(needed)
            if not np.isfinite(residuals.sum()):
                np.nan_to_num(residuals, copy=False, nan=_FAR, posinf=_FAR, neginf=-_FAR)
            residuals -= np.hstack(
                [measured.positions * (1.0 if segment.replay else np.nan), measured.efforts]
            )
            yield measured.times, residuals
        self._on_batch()

    def _batch(self, worlds: int) -> Simulator:
        """With all that its values may come to need, so that one kernel serves throughout."""
        if worlds not in self._batches:
            sim = self._batches[worlds] = Simulator(self._model, worlds=worlds, device="cpu")
            late = ENCODER_DELAY in self._names or self._model.settings.controller.mode == "explicit"
            more = Features(
                frozenset(FRICTIONS),
                command_delay=True,
                encoders=late,
                encoder_delay=late,
                transmissions=bool(self._model.gearing),
            )
            batch_of(sim).configure(sim.declared_model, more=more)
        return self._batches[worlds]

    def _replayed(self, segment: Segment, values: Mapping[str, Array], worlds: int) -> tuple[Array, Array]:
        assert segment.replay
        sim, lags = self._batch(worlds), values[segment.lag_name]
        # Whole steps of the lag shift the commands of all worlds. The simulator delays each by what is left.
        shift = math.floor(lags.min() / sim.time_step) * sim.time_step
        if self._set_for != segment.lag_name:
            settings = self._naming.settings(values)
            sim.update(unflatten({**settings, "controller.delay": np.maximum(lags - shift, 0.0)}))
            self._set_for = segment.lag_name
        positions, efforts = (
            table[:, 1:] for table in segment.replay.play(sim, shift, ("encoder_positions", "efforts"))
        )
        distinct = slice(None if worlds == FEW else 1)  # The others differ from the first by a hair.
        if EFFORT_LEAD in values:
            rates = np.gradient(efforts[distinct], segment.measured.times, axis=1)
            efforts += values[EFFORT_LEAD][:, None, None] * rates
        if RIPPLE_PHASE in values:
            stiffness = (per_dof(sim.model, "stiffness") * per_dof(sim.model, "effort_sensor.scale"))[
                distinct
            ]
            efforts += (
                values[RIPPLE_PHASE][:, None, None] * stiffness * self._command_slopes(segment, lags[0])
            )
        return positions, efforts

    def _command_slopes(self, segment: Segment, lag: float) -> Array:
        times, slopes = segment.measured.times, np.zeros_like(segment.measured.efforts)
        for joint, command in segment.measured.log.quantity("command").items():
            slopes[:, self._model.dofs[joint].start] = np.gradient(command.at(times - lag), times)
        return slopes
