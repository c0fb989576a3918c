"""Turns commands of every kind into steps of a simulator."""

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from pose_sim.control.direct import Lease
from pose_sim.control.joint_commands import JointCommands
from pose_sim.control.leading import WhenCompiled
from pose_sim.control.links import Config, LinkTargets, Terms
from pose_sim.control.ownership import Owner, Ownership
from pose_sim.control.setpoints.jog import Jog
from pose_sim.control.setpoints.spline import TIME_TOLERANCE, Indices, Setpoint, Spline
from pose_sim.control.setpoints.track import Hold, Samples
from pose_sim.dynamics.fields import FEEDFORWARD
from pose_sim.errors import CommandError, suggestion
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator, batch_of
from pose_sim.simulator.modes import Modes

MAX_QUEUED = 200_000
"""The most samples that may wait for one joint or link, and the most joint commands that may wait."""

_TABLE_STEPS = 64  # NumPy evaluates this many rows for little more than the cost of one.


class Commander:
    """The one owner of a simulator's targets. Only `dofs` may be called from another thread."""

    def __init__(
        self,
        sim: Simulator,
        *,
        stream_timeout: float | None = None,
        command_timeout: float = 0.5,
        servos: bool = True,
    ) -> None:
        """With `servos`, a joint that has automatic gains neither sags nor creeps, whatever commands it."""
        self.sim, self.steps = sim, 0
        self.stream_timeout, self.command_timeout = stream_timeout, command_timeout
        self.target_orientation = True
        """False: link targets are positions alone."""
        self.when_compiled: WhenCompiled = lambda _, then: then()
        self.dof_names = tuple(
            joint.name if joint.dof_count == 1 else f"{joint.name}/{index}"
            for joint in sim.model.movable_joints
            for index in range(joint.dof_count)
        )
        self._index = {name: dof for dof, name in enumerate(self.dof_names)}
        self._time_step: float = sim.time_step
        self._ownership, self._order = Ownership(), itertools.count()
        self._configured = Modes.configured(sim.num_dofs, live=True, servos=servos)
        self._waiting: list[tuple[float, int, Callable[[], None]]] = []
        self._resting = False
        self._start_afresh()

    @property
    def time(self) -> float:
        return self.steps * self._time_step

    @property
    def has_goal(self) -> bool:
        """Whether a controller's goal has any joint, by itself or through a chain."""
        return self._ownership.moves

    def prepare(self) -> None:
        """Compiles now all that joint commands need, and that a link needs to set out."""
        self.sim.prepare()
        batch_of(self.sim).queries.prepare()
        batch_of(self.sim).queries.inverse_kinematics.prepare()

    def dofs(self, names: Sequence[str]) -> Indices:
        try:
            dofs = [self._index[name] for name in names]
        except KeyError as error:
            raise CommandError(f"No joint {error}. {suggestion(error.args[0], self._index)}") from None
        require_distinct(names, "Joint")
        return np.array(dofs, np.intp)

    def setpoint(self, time: float | None = None) -> Setpoint:
        """What every DoF is asked for, now or later. One whose spring is off is asked to be where it is."""
        return self._joints.setpoint(time)

    def link_targets(self, time: float | None = None) -> dict[str, Array]:
        return self._links.poses(self.time if time is None else time)

    def target_error(self, link: str) -> Array:
        """A translation and a rotation vector, in the world's axes."""
        return self._links.error(link)

    def advance(self, count: int) -> None:
        end = self.steps + count
        while self.steps < end:
            if self.steps >= self._table_end:
                self._run_due()
                self._tabulate()
            stop = min(end, self._table_end)
            if self._resting and self.steps > self._table_start:
                self.sim.step(stop - self.steps)  # The last row is still in force.
            else:
                self._play(slice(self.steps - self._table_start, stop - self._table_start))
            self.steps = stop

    def follow(
        self, dofs: Indices, spline: Spline, owner: Owner | None = None, *, own_velocities: bool = False
    ) -> None:
        """From its first knot on, the spline replaces what was queued for these DoFs."""
        self._take(dofs, owner, "another goal" if owner else "a trajectory")
        self._joints.follow(dofs, spline, own_velocities=own_velocities)

    def sample(self, dofs: Indices, samples: Samples) -> None:
        """Hands timed samples to the configured hold."""
        require_room(self._joints.schedule.queued(samples.times[0]))
        hold = self._hold()
        self._take(dofs, None, "a joint trajectory", beside=hold)
        self._joints.sample(dofs, samples, hold)

    def command(
        self,
        dofs: Indices,
        positions: Array | None = None,
        velocities: Array | None = None,
        efforts: Array | None = None,
        time: float | None = None,
        owner: Owner | None = None,
        *,
        expires: bool = True,
        renewed: Callable[[], bool] | None = None,
    ) -> None:
        """Commands as hardware takes them, at `time` or now. NaN is not commanded.

        A position stands, and so does an effort beside it. A velocity with no position turns the spring
        off, and an effort alone the damper too; if they expire, the joint brakes after `command_timeout`.
        Each time that `renewed` is true by then, they last as long again.
        """
        when = self.time if time is None else time
        is_plain = velocities is None and efforts is None and self._step_of(when) <= self.steps
        if is_plain and isinstance(positions, np.ndarray) and self._continue(dofs, positions, when, owner):
            return
        nothing = np.full(len(dofs), np.nan)
        values = np.array(
            [nothing if row is None else row for row in (positions, velocities, efforts)], float
        )
        named = ~np.isnan(values).all(axis=0)

        def apply() -> None:
            hold = self._hold()
            self._take(dofs[named], owner, "a joint command", beside=hold)
            lease = Lease(self.command_timeout, renewed) if expires and self.command_timeout else None
            self._joints.command(dofs[named], values[:, named], when, hold, lease)

        if self._step_of(when) <= self.steps:
            apply()
        else:
            require_room(len(self._waiting))
            heapq.heappush(self._waiting, (when, next(self._order), apply))
            self._discard_table()

    def track(self, targets: Mapping[str, Samples]) -> None:
        """Hands timed world poses of links to the configured hold."""
        require_room(self._links.queued(max(samples.times[0] for samples in targets.values())))
        self._links.sample(targets, self._hold(), self._terms())
        self._discard_table()

    def jog(self, link: str, twist: Array, time: float | None = None) -> None:
        """Moves a link's target at a twist in the world's axes, from `time` or now, for `command_timeout`."""
        start = self.time if time is None else max(time, self.time)
        self._links.jog(link, Jog(twist, start, start + (self.command_timeout or math.inf)), self._terms())
        self._discard_table()

    def release_links(self, links: Collection[str]) -> None:
        """Ends these links' targets. Their joints hold them where they are."""
        self._links.release(links)
        self._discard_table()

    def brake(self, dofs: Indices) -> None:
        """Brings the DoFs to rest from their measured state, and holds them. Their owner is not told."""
        self._ownership.free(dofs)
        self._take(dofs, None, "a stop")
        self._joints.stop(dofs)

    def limit_effort(self, dofs: Indices, limit: float) -> None:
        """Lowers the effort limit until the next command for these joints."""
        self._joints.limit_effort(dofs, limit)

    def add_efforts(self, dofs: Indices, efforts: Array) -> None:
        """A feedforward, until the next command for these joints."""
        self._joints.direct.efforts[dofs] = efforts
        self._discard_table()

    def release(self, owner: Owner) -> None:
        """Forgets a goal that has ended. Its motion stays as it is."""
        self._ownership.release(owner)

    def configure(self, config: Config) -> None:
        """Changes the simulator's settings, beneath the modes that commands have put the drives in."""
        self._discard_table()
        self._links.configure(config)

    def reset(self) -> None:
        """Returns to the initial state, with nothing queued. Time goes on."""
        self._drop_everything("The simulation was reset.")
        self.sim.reset()
        self._start_afresh()

    def teleport(self, positions: Array, velocities: Array | None = None) -> None:
        """Puts the robot in a state, and holds that position."""
        self.sim.set_state(positions, velocities)
        self._drop_everything("The state was set.")
        self._start_afresh()

    def _drop_everything(self, reason: str) -> None:
        self._ownership.take(np.arange(len(self.dof_names)), None, reason)
        self._waiting.clear()
        self._links.forget()

    def _start_afresh(self) -> None:
        batch_of(self.sim).switch(self._configured)
        self._joints = JointCommands(self.sim, lambda: self.time)
        self._links = LinkTargets(self.sim, self._joints, lambda: self.time)
        self._discard_table()

    def _continue(self, dofs: Indices, positions: Array, time: float, owner: Owner | None) -> bool:
        """The short way for the commonest command, which may come at 1 kHz. False if it is not that."""
        hold = self._hold()
        if not (batch_of(self.sim).modes.as_configured and math.isfinite(sum(positions.tolist()))):
            return False
        self._take(dofs, owner, "a joint command", beside=hold)
        return self._joints.continue_stream(dofs, positions, time, hold)

    def _hold(self) -> Hold:
        return Hold(self.sim.model.settings.hold, self._time_step, self.stream_timeout)

    def _terms(self) -> Terms:
        def claim(chain: Indices) -> None:
            self._joints.stop(self._ownership.take(chain, None, "Its joints were taken by a link target."))

        def when_compiled(prepare: Callable[[], None], then: Callable[[], None]) -> None:
            def finish() -> None:
                then()
                self._discard_table()

            self.when_compiled(prepare, finish)

        return Terms(claim, when_compiled, self.target_orientation)

    def _take(self, dofs: Indices, owner: Owner | None, taker: str, beside: Hold | None = None) -> None:
        """Takes the DoFs from goals, whose other joints stop, and from link targets."""
        self._discard_table()
        if len(orphans := self._ownership.take(dofs, owner, f"Its joints were taken by {taker}.")):
            self._joints.stop(np.setdiff1d(orphans, dofs))
        self._links.yield_joints(dofs, beside)

    def _step_of(self, time: float) -> int:
        return math.floor((time + TIME_TOLERANCE) / self._time_step)

    def _run_due(self) -> None:
        while self._waiting and self._step_of(self._waiting[0][0]) <= self.steps:
            heapq.heappop(self._waiting)[2]()
        if self._joints.direct.next_expiry <= self.time + TIME_TOLERANCE:
            self._joints.expire()

    def _discard_table(self) -> None:
        self._table_end = self.steps

    def _tabulate(self) -> None:
        """Evaluates every target at the end of each coming step, up to the next thing that is due."""
        span = min(self._links.steer(), _TABLE_STEPS * self._time_step)
        next_command = self._waiting[0][0] if self._waiting else math.inf
        due = min(self.time + span, self._joints.direct.next_expiry, next_command)
        self._table_start, self._table_end = self.steps, max(self._step_of(due), self.steps + 1)

        times = np.arange(self._table_start, self._table_end + 1, dtype=np.float64) * self._time_step
        self._rows = self._links.rows(times)
        targets, velocities, poses, _ = self._rows
        self._resting = not (poses or np.count_nonzero(velocities) or np.count_nonzero(targets != targets[0]))
        batch = batch_of(self.sim)
        self._motions = batch.targets.motions(targets, velocities)
        batch.engine[FEEDFORWARD] = self._joints.direct.efforts[None]

    def _play(self, part: slice) -> None:
        targets, velocities, poses, twists = self._rows
        batch = batch_of(self.sim)
        if part.stop - part.start == 1 and not (poses or batch.leads.all):
            batch.targets.aim_moving(self._motions[part])  # Checks would cost more than the step.
            batch.engine.step(1)
            return
        self.sim.rollout(
            targets[part],
            velocities=velocities[part],
            link_targets={link: table[part] for link, table in poses.items()} or None,
            link_velocities={link: table[part] for link, table in twists.items()} or None,
            record=(),
        )


def require_distinct(names: Sequence[str], kind: str) -> None:
    if len(set(names)) < len(names):
        raise CommandError(f"{kind} {Counter(names).most_common(1)[0][0]!r} is named twice.")


def require_room(queued: int) -> None:
    if queued >= MAX_QUEUED:
        raise CommandError(f"The limit of {MAX_QUEUED} queued commands has been reached.")
