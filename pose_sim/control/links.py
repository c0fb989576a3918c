"""The link targets that are in force: for links with gains of their own, and for those that are led."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pose_sim.analysis.link_targets import has_gains, joint_targets_from_links
from pose_sim.control.chains import chain_of
from pose_sim.control.joint_commands import JointCommands
from pose_sim.control.leading import Leading, WhenCompiled
from pose_sim.control.setpoints.jog import Jog
from pose_sim.control.setpoints.spline import POSES, Indices, Spline
from pose_sim.control.setpoints.track import Hold, Samples, Track
from pose_sim.errors import CommandError
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator, batch_of
from pose_sim.simulator.reaching.lead import PERIOD

Config = Mapping[str, Any]


class Rows(NamedTuple):
    """Tables with a row for each step."""

    joint_targets: Array
    joint_velocities: Array
    poses: dict[str, Array]
    velocities: dict[str, Array]


class Terms(NamedTuple):
    """On which links are given targets."""

    claim: Callable[[Indices], None]
    """Is called with each one's chain."""
    when_compiled: WhenCompiled
    oriented: bool


@dataclass
class _Target:
    chain: Indices
    track: Track
    is_led: bool
    """False for a link that is tracked with the configured gains."""
    oriented: bool = True
    jog: Jog | None = None
    sent_until: float = 0.0
    """When the last sample came, or is due if that is later."""


