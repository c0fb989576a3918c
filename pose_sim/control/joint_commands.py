"""What each joint's drive is asked for, and how it passes from one kind of command to another."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pose_sim.control import capacity
from pose_sim.control.direct import DirectCommands, Lease
from pose_sim.control.setpoints.schedule import Schedule
from pose_sim.control.setpoints.spline import Indices, Setpoint, Spline
from pose_sim.control.setpoints.track import Hold, Samples
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator, batch_of
from pose_sim.simulator.modes import Mode, mode_of


class JointCommands:
    """Starts out holding the simulator's targets. `now` tells the time."""

    def __init__(self, sim: Simulator, now: Callable[[], float]) -> None:
        self._sim, self._batch, self._now = sim, batch_of(sim), now
        self.schedule = Schedule(sim.joint_targets[0])
        self.direct = DirectCommands(sim.num_dofs)
        self._own_velocities = np.zeros(sim.num_dofs, bool)  # Whose velocity was given, not inferred.

    @property
    def _slack(self) -> NDArray[np.bool_]:
        return self._batch.modes.slack

    def setpoint(self, time: float | None = None) -> Setpoint:
        times = np.array([self._now() if time is None else time])
        position, velocity, acceleration = (rows[0] for rows in self.schedule.evaluate(times))
        if self._slack.any():
            position = np.where(self._slack, self._sim.positions[0], position)
        for lead in self._batch.leads.all:
            position = np.where(lead.led[0], lead.positions(1, first=0)[0, 0], position)
            velocity = np.where(lead.led[0], lead.velocities(1, first=0)[0, 0], velocity)
        return Setpoint(position, velocity + self._direct_velocities(times)[0], acceleration)

    def rows(self, times: Array) -> tuple[Array, Array]:
        """Target positions and velocities."""
        positions, velocities, _ = self.schedule.evaluate(times)
        if not self._sim.model.settings.controller.infers_velocity:
            velocities = velocities * self._own_velocities
        return positions, velocities + self._direct_velocities(times)

    def _direct_velocities(self, times: Array) -> Array:
        return self.direct.velocities(times - self._sim.time_step)

    def follow(self, dofs: Indices, spline: Spline, *, own_velocities: bool) -> None:
        self.restore(dofs)
        self.schedule.follow(dofs, spline, self._now())
        self._own_velocities[dofs] = own_velocities

    def sample(self, dofs: Indices, samples: Samples, hold: Hold) -> None:
        now, owed = self._now(), self.direct.travel_left(dofs, self._now(), hold.gap)
        self.restore(dofs)
        corrections, intervals = self.schedule.sample(dofs, samples, now, hold)
        self._own_velocities[dofs] = hold.mode == "override"
        if hold.mode != "override" and self._sim.model.settings.controller.infers_velocity:
            # An extrapolated velocity lags, and a stiff damper would turn that into a lag in position. So
            # each correction of the position is also asked of the damper, spread over one interval.
            self.direct.set(dofs, (corrections + owed) / intervals, 0.0, now + intervals)

    def command(self, dofs: Indices, values: Array, time: float, hold: Hold, lease: Lease | None) -> None:
        """`values` has a row each of positions, velocities and efforts. With no lease, they stand."""
        given = ~np.isnan(values)
        (placed, paced, _), (positions, velocities, efforts) = given, np.where(given, values, 0.0)
        if not (self._batch.modes.as_configured and placed.all()):
            self._batch.switch(self._batch.modes.with_joints(dofs, mode_of(placed, paced)))
            positions = np.where(placed, positions, self._sim.positions[0, dofs])
        self.schedule.hold(dofs, positions)

        implied, lasting = self.direct.implied_motion(dofs, values[0], time, hold)
        inferred = placed & ~paced
        if hold.mode != "zero_order" and self._sim.model.settings.controller.infers_velocity:
            velocities = np.where(inferred, implied, velocities)
        self.direct.set(dofs, velocities, efforts, self._now() + np.where(inferred, lasting, math.inf))
        if lease:
            self.direct.lease(dofs[~inferred], lease, self._now())

    def continue_stream(self, dofs: Indices, positions: Array, time: float, hold: Hold) -> bool:
        """What `command` does with positions alone, if these DoFs all had their last ones together."""
        infers = hold.mode != "zero_order" and self._sim.model.settings.controller.infers_velocity
        if continues := infers and self.direct.continue_stream(dofs, positions, time, self._now(), hold):
            self.schedule.hold(dofs, positions)
        return continues

    def expire(self) -> None:
        """Ends the commands whose lease is up. A joint that was left with no spring stops."""
        lapsed = self.direct.lapse(self._now())
        self.stop(lapsed[self._slack[lapsed]])

    def limit_effort(self, dofs: Indices, limit: float) -> None:
        self._batch.switch(self._batch.modes.with_joints(dofs, Mode.POSITION, effort_limit=limit))

    def stop(self, dofs: Indices) -> None:
        """Brings the DoFs to rest from their measured state, and holds them."""
        if len(springs := dofs[~self._slack[dofs]]):
            self.schedule.follow(springs, capacity.stopping(self._sim, springs, self._now()), self._now())
        self.restore(dofs)

    def let_go(self, dofs: Indices) -> None:
        """For DoFs that a link's target leads from now on. `take_up` undoes it."""
        self.restore(dofs)
        self.schedule.follow(dofs, Spline.constant(self._now(), self._sim.positions[0, dofs]), self._now())

    def restore(self, dofs: Indices) -> None:
        """Gives the DoFs the user's settings again, with no command beside their schedule."""
        self.direct.clear(dofs)
        if not (modes := self._batch.modes).as_configured:
            self._batch.switch(modes.with_joints(dofs, Mode.POSITION))
            self.take_up(dofs[modes.slack[dofs]])

    def take_up(self, dofs: Indices) -> None:
        """Has the springs pick up the motion and the load as they are, so that nothing jolts."""
        if len(dofs):
            spline = capacity.stopping(self._sim, dofs, self._now())
            stretched = replace(spline, origins=spline.origins + capacity.sag(self._sim)[dofs])
            self.schedule.follow(dofs, stretched, self._now())
