"""Refuses a fit that explains nothing, and says what is left unexplained by one that does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from pose_sim.analysis.arrays import Array
from pose_sim.calibration.fit.misfit import Misfit
from pose_sim.calibration.fit.result import Trial
from pose_sim.calibration.fit.segments import Segment
from pose_sim.model import Model
from pose_sim.recordings.log import LogError

_UNEXPLAINED = {"position": 0.5, "effort": 0.7}  # Of a signal's own standard deviation.
_LEAST_POSITION = 0.01  # rad or m. Less is no sign of a wrong log, however little the joint moves.
_WORSE = 1.05


def require_explained(model: Model, segments: Sequence[Segment], misfit: Misfit) -> list[str]:
    """Each log by itself. Returns notes on efforts that are unexplained while the motion is not."""
    sources = np.concatenate([np.full(len(each.measured.times), each.lag_name) for each in segments])
    measured = np.vstack([np.hstack([each.measured.positions, each.measured.efforts]) for each in segments]).T
    notes = []
    for name, log in {each.lag_name: each.measured.log for each in segments}.items():
        known = misfit.known & (sources == name) & (misfit.trust > 0.5)
        left, whole = _sizes(misfit.residuals, measured, known)
        lost = [
            f"{joint} is off by {left[dof]:.3g} RMS, and moves by {whole[dof]:.3g}"
            for joint, dof in ((joint, dofs.start) for joint, dofs in model.dofs.items())
            if left[dof] > max(_UNEXPLAINED["position"] * whole[dof], _LEAST_POSITION)
            and any(
                (joint, kind) in log.signals for kind in ("command", "velocity_command", "effort_command")
            )
        ]
        if lost:
            raise LogError(
                f"{log.source}: no fit explains this log, so there is no result. At best {'; '.join(lost)}. "
                "Check the commands' units, signs and joints, and that this is the robot which made the log."
            )
        error, variation = (float(np.linalg.norm(sizes[model.num_dofs :])) for sizes in (left, whole))
        if error > max(_UNEXPLAINED["effort"] * variation, 1e-6):
            cause = f"at best they are off by {error:.3g} RMS, and vary by {variation:.3g}"
            if not log.has_commands:
                raise LogError(
                    f"{log.source}: no fit explains its efforts, so there is no result: {cause}. "
                    "Check their signs and joints, and that the robot moves enough to rise above their noise."
                )
            notes.append(f"{log.source}: the fit explains the motion but not the efforts: {cause}.")
    return notes


def setbacks(trials: Sequence[Trial]) -> Iterator[str]:
    for before, after, _ in trials:
        for quantity in ("position", "effort"):
            old, new = (getattr(each, f"{quantity}_rms") for each in (before, after))
            if old is not None and new is not None and new > _WORSE * old + 1e-6:
                yield (
                    f"{after.log.source}: the fitted model's {quantity}s are further off than the given "
                    f"model's: {new:.3g} RMS for {old:.3g}."
                )


def _sizes(residuals: Array, measured: Array, known: Array) -> tuple[Array, Array]:
    """Each channel's RMS residual, and the standard deviation of what was measured."""
    counts, values = np.maximum(known.sum(axis=1), 1), np.where(known, measured, 0.0)
    about_mean = np.where(known, measured - (values.sum(axis=1) / counts)[:, None], 0.0)
    left, whole = (np.sqrt(np.sum(each**2, axis=1) / counts) for each in (residuals * known, about_mean))
    return left, whole
