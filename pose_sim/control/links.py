"""The link targets that are in force, and the joints that they have taken over."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pose_sim.analysis.link_targets import joint_targets_from_links
from pose_sim.control.chains import chain_of, has_gains
from pose_sim.control.joint_commands import JointCommands
from pose_sim.control.setpoints.spline import POSES, Indices, Spline
from pose_sim.control.setpoints.track import Hold, Samples, Track
from pose_sim.control.takeover import TakeOver
from pose_sim.errors import CommandError
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator, batch_of

Config = Mapping[str, Any]
WhenCompiled = Callable[[Callable[[], None], Callable[[], None]], object]
"""Has its first argument compile, on any thread, and then calls its second."""


class Rows(NamedTuple):
    """Tables with a row for each step."""

    joint_targets: Array
    joint_velocities: Array
    poses: dict[str, Array]
    velocities: dict[str, Array]


@dataclass
class _Target:
    chain: Indices
    track: Track
    takeover: TakeOver | None
    """None for a link that is tracked with the configured gains."""
    engaged: bool
    """False while the step that a take-over needs is being compiled."""
    sent_until: float = 0.0
    """When the last sample came, or is due if that is later."""


class LinkTargets:
    def __init__(self, sim: Simulator, joints: JointCommands, now: Callable[[], float]) -> None:
        self._sim, self._batch, self._joints, self._now = sim, batch_of(sim), joints, now
        self._targets: dict[str, _Target] = {}

    def queued(self, before: float) -> int:
        return max((target.track.queued(before) for target in self._targets.values()), default=0)

    @property
    def steered(self) -> bool:
        """Whether any rows depend on the measured state."""
        return any(target.takeover for target in self._targets.values())

    def poses(self, time: float) -> dict[str, Array]:
        return {link: target.track.spline.at(time).position for link, target in self._targets.items()}

    def rows(self, times: Array) -> Rows:
        """Of joints and links, for all the times but the first, which is the present."""
        rows = Rows(*self._joints.rows(times[1:]), {}, {})
        for link, target in self._targets.items():
            if target.engaged:
                motion = target.track.spline.evaluate(times)
                rows.poses[link] = motion.position[1:]
                rows.velocities[link] = (
                    target.takeover.velocities(motion, times[0]) if target.takeover else motion.velocity[1:]
                )
        given = {link: poses for link, poses in rows.poses.items() if not self._targets[link].takeover}
        return self._with_implied_joints(rows, given) if any(map(self._adjoins_joint, given)) else rows

    def sample(
        self,
        samples: Mapping[str, Samples],
        hold: Hold,
        claim: Callable[[Indices], None],
        when_compiled: WhenCompiled,
    ) -> None:
        """Once every link has been found sound, calls `claim` with each one's chain."""
        new = self._admit(samples)
        self._targets.update(new)
        for link in samples.keys() & self._targets.keys():
            target = self._targets[link]
            target.track = target.track.sampled(samples[link], self._now(), hold)
            target.sent_until = max(self._now(), samples[link].times[-1])
            claim(target.chain)
        for link, target in new.items():
            if target.takeover:
                prepare = partial(
                    self._batch.compile_for,
                    self._sim.declared_model,
                    target.takeover.engaged(self._batch.modes),
                )
                when_compiled(prepare, partial(self._engage, link, target, target.takeover))

    def yield_joints(self, dofs: Indices, beside: Hold | None) -> None:
        """Ends the targets of the links that these DoFs move.

        Given the hold, a link with gains of its own keeps a target that is still being sent: hybrid tracking.
        """

        def yields(target: _Target) -> bool:
            stays = beside and not target.takeover and target.sent_until + beside.gap > self._now()
            return not stays and not set(target.chain.tolist()).isdisjoint(dofs.tolist())

        self._end(link for link, target in self._targets.items() if yields(target))

    def release(self, links: Collection[str]) -> None:
        self._end(link for link in self._targets if link in links)

    def configure(self, config: Config) -> None:
        """Changes settings. Setting link gains ends take-overs, and setting the mode ends all targets."""
        if "mode" in config.get("controller", {}):
            self._end(self._targets)
        if any({"position", "rotation"} & keys.keys() for keys in config.get("links", {}).values()):
            self._end(link for link, target in self._targets.items() if target.takeover)
            had_gains = [link for link in self._targets if has_gains(self._sim.model, link)]
        else:
            had_gains = []
        self._sim.update(config)
        self._end(link for link in had_gains if not has_gains(self._sim.model, link))

    def _admit(self, links: Collection[str]) -> dict[str, _Target]:
        """Resting targets for those links that have none yet. Links that nothing moves are passed over."""
        model = self._sim.model
        chains = {link: chain_of(model, link) for link in links if link not in self._targets}
        if not chains:
            return {}
        if model.settings.controller.mode != "implicit":
            raise CommandError("Link targets need controller.mode: implicit.")
        movable = {link: chain for link, chain in chains.items() if len(chain)}
        if not movable and len(chains) == len(links):
            raise CommandError(f"No joint moves link {next(iter(chains))!r}.")

        taken = {link: target.chain for link, target in self._targets.items() if target.takeover}
        tuned = [link for link in model.settings.links if link not in taken and has_gains(model, link)]
        tuned_dofs = {dof for link in tuned for dof in chain_of(model, link).tolist()}
        automatic = {link: chain for link, chain in movable.items() if tuned_dofs.isdisjoint(chain.tolist())}
        if not any(link in (*automatic, *taken, *tuned) or self._adjoins_joint(link) for link in links):
            raise CommandError(f"Link {next(iter(movable))!r} has no gains, and its joints serve {tuned}.")
        rivals = [*taken.values(), *automatic.values()]
        return {
            link: self._resting(link, chain, rivals if link in automatic else ())
            for link, chain in movable.items()
        }

    def _resting(self, link: str, chain: Indices, takeovers: Sequence[Indices]) -> _Target:
        """A take-over starts where the link is. Any other starts where the joint targets have put its own."""
        sim, sharing = self._sim, sum(np.isin(chain, other).any() for other in takeovers)
        pose = sim.link_poses([link], None if sharing else self._joints.setpoint().position)[0, 0]
        track = Track.along(Spline.constant(self._now(), pose, POSES))
        takeover = TakeOver(sim, link, chain, 1 / float(sharing)) if sharing else None
        return _Target(chain, track, takeover, engaged=takeover is None)

    def _adjoins_joint(self, link: str) -> bool:
        return any(link in (joint.parent, joint.child) for joint in self._sim.model.movable_joints)

    def _with_implied_joints(self, rows: Rows, given: Mapping[str, Array]) -> Rows:
        """As in `Simulator.set_link_targets`: other links keep their targets, and the joints follow."""
        model, poses = self._sim.model, self._sim.link_poses(None, rows.joint_targets)
        kept = {}
        for index, link in enumerate(model.links):
            if link.name in given:
                poses[:, index] = given[link.name]
            elif has_gains(model, link.name) or link.name in self._batch.modes.links:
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

    def _engage(self, link: str, target: _Target, takeover: TakeOver) -> None:
        if (
            self._targets.get(link) is target
        ):  # Unless a joint command came while the step was being compiled.
            self._batch.switch(takeover.engaged(self._batch.modes))
            self._joints.slacken(target.chain)
            target.engaged = True

    def _end(self, links: Iterable[str]) -> None:
        ended = {link: self._targets.pop(link) for link in list(links)}
        if freed := _engaged_dofs(ended) - _engaged_dofs(self._targets):
            dofs = np.array(sorted(freed), np.intp)
            self._joints.restore(dofs)
            self._joints.take_up(dofs)
        if not ended.keys().isdisjoint((modes := self._batch.modes).links):
            self._batch.switch(
                replace(modes, links={k: gains for k, gains in modes.links.items() if k not in ended})
            )


def _engaged_dofs(targets: Mapping[str, _Target]) -> set[int]:
    return {dof for target in targets.values() if target.engaged for dof in target.chain.tolist()}
