"""Which joints move a link, and which link is the tip."""

import logging

import numpy as np

from pose_sim.analysis.link_targets import has_gains
from pose_sim.control.setpoints.spline import Indices
from pose_sim.errors import CommandError, suggestion
from pose_sim.model.description import Model

logger = logging.getLogger(__name__)

_TIP_WORDS = ("tcp", "tool", "ee_link", "tip", "flange", "hand")  # The likelier first.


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
