"""The link targets that are in force."""

import logging
from dataclasses import dataclass

import numpy as np

from pose_sim.control.spline import POSES, Indices, Spline
from pose_sim.control.takeover import TakeOver
from pose_sim.control.track import Track
from pose_sim.errors import CommandError, suggestion
from pose_sim.model.description import Model
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator

logger = logging.getLogger(__name__)

_TIP_WORDS = ("tcp", "tool", "ee_link", "tip", "flange", "hand")  # The likelier first.


def has_gains(model: Model, link: str) -> bool:
    settings = model.settings.links[link]
    return any(
        np.any(part.stiffness) or np.any(part.damping) for part in (settings.position, settings.rotation)
    )


def chain_of(model: Model, link: str) -> Indices:
    """The DoFs that move a link. A mimic follower stands for its leader."""
    if link not in model.inbound_joint:
        raise CommandError(f"No link {link!r}. {suggestion(link, model.inbound_joint)}")
    dofs: set[int] = set()
    ancestor: str | None = link
    while ancestor is not None:
        joint = model.inbound_joint[ancestor]
        if joint.dof_count:
            part = model.dofs[joint.mimic.leader if joint.mimic else joint.name]
            dofs.update(range(part.start, part.stop))
        ancestor = joint.parent
    return np.array(sorted(dofs), np.intp)


def find_tip_link(model: Model) -> str:
    """The one link with gains. Failing that, the end of the robot's longest chain, short of any fingers."""
    links = [link.name for link in model.links]
    tracked = [link for link in links if has_gains(model, link)]
    if len(tracked) == 1:
        return tracked[0]
    bodies = tuple(f"{body}/" for body in model.body_urdfs)
    fingers = {model.dofs[joint.mimic.leader].start for joint in model.movable_joints if joint.mimic}

    def merit(link: str) -> tuple[object, ...]:
        chain = chain_of(model, link)
        named = [word in link.lower() for word in _TIP_WORDS]
        is_finger = "finger" in link.lower() or not fingers.isdisjoint(chain.tolist())
        return (
            not link.startswith(bodies),
            bool(len(chain)),
            not is_finger,
            len(chain),
            named,
            links.index(link),
        )

    guess = max(tracked or links, key=merit)
    logger.info("Guessed that the tip link is %r. The parameter tip_link chooses another.", guess)
    return guess


@dataclass
class LinkTarget:
    chain: Indices
    track: Track
    takeover: TakeOver | None
    """None for a link that is tracked with the configured gains."""
    engaged: bool
    """False while the step that a take-over needs is being compiled."""

    @classmethod
    def resting(cls, sim: Simulator, link: str, now: float, *, automatic: bool) -> "LinkTarget":
        """A target where the link is, or with configured gains, where the joint targets have put its own."""
        chain = chain_of(sim.model, link)
        if not len(chain):
            raise CommandError(f"No joint moves link {link!r}.")
        if sim.model.settings.controller.mode != "implicit":
            raise CommandError("Link targets need controller.mode: implicit.")
        pose = sim.link_poses([link], None if automatic else sim.joint_targets[0])[0, 0]
        track = Track.along(Spline.constant(now, pose, POSES))
        return cls(chain, track, TakeOver(sim, link, chain) if automatic else None, engaged=not automatic)

    def is_live(self, now: float, gap: float) -> bool:
        """Whether samples lie ahead, or are still streaming in."""
        return bool(self.track.times[-1] + gap > now)

    def rows(self, times: Array) -> tuple[Array, Array]:
        """Poses and velocities for all the times but the first, which is the present."""
        target = self.track.spline.evaluate(times)
        velocities = self.takeover.velocities(target, times[0]) if self.takeover else target.velocity[1:]
        return target.position[1:], velocities