class LinkTargets:
    def __init__(self, sim: Simulator, joints: JointCommands, now: Callable[[], float]) -> None:
        self._sim, self._batch, self._joints, self._now = sim, batch_of(sim), joints, now
        self._targets: dict[str, _Target] = {}
        self._leading = Leading(sim, joints)

    def queued(self, before: float) -> int:
        return max((target.track.queued(before) for target in self._targets.values()), default=0)

    def poses(self, time: float) -> dict[str, Array]:
        return {link: target.track.spline.at(time).position for link, target in self._targets.items()}

    def error(self, link: str) -> Array:
        """Its target less its pose. One that has no target of its own has that which the joints' imply."""
        sim, target = self._sim, self._targets.get(link)
        if target is None:
            wanted = sim.link_poses([link], self._joints.setpoint().position)[0, 0]
        else:
            wanted = target.track.spline.at(self._now()).position
        error = POSES.difference(wanted, sim.link_pose(link)[0])
        return np.where(np.repeat([True, target is None or target.oriented], 3), error, 0.0)

    def steer(self) -> float:
        """Acts on the measured state, and returns the seconds after which that is due again."""
        now, jogging = self._now(), False
        for link, target in self._targets.items():
            if target.jog and target.jog.end > now:
                spline = target.jog.reined(target.track.spline, self._sim.link_pose(link)[0], now)
                target.track, jogging = Track.along(spline), True
        splines = {link: target.track.spline for link, target in self._targets.items() if target.is_led}
        return min(self._leading.steer(splines, now), PERIOD if jogging else math.inf)

    def rows(self, times: Array) -> Rows:
        """Of joints and of links with gains, for all the times but the first, which is the present."""
        rows = Rows(*self._joints.rows(times[1:]), {}, {})
        for link, target in self._targets.items():
            if not target.is_led:
                rows.poses[link], rows.velocities[link], _ = target.track.spline.evaluate(times[1:])
        return self._with_implied_joints(rows) if any(map(self._adjoins_joint, rows.poses)) else rows

    def sample(self, samples: Mapping[str, Samples], hold: Hold, terms: Terms) -> None:
        now = self._now()
        for link, target in self._take(samples, terms).items():
            own = samples[link]
            if not (terms.oriented or target.is_led):  # Its gains keep the rotation that it was last given.
                turn = np.tile(target.track.spline.at(now).position[3:], (len(own.times), 1))
                rates = (
                    None if r is None else r * np.repeat([1, 0], 3)
                    for r in (own.velocities, own.accelerations)
                )
                own = Samples(own.times, np.hstack([own.positions[:, :3], turn]), *rates)
            target.track, target.jog = target.track.sampled(own, now, hold), None
            target.sent_until = max(now, own.times[-1])
            if target.is_led:
                before = target.track.times[-2] if len(target.track.times) > 1 else -math.inf
                if len(own.times) == 1 and before <= now and own.times[0] - before > hold.gap:
                    self._leading.jump(link, own.positions[0], max(own.times[0] - now, 0.0))
                else:
                    self._leading.stream(link, own.positions)

    def jog(self, link: str, jog: Jog, terms: Terms) -> None:
        target, now = self._take([link], terms)[link], self._now()
        spline = target.track.spline
        if target.is_led and not target.jog:  # Wherever it was bound for, it sets out from where it is.
            spline = Spline.constant(now, self._sim.link_pose(link)[0], POSES)
            self._leading.restart(link)
        target.track, target.jog = Track.along(jog.after(spline, now)), jog
        target.sent_until = max(now, jog.start)

    def yield_joints(self, dofs: Indices, beside: Hold | None) -> None:
        """Ends the targets of the links that these DoFs move.

        Given the hold, a link with gains of its own keeps a target that is still being sent: hybrid tracking.
        """

        def yields(target: _Target) -> bool:
            stays = beside and not target.is_led and target.sent_until + beside.gap > self._now()
            return not stays and not set(target.chain.tolist()).isdisjoint(dofs.tolist())

        if self._targets:
            self._end(link for link, target in self._targets.items() if yields(target))

    def release(self, links: Collection[str]) -> None:
        self._end(link for link in self._targets if link in links)

    def forget(self) -> None:
        """When it is about to be replaced: nothing that still compiles is to act."""
        self._leading.forget()

    def configure(self, config: Config) -> None:
        """Changes settings. Link gains end the targets that are led, and a mode ends all targets."""
        if "mode" in config.get("controller", {}):
            self._end(self._targets)
        if any({"position", "rotation"} & keys.keys() for keys in config.get("links", {}).values()):
            self._end(link for link, target in self._targets.items() if target.is_led)
            had_gains = [link for link in self._targets if has_gains(self._sim.model, link)]
        else:
            had_gains = []
        self._sim.update(config)
        self._end(link for link in had_gains if not has_gains(self._sim.model, link))

    def _take(self, links: Collection[str], terms: Terms) -> dict[str, _Target]:
        """The targets of these links, once all have been found sound. Those that nothing moves have none."""
        self._targets.update(self._admit(links))
        targets = {link: self._targets[link] for link in links if link in self._targets}
        for target in targets.values():
            terms.claim(target.chain)
            target.oriented = terms.oriented
        led = [link for link, target in targets.items() if target.is_led]
        self._leading.take(led, terms.when_compiled, oriented=terms.oriented)
        return targets

    def _admit(self, links: Collection[str]) -> dict[str, _Target]:
        """Resting targets for those links that have none yet."""
        model = self._sim.model
        chains = {link: chain_of(model, link) for link in links if link not in self._targets}
        if not chains:
            return {}
        movable = {link: chain for link, chain in chains.items() if len(chain)}
        self._batch.leads.check(chains if not movable and len(chains) == len(links) else ())

        taken = [link for link, target in self._targets.items() if target.is_led]
        tuned = [link for link in model.settings.links if has_gains(model, link)]
        tuned_dofs = {dof for link in tuned for dof in chain_of(model, link).tolist()}
        led = [link for link, chain in movable.items() if tuned_dofs.isdisjoint(chain.tolist())]
        self._batch.leads.check(led)
        if not any(link in (*led, *taken, *tuned) or self._adjoins_joint(link) for link in links):
            raise CommandError(f"Link {next(iter(movable))!r} has no gains, and its joints serve {tuned}.")
        return {link: self._resting(link, chain, is_led=link in led) for link, chain in movable.items()}

    def _resting(self, link: str, chain: Indices, *, is_led: bool) -> _Target:
        """One that is led starts where the link is. Any other starts where the joint targets put it."""
        pose = self._sim.link_poses([link], None if is_led else self._joints.setpoint().position)[0, 0]
        return _Target(chain, Track.along(Spline.constant(self._now(), pose, POSES)), is_led)

    def _adjoins_joint(self, link: str) -> bool:
        return any(link in (joint.parent, joint.child) for joint in self._sim.model.movable_joints)

    def _with_implied_joints(self, rows: Rows) -> Rows:
        """As in `Simulator.set_link_targets`: other links keep their targets, and the joints follow."""
        model, poses = self._sim.model, self._sim.link_poses(None, rows.joint_targets)
        kept = {}
        for index, link in enumerate(model.links):
            if link.name in rows.poses:
                poses[:, index] = rows.poses[link.name]
            elif has_gains(model, link.name):
                kept[link.name] = poses[:, index]
        targets = joint_targets_from_links(model, poses, self._sim.joint_targets)
        velocities = rows.joint_velocities
        if (
            len(targets) > 1
            and model.settings.controller.infers_velocity
            and model.settings.hold != "zero_order"
        ):
            velocities = velocities + np.gradient(targets - rows.joint_targets, self._sim.time_step, axis=0)
        return Rows(targets, velocities, kept | rows.poses, rows.velocities)

    def _end(self, links: Iterable[str]) -> None:
        self._leading.release([link for link in list(links) if self._targets.pop(link).is_led])
