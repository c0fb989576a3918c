"""The routine that answers questions about the model at a pose, from the algorithms of the step."""

from enum import IntEnum
from functools import partial

from pose_sim.dynamics.fields import (
    ACCELERATIONS,
    ARMATURE,
    GRAVITY,
    INERTIA,
    MOTOR_ARMATURE,
    POSITIONS,
    VELOCITIES,
)
from pose_sim.dynamics.math.linear import Symmetric
from pose_sim.dynamics.math.rotation import Pose
from pose_sim.dynamics.math.scalar import Scalar, Scalars, moved, where, where_each
from pose_sim.dynamics.math.spatial import ZERO, Vec3
from pose_sim.dynamics.multibody.inertia import geared, is_deep
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.rigid_body import Placements, body_inertias, crba, local_placements, rnea
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.world import Field, Role, Table, World


class Question(IntEnum):
    LINK_POSES = 0
    JACOBIAN = 1
    MASS_MATRIX = 2
    INVERSE_DYNAMICS = 3


QUESTION = Field(
    "question", Role.INPUT, "a Question, and for a Jacobian a body and a point on it", "world", 5
)
UNSOUND = Field("unsound", Role.OUTPUT, "flag", "world")
LINK_POSES = Field("link_poses", Role.OUTPUT, "pose", "link", 7)
JACOBIAN = Field("jacobian", Role.OUTPUT, "m/rad, 1", "dof", 6)
INVERSE_DYNAMICS = Field("inverse_dynamics", Role.OUTPUT, "N·m", "dof")

FIELDS = (
    *(QUESTION, POSITIONS, VELOCITIES, ACCELERATIONS, GRAVITY, INERTIA, ARMATURE, MOTOR_ARMATURE),
    *(UNSOUND, LINK_POSES, JACOBIAN, INVERSE_DYNAMICS),
)

_MOST_UNROLLED = 48  # DoFs.


def answer(world: World, tree: Tree, mass_matrix: Table[Scalars]) -> None:
    """Each link's pose has qw >= 0. A Jacobian is row by row. Only the inputs that are used are checked."""
    question, *_ = world[QUESTION]
    for number, work in (
        (Question.LINK_POSES, _link_poses),
        (Question.JACOBIAN, _jacobian),
        (Question.MASS_MATRIX, partial(_mass_matrix, matrix=mass_matrix)),
        (Question.INVERSE_DYNAMICS, _inverse_dynamics),
    ):
        world.branch(
            question == float(number), partial(work, world, Kinematics(tree, world[POSITIONS])), None
        )
    rates = where(
        question == float(Question.INVERSE_DYNAMICS), _size([*world[VELOCITIES], *world[ACCELERATIONS]]), 0.0
    )
    world[UNSOUND] = [where(_size(world[POSITIONS]) + rates < 1e300, 0.0, 1.0)]


def place_links(world: World, tree: Tree) -> None:
    """A routine of its own, for the positions that a rollout has recorded."""
    _link_poses(world, Kinematics(tree, world[POSITIONS]))


def _size(values: Scalars) -> Scalar:
    return sum(map(abs, values), 0.0)


def _link_poses(world: World, kinematics: Kinematics) -> None:
    poses = (Pose.of(kinematics.world_from_link(link.name)) for link in kinematics.tree.model.links)
    world.report(LINK_POSES, [value for pose in poses for value in pose.upright().pack()])


def _jacobian(world: World, kinematics: Kinematics) -> None:
    """Linear, then angular, in the world. A leader's column includes its followers'."""
    tree, (_, chosen, *offset) = kinematics.tree, world[QUESTION]
    point: Scalars = offset
    for index in tree.massive_bodies:
        point = where_each(
            chosen == index, list(kinematics.base_from_body(index).point(Vec3(*offset))), point
        )
    last = {ancestor: body for body in range(len(tree.bodies)) for ancestor in tree.path(body)}
    rows: list[list[Scalar]] = [[0.0] * tree.num_dofs for _ in range(6)]
    for index, body in enumerate(tree.bodies):
        carries = (chosen >= index) & (chosen <= last[index])  # A body's descendants come right after it.
        for dof, axis in zip(body.dofs, kinematics.axes(index), strict=True):
            for row, rate in zip(rows, (*axis.velocity_at(Vec3(*point)), *axis.angular), strict=True):
                row[dof] = where(carries, rate, 0.0)
    world.report(JACOBIAN, [value for row in rows for value in tree.on_leaders(row)])


def _mass_matrix(world: World, kinematics: Kinematics, matrix: Table[Scalars]) -> None:
    """Of the DoFs, with their armatures."""
    tree, placements, dofs = kinematics.tree, local_placements(kinematics), range(kinematics.tree.num_dofs)
    if is_deep(tree) or len(dofs) > _MOST_UNROLLED:  # Unrolled, the code would grow with the square of these.

        def add_row(_: None, index: Scalar) -> None:
            unit = [where(index == dof, 1.0, 0.0) for dof in dofs]
            world.set_row(matrix, index, _efforts(world, tree, placements, ZERO, None, unit))

        world.fold(len(dofs), add_row, None)
        return
    entries = crba(tree, placements, body_inertias(tree, world[INERTIA]))
    for dof, armature in enumerate(world[ARMATURE]):
        entries.add(dof, dof, armature)
    entries += _of_motors(world, tree)
    for row in dofs:
        world.set_row(matrix, row, [entries[row, column] for column in dofs])


def _inverse_dynamics(world: World, kinematics: Kinematics) -> None:
    tree, motion = kinematics.tree, (Vec3(*world[GRAVITY]), world[VELOCITIES], world[ACCELERATIONS])
    world.report(
        INVERSE_DYNAMICS, tree.on_leaders(_efforts(world, tree, local_placements(kinematics), *motion))
    )


def _efforts(
    world: World,
    tree: Tree,
    placements: Placements,
    gravity: Vec3,
    velocities: Scalars | None,
    accelerations: Scalars,
) -> list[Scalar]:
    forces = rnea(tree, placements, body_inertias(tree, world[INERTIA]), gravity, velocities, accelerations)
    forces = [f + rotor * a for f, rotor, a in zip(forces, world[ARMATURE], accelerations, strict=True)]
    return moved(forces, _of_motors(world, tree).apply(accelerations))


def _of_motors(world: World, tree: Tree) -> Symmetric:
    return geared(world[MOTOR_ARMATURE], tree.model.gearing, tree.num_dofs)
