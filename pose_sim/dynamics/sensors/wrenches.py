"""What a force-torque sensor in each joint reads, fixed joints and extra joints too."""

from collections.abc import Mapping

from pose_sim.dynamics.math.scalar import Scalars
from pose_sim.dynamics.math.spatial import Inertia, Spatial
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.rigid_body import BodyMotion
from pose_sim.dynamics.world import rows


def joint_wrenches(
    kinematics: Kinematics,
    motions: Mapping[int, BodyMotion],
    inertias: Scalars,
    pushes: Scalars,
    loops: Scalars,
) -> list[Spatial]:
    """The child's side on the parent's, in the child link's frame: for each link, then each extra joint.

    That is all that acts on the links beyond the joint from outside, less what their motion takes.
    An extra joint's child is its second link. `inertias` are the links', in their bodies' frames.
    """
    tree, model = kinematics.tree, kinematics.tree.model
    loads: dict[str | None, Spatial] = {None: Spatial()}  # About the world's origin, in its axes.
    for link, inertia, push in zip(model.links, rows(inertias, 10), rows(pushes, 6), strict=True):
        body, origin = tree.frames[link.name].body, kinematics.world_from_link(link.name).translation
        taken = kinematics.base_from_body(body).force(motions[body].force(Inertia.unpack(inertia)))
        loads[link.name] = Spatial.unpack(push).acting_at(origin).plus(taken.scaled(-1.0))

    on_first = []
    for loop, wrench in zip(tree.loops, rows(loops, 6), strict=True):
        first, second = map(kinematics.base_from_frame, (loop.first, loop.second))
        on_second = Spatial.unpack(wrench).rotated(first.rotation).acting_at(second.translation)
        on_first.append((loop.joint.link2, on_second.scaled(-1.0)))
        loads[loop.joint.link2] = loads[loop.joint.link2].plus(on_second)
        loads[loop.joint.link1] = loads[loop.joint.link1].plus(on_second.scaled(-1.0))

    for child in reversed(tree.frames):  # Children come after their parents.
        if child is not None:
            parent = model.inbound_joint[child].parent
            loads[parent] = loads[parent].plus(loads[child])
    wrenches = [*((link.name, loads[link.name]) for link in model.links), *on_first]
    return [kinematics.world_from_link(link).inverse().force(wrench) for link, wrench in wrenches]
