"""A log's commands, played into the simulator, as a new log."""

import numpy as np

from pose_sim.calibration.replay import Replay, simulator_for
from pose_sim.model import Model
from pose_sim.recordings.log import COMMANDS, MEASUREMENTS, Log, LogError, Signal
from pose_sim.simulator import Simulator


def simulate(model: Model, log: Log, rate: float | None = None) -> Log:
    """The commands, and what the sensors of every one-DoF joint read: at the log's times, or at a rate."""
    if not log.has_commands:
        raise LogError(f"{log.source}: it has no commands to play. A position command is '<joint>/command'.")
    if rate is None:
        times = np.unique(np.concatenate([signal.times for signal in log.signals.values()]))
    else:
        times = log.start + np.arange(int((log.end - log.start) * rate + 1e-6) + 1) / rate
    sim, delay = simulator_for(model, log), float(model.settings.controller.delay)
    tables = Replay(log, sim.model, times, delay).play(
        sim, delay, ("encoder_positions", "encoder_velocities", "efforts")
    )
    require_finite(sim, log)
    signals = {key: signal for key, signal in log.signals.items() if key[1] in COMMANDS}
    for quantity, table in zip(MEASUREMENTS, tables, strict=True):
        for joint, dofs in model.dofs.items():
            if model.joint[joint].dof_count == 1:
                signals[joint, quantity] = Signal(times, table[0, :, dofs.start])
    return Log(log.source, signals, log.origin)


def require_finite(sim: Simulator, log: Log) -> None:
    diagnostics = sim.diagnostics()
    if diagnostics.halted_worlds:
        raise LogError(f"{log.source}: the simulation did not stay finite. {' '.join(diagnostics.warnings)}")
