"""Turns commands of every kind into steps of a simulator."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pose_sim.control import capacity
from pose_sim.control.direct import DirectCommands
from pose_sim.control.links import LinkTarget, chain_of, has_gains
from pose_sim.control.overrides import Config, Overrides, Part, as_config
from pose_sim.control.ownership import Owner, Ownership
from pose_sim.control.schedule import Schedule
from pose_sim.control.spline import TIME_TOLERANCE, Indices, Setpoint, Spline
from pose_sim.control.takeover import PERIOD
from pose_sim.control.track import Hold, Samples
from pose_sim.errors import CommandError, suggestion
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator

MAX_QUEUED = 200_000
"""The most samples that may wait for one joint or link, and the most joint commands that may wait."""

_TABLE_STEPS = 64  # NumPy evaluates this many rows for little more than the cost of one.


class Commander:
    """The one owner of a simulator's targets. Only `dofs` may be called from another thread."""

    def __init__(
        self, sim: Simulator, *, stream_timeout: float | None = None, command_timeout: float = 0.5
    ) -> None:
        self.sim = sim
        self.steps = 0
        self.stream_timeout = stream_timeout
        self.command_timeout = command_timeout
        self.when_compiled: Callable[[Config, Callable[[], None]], None] = lambda _, then: then()
        """Calls its second argument once the first can be applied with no wait for the compiler."""

        self._time_step = sim.time_step
        joints = sim.model.movable_joints
        self._parts: list[Part] = [("joints", each.name) for each in joints for _ in range(each.dof_count)]
        self.dof_names = tuple(
            joint.name if joint.dof_count == 1 else f"{joint.name}/{index}"
            for joint in joints
            for index in range(joint.dof_count)
        )
        self._index = {name: dof for dof, name in enumerate(self.dof_names)}
        self._ownership = Ownership()
        self._overrides = Overrides(sim)
        self._order = itertools.count()
        self._hold_at(sim.joint_targets[0])

    @property
    def time(self) -> float:
        return self.steps * self._time_step

    def dofs(self, names: Sequence[str]) -> Indices:
        try:
            dofs = [self._index[name] for name in names]
        except KeyError as error:
            raise CommandError(f"No joint {error}. {suggestion(error.args[0], self._index)}") from None
        require_distinct(names, "Joint")
        return np.array(dofs, np.intp)

    def setpoint(self) -> Setpoint:
        """What every DoF is asked for now. One whose spring is off is asked to be where it is."""
        position, velocity, acceleration = (
            rows[0] for rows in self._schedule.evaluate(np.array([self.time]))
        )
        if self._slack.any():
            position = np.where(self._slack, self.sim.positions[0], position)
        return Setpoint(position, velocity + self._direct.velocities, acceleration)

    def link_targets(self) -> dict[str, Array]:
        return {link: target.track.spline.at(self.time).position for link, target in self._links.items()}

    def advance(self, count: int) -> None:
        end = self.steps + count
        while self.steps < end:
            if self.steps >= self._table_end:
                self._run_due()
                self._tabulate()
            stop = min(end, self._table_end)
            rows = slice(self.steps - self._table_start, stop - self._table_start)
            self.sim.rollout(
                self._targets[rows],
                velocities=self._velocities[rows],
                link_targets={link: poses[rows] for link, poses, _ in self._link_rows} or None,
                link_velocities={link: twists[rows] for link, _, twists in self._link_rows} or None,
                record=(),
            )
            self.steps = stop

    def follow(
        self, dofs: Indices, spline: Spline, owner: Owner | None = None, *, own_velocities: bool = False
    ) -> None:
        """From its first knot on, the spline replaces what was queued for these DoFs."""
        self._take(dofs, owner, "another goal" if owner else "a trajectory")
        self._restore(dofs)
        self._schedule.follow(dofs, spline, self.time)
        self._own_velocities[dofs] = own_velocities

    def sample(self, dofs: Indices, samples: Samples) -> None:
        """Hands timed samples to the configured hold."""
        _require_room(self._schedule.queued)
        self._take(dofs, None, "a joint trajectory", beside_links=True)
        self._restore(dofs)
        hold = self._hold()
        self._schedule.sample(dofs, samples, self.time, hold)
        self._own_velocities[dofs] = hold.mode == "override"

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
    ) -> None:
        """Commands as hardware takes them, at `time` or now. NaN is not commanded.

        A position stands, and so does an effort beside it. A velocity with no position turns the spring
        off, and an effort alone the damper too; if they expire, the joint brakes after `command_timeout`.
        """
        values = np.full((3, len(dofs)), np.nan)
        for row, given in zip(values, (positions, velocities, efforts), strict=True):
            if given is not None:
                row[:] = given
        named = ~np.isnan(values).all(axis=0)
        time = self.time if time is None else time
        apply = partial(self._command, dofs[named], values[:, named], time, owner, expires)
        if time < self.time + self._time_step - TIME_TOLERANCE:
            apply()
        else:
            _require_room(len(self._waiting))
            heapq.heappush(self._waiting, (time, next(self._order), apply))
            self._table_end = self.steps

    def track(self, targets: Mapping[str, Samples]) -> None:
        """Hands timed world poses of links to the configured hold."""
        new = {link: self._new_target(link) for link in targets if link not in self._links}
        _require_room(max((len(target.track.times) for target in self._links.values()), default=0))
        for link, samples in targets.items():
            target = self._links[link] = new.get(link) or self._links[link]
            target.track = target.track.sampled(samples, self.time, self._hold())
            self._stop(
                self._ownership.take(target.chain, None, f"A target for link {link!r} took its joints.")
            )
        for link, target in new.items():
            if target.takeover:
                self.when_compiled(
                    as_config(self._takeover_settings(link, target)), partial(self._engage, link, target)
                )
        self._table_end = self.steps

    def brake(self, dofs: Indices) -> None:
        """Brings the DoFs to rest from their measured state, and holds them. Their owner is not told."""
        self._ownership.free(dofs)
        self._take(dofs, None, "a stop")
        self._stop(dofs)

    def limit_effort(self, dofs: Indices, limit: float) -> None:
        """Lowers the effort limit until the next command for these joints."""
        self._overrides.set({self._parts[dof]: {} for dof in dofs})
        limits = np.minimum(capacity.per_dof(self.sim, "effort_limit"), limit)
        self._overrides.set({self._parts[dof]: {"effort_limit": float(limits[dof])} for dof in dofs})

    def release(self, owner: Owner) -> None:
        """Forgets a goal that has ended. Its motion stays as it is."""
        self._ownership.release(owner)

    def configure(self, config: Config) -> None:
        """Changes settings. Link targets end if their gains, or the kind of controller, may have changed."""
        gains = any(keys.keys() - {"payload"} for keys in config.get("links", {}).values())
        mode = "mode" in config.get("controller", {})
        self._hand_back([link for link, target in self._links.items() if mode or (gains and target.takeover)])
        self._overrides.configure(config)
        self._hand_back(
            [
                link
                for link, target in self._links.items()
                if target.engaged and not has_gains(self.sim.model, link)
            ]
        )
        self._table_end = self.steps

    def reset(self) -> None:
        """Returns to the initial state, with nothing queued. Time goes on."""
        self._drop_everything("The simulation was reset.")
        self.sim.reset()
        self._hold_at(self.sim.joint_targets[0])

    def teleport(self, positions: Array, velocities: Array | None = None) -> None:
        """Puts the robot in a state, and holds that position."""
        self.sim.set_state(positions, velocities)
        self._drop_everything("The state was set.")
        self._hold_at(self.sim.positions[0])

    def _drop_everything(self, reason: str) -> None:
        self._ownership.take(np.arange(len(self.dof_names)), None, reason)
        self._overrides.clear()

    def _hold_at(self, positions: Array) -> None:
        self._schedule = Schedule(positions, self.time)
        self._direct = DirectCommands(len(positions))
        self._links: dict[str, LinkTarget] = {}
        self._waiting: list[tuple[float, int, Callable[[], None]]] = []
        self._slack = np.zeros(len(positions), bool)  # Whose spring a command has turned off.
        self._own_velocities = np.zeros(len(positions), bool)
        self._table_end = self.steps

    def _hold(self) -> Hold:
        return Hold(self.sim.model.settings.hold, self._time_step, self.stream_timeout)

    def _run_due(self) -> None:
        while self._waiting and self._step_of(self._waiting[0][0]) <= self.steps:
            heapq.heappop(self._waiting)[2]()
        lapsed = self._direct.lapse(self.time)
        self._stop(lapsed[self._slack[lapsed]])

    def _step_of(self, time: float) -> int:
        return math.floor((time + TIME_TOLERANCE) / self._time_step)

    def _tabulate(self) -> None:
        """Evaluates every target at the end of each coming step, up to the next thing that is due."""
        links = {link: target for link, target in self._links.items() if target.engaged}
        steered = any(target.takeover for target in links.values())
        span = PERIOD if steered else _TABLE_STEPS * self._time_step
        due = min(
            self.time + span, self._direct.next_expiry, self._waiting[0][0] if self._waiting else math.inf
        )
        self._table_start, self._table_end = self.steps, max(self._step_of(due), self.steps + 1)

        times = np.arange(self._table_start, self._table_end + 1) * self._time_step
        self._targets, velocities, _ = self._schedule.evaluate(times[1:])
        if not self.sim.model.settings.controller.infers_velocity:
            velocities = velocities * self._own_velocities
        self._velocities = velocities + self._direct.velocities
        self._link_rows = [(link, *target.rows(times)) for link, target in links.items()]
        self.sim.set_feedforward(self._direct.efforts)

    def _command(self, dofs: Indices, values: Array, time: float, owner: Owner | None, expires: bool) -> None:
        self._take(dofs, owner, "a joint command", beside_links=True)
        placed, paced, _ = ~np.isnan(values)
        positions, velocities, efforts = np.nan_to_num(values)
        if self._overrides or not placed.all():
            self._overrides.set(
                {
                    self._parts[dof]: {}
                    if spring
                    else {"stiffness": 0.0}
                    if damper
                    else {"stiffness": 0.0, "damping": 0.0}
                    for dof, spring, damper in zip(dofs, placed, paced, strict=True)
                }
            )
        self._slack[dofs] = ~placed
        self._schedule.follow(
            dofs,
            Spline.constant(self.time, np.where(placed, positions, self.sim.positions[0, dofs])),
            self.time,
        )

        hold = self._hold()
        implied, lasting = self._direct.implied_motion(dofs, values[0], time, hold)
        inferred = placed & ~paced
        if hold.mode != "zero_order" and self.sim.model.settings.controller.infers_velocity:
            velocities = np.where(inferred, implied, velocities)
        timeout = (expires and self.command_timeout) or math.inf
        self._direct.set(dofs, velocities, efforts, self.time + np.where(inferred, lasting, timeout))

    def _take(self, dofs: Indices, owner: Owner | None, taker: str, *, beside_links: bool = False) -> None:
        """Takes the DoFs from goals and from link targets.

        With `beside_links`, a link that has gains of its own keeps a target that is still being sent,
        which is hybrid tracking.
        """
        self._table_end = self.steps
        orphans = self._ownership.take(dofs, owner, f"Its joints were taken by {taker}.")
        if len(orphans):
            self._stop(np.setdiff1d(orphans, dofs))
        self._hand_back(
            [
                link
                for link, target in self._links.items()
                if not set(target.chain.tolist()).isdisjoint(dofs.tolist())
                and not (beside_links and not target.takeover and target.is_live(self.time, self._hold().gap))
            ]
        )

    def _restore(self, dofs: Indices) -> None:
        """Ends what joint commands and effort limits did to the DoFs."""
        self._direct.clear(dofs)
        if self._overrides:
            self._overrides.set({self._parts[dof]: {} for dof in dofs})
            slack = dofs[self._slack[dofs]]
            self._slack[dofs] = False
            self._seat(slack)

    def _stop(self, dofs: Indices) -> None:
        if len(dofs):
            springs = dofs[~self._slack[dofs]]
            self._restore(dofs)
            if len(springs):
                self._schedule.follow(springs, capacity.stopping(self.sim, springs, self.time), self.time)

    def _seat(self, dofs: Indices) -> None:
        """Has springs that were off pick up the motion and the load as they are, so that nothing jolts."""
        if len(dofs):
            spline = capacity.stopping(self.sim, dofs, self.time)
            stretched = replace(spline, origins=spline.origins + capacity.sag(self.sim)[dofs])
            self._schedule.follow(dofs, stretched, self.time)

    def _new_target(self, link: str) -> LinkTarget:
        chain_of(self.sim.model, link)
        return LinkTarget.resting(self.sim, link, self.time, automatic=not has_gains(self.sim.model, link))

    def _takeover_settings(self, link: str, target: LinkTarget) -> dict[Part, Config]:
        assert target.takeover
        settings = {self._parts[dof]: target.takeover.joint_settings(dof) for dof in target.chain}
        return {**settings, ("links", link): target.takeover.link_settings}

    def _engage(self, link: str, target: LinkTarget) -> None:
        if self._links.get(link) is not target:  # A joint command came while the step was being compiled.
            return
        self._overrides.set(self._takeover_settings(link, target))
        self._direct.clear(target.chain)
        self._slack[target.chain] = target.engaged = True
        self._schedule.follow(
            target.chain, Spline.constant(self.time, self.sim.positions[0, target.chain]), self.time
        )
        self._table_end = self.steps

    def _hand_back(self, links: list[str]) -> None:
        if not links:
            return
        ended = [target for link in links if (target := self._links.pop(link)).engaged]
        freed = {dof for target in ended for dof in target.chain.tolist()}
        freed -= {dof for target in self._links.values() if target.engaged for dof in target.chain.tolist()}
        self._overrides.set(
            {**{("links", link): {} for link in links}, **{self._parts[dof]: {} for dof in freed}}
        )
        dofs = np.array(sorted(freed), np.intp)
        self._slack[dofs] = False
        self._seat(dofs)


def require_distinct(names: Sequence[str], kind: str) -> None:
    if len(set(names)) < len(names):
        seen: set[str] = set()
        for name in names:
            if name in seen:
                raise CommandError(f"{kind} {name!r} is named twice.")
            seen.add(name)


def _require_room(queued: int) -> None:
    if queued >= MAX_QUEUED:
        raise CommandError(f"The limit of {MAX_QUEUED} queued commands has been reached.")
