"""Wrenches on links from outside."""

from collections import defaultdict

from pose_sim.dynamics.math.scalar import Scalars
from pose_sim.dynamics.math.spatial import Spatial
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.tree import WORLD
from pose_sim.dynamics.world import rows


def pushes_on_bodies(kinematics: Kinematics, pushes: Scalars) -> dict[int, Spatial]:
    """Each body's total in its own frame, from each link's in the world's axes at the link's origin."""
    tree = kinematics.tree
    totals: dict[int, Spatial] = defaultdict(Spatial)
    for link, push in zip(tree.model.links, rows(pushes, 6), strict=True):
        body, body_from_link = tree.frames[link.name]
        if body != WORLD:
            local = Spatial.unpack(push).rotated(kinematics.base_from_body(body).rotation.transpose())
            totals[body] = totals[body].plus(local.acting_at(body_from_link.translation))
    return totals
