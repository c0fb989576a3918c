"""The link targets that are in force, and the joints that they have taken over."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from pose_sim.control.chains import chain_of, has_gains
from pose_sim.control.drives import Drives
from pose_sim.control.overrides import Config, Overrides, Part, as_config
from pose_sim.control.spline import POSES, Indices, Spline
from pose_sim.control.takeover import TakeOver
from pose_sim.control.track import Hold, Samples, Track
from pose_sim.errors import CommandError
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator

WhenCompiled = Callable[[Config, Callable[[], None]], object]
"""Calls its second argument once the first can be applied with no wait for the compiler."""


@dataclass
class _Target:
    chain: Indices
    track: Track
    takeover: TakeOver | None
    """None for a link that is tracked with the configured gains."""
    engaged: bool
    """False while the step that a take-over needs is being compiled."""


class LinkTargets:
    def __init__(
        self, sim: Simulator, drives: Drives, overrides: Overrides, now: Callable[[], float]
    ) -> None:
        self._sim, self._drives, self._overrides, self._now = sim, drives, overrides, now
        self._targets: dict[str, _Target] = {}

    def queued(self, before: float) -> int:
        return max((target.track.queued(before) for target in self._targets.values()), default=0)

    @property
    def steered(self) -> bool:
        """Whether any rows depend on the measured state."""
        return any(target.takeover for target in self._targets.values())

    def poses(self) -> dict[str, Array]:
        return {link: target.track.spline.at(self._now()).position for link, target in self._targets.items()}

    def rows(self, times: Array) -> tuple[dict[str, Array], dict[str, Array]]:
        """Poses and velocities for all the times but the first, which is the present."""
        poses, velocities = {}, {}
        for link, target in self._targets.items():
            if target.engaged:
                rows = target.track.spline.evaluate(times)
                poses[link] = rows.position[1:]
                velocities[link] = (
                    target.takeover.velocities(rows, times[0]) if target.takeover else rows.velocity[1:]
                )
        return poses, velocities

    def sample(
        self,
        samples: Mapping[str, Samples],
        hold: Hold,
        claim: Callable[[Indices], None],
        when_compiled: WhenCompiled,
    ) -> None:
        """Once every link has been found sound, calls `claim` with each one's chain."""
        new = {link: self._resting(link) for link in samples if link not in self._targets}
        self._targets.update(new)
        for link, rows in samples.items():
            target = self._targets[link]
            target.track = target.track.sampled(rows, self._now(), hold)
            claim(target.chain)
        for link, target in new.items():
            if target.takeover:
                settings = self._drives.parts(
                    {dof: target.takeover.joint_settings(dof) for dof in target.chain.tolist()}
                )
                settings["links", link] = target.takeover.link_settings
                when_compiled(as_config(settings), partial(self._engage, link, target, settings))

    def yield_joints(self, dofs: Indices, beside: Hold | None) -> None:
        """Ends the targets of the links that these DoFs move.

        Given the hold, a link with gains of its own keeps a target that is still being sent: hybrid tracking.
        """

        def yields(target: _Target) -> bool:
            stays = beside and not target.takeover and target.track.times[-1] + beside.gap > self._now()
            return not stays and not set(target.chain.tolist()).isdisjoint(dofs.tolist())

        self._end(link for link, target in self._targets.items() if yields(target))

    def configure(self, config: Config) -> None:
        """Changes settings. Take-overs end if the user sets link gains, and all targets with a change of mode."""
        if "mode" in config.get("controller", {}):
            self._end(self._targets)
        if any({"position", "rotation"} & keys.keys() for keys in config.get("links", {}).values()):
            self._end(link for link, target in self._targets.items() if target.takeover)
            had_gains = [link for link in self._targets if has_gains(self._sim.model, link)]
        else:
            had_gains = []
        self._overrides.configure(config)
        self._end(link for link in had_gains if not has_gains(self._sim.model, link))

    def _resting(self, link: str) -> _Target:
        """A target where the link is, or with configured gains, where the joint targets have put its own."""
        sim, chain = self._sim, chain_of(self._sim.model, link)
        if not len(chain):
            raise CommandError(f"No joint moves link {link!r}.")
        if sim.model.settings.controller.mode != "implicit":
            raise CommandError("Link targets need controller.mode: implicit.")
        automatic = not has_gains(sim.model, link)
        pose = sim.link_poses([link], None if automatic else sim.joint_targets[0])[0, 0]
        track = Track.along(Spline.constant(self._now(), pose, POSES))
        return _Target(chain, track, TakeOver(sim, link, chain) if automatic else None, engaged=not automatic)

    def _engage(self, link: str, target: _Target, settings: Mapping[Part, Config]) -> None:
        if (
            self._targets.get(link) is target
        ):  # Unless a joint command came while the step was being compiled.
            self._overrides.set(settings)
            self._drives.slacken(target.chain)
            target.engaged = True

    def _end(self, links: Iterable[str]) -> None:
        ended = {link: self._targets.pop(link) for link in list(links)}
        if freed := _engaged_dofs(ended) - _engaged_dofs(self._targets):
            dofs = np.array(sorted(freed), np.intp)
            self._drives.restore(dofs)
            self._drives.take_up(dofs)
        if ended:
            self._overrides.set({("links", link): {} for link in ended})


def _engaged_dofs(targets: Mapping[str, _Target]) -> set[int]:
    return {dof for target in targets.values() if target.engaged for dof in target.chain.tolist()}
