"""The link slices: Cartesian impedance, as springs and dampers between links and their targets.

Over one step a spring of stiffness k resists a change of velocity as a mass h² k would. So the
slices' Gauss-Newton matrix is the mass matrix of a tree made of those masses, and has its sparsity.
"""

from collections import defaultdict
from typing import NamedTuple

from pose_sim.dynamics import fields
from pose_sim.dynamics.features import Features
from pose_sim.dynamics.forces.springs import RotationError, Spring
from pose_sim.dynamics.math import rotation
from pose_sim.dynamics.math.linear import Symmetric
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.math.spatial import (
    EYE,
    IDENTITY,
    MASSLESS,
    ZERO,
    Inertia,
    Mat3,
    Spatial,
    Vec3,
    point_mass,
)
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.rigid_body import Placement, Placements, crba, dof_forces
from pose_sim.dynamics.multibody.tree import WORLD
from pose_sim.dynamics.setpoints import Setpoints
from pose_sim.dynamics.world import World


class Impedance(NamedTuple):
    """The slices at the end of a step, as functions of the variables' velocities."""

    energy: Scalar
    impulses: Scalars
    """Minus the energy's gradient."""
    matrix: Symmetric
    """A positive estimate of its Hessian."""
    magnitude: Scalar
    """The energy's rounding error, in units of the scalars' precision."""

    @property
    def variables(self) -> list[int]:
        """Those that the slices act on."""
        return [index for index, row in enumerate(self.matrix.rows) if index in row]


class LinkSlices:
    """The link slices during one step."""

    def __init__(self, world: World, features: Features, start: Kinematics, setpoints: Setpoints) -> None:
        self._tree = tree = start.tree
        (self._h,) = world[fields.TIME_STEP]
        self._positions: list[tuple[str, Spring, Vec3, Vec3]] = []
        self._rotations: list[tuple[str, Spring, RotationError]] = []
        for link, (target, velocity) in setpoints.links.items():
            pose = rotation.Pose.of(start.world_from_link(link))
            if link in features.position_slices:
                old_error = pose.position - (target.position - velocity.linear * self._h)
                self._positions.append(
                    (link, Spring(*world[fields.POSITION_GAINS.of(link)]), target.position, old_error)
                )
            if link in features.rotation_slices:
                turning = RotationError(pose.rotation, target.rotation, velocity.angular, self._h)
                self._rotations.append((link, Spring(*world[fields.ROTATION_GAINS.of(link)]), turning))
        self._bodies = sorted(
            {body for link in setpoints.links for body in tree.path(tree.frames[link].body)}
        )

    def impedance(self, end: Kinematics, velocities: Scalars) -> Impedance:
        """`velocities` are the DoFs', and lead from the start of the step to `end`."""
        tree, h = self._tree, self._h
        energy: Scalar = 0.0
        magnitude: Scalar = 0.0
        forces: dict[int, Spatial] = defaultdict(Spatial)
        masses: dict[int, Inertia] = defaultdict(lambda: MASSLESS)
        tensions: dict[int, list[tuple[Vec3, Vec3]]] = defaultdict(list)

        for link, spring, target, old_error in self._positions:
            body, point = tree.frames[link].body, end.world_from_link(link).translation
            stretch = spring.over_step(point - target, old_error, h)
            energy += stretch.energy
            magnitude += stretch.energy + stretch.force.norm() * (1 + point.norm())
            forces[body] = forces[body].plus(Spatial(stretch.force).acting_at(point))
            masses[body] += point_mass(h * h * stretch.stiffness, point)
            tensions[body].append((point, stretch.force))

        for link, spring, turning in self._rotations:
            body = tree.frames[link].body
            error = turning.at(rotation.quaternion(end.world_from_link(link).rotation))
            stretch, jacobian = spring.over_step(error, turning.old, h), rotation.log_jacobian(error)
            energy += stretch.energy
            magnitude += stretch.energy + stretch.force.norm()
            forces[body] = forces[body].plus(Spatial(angular=jacobian.transpose().apply(stretch.force)))
            masses[body] += _rotational(jacobian.transpose() @ jacobian * (h * h * stretch.stiffness))

        for body in reversed(self._bodies):
            if tensions[body]:
                origin, total = end.base_from_body(body).translation, ZERO
                for point, force in tensions[body]:
                    masses[body] += _rotational(_taut(point - origin, force) * (h * h))
                    total += force
                tensions[tree.bodies[body].parent].append((origin, total))

        placements = self._in_world(end, velocities)
        forces.pop(WORLD, None)
        impulses = [h * force for force in tree.variable_forces(dof_forces(tree, placements, forces))]
        matrix = crba(tree, placements, masses).substituted(tree.coupling, len(tree.variables))
        return Impedance(energy, impulses, matrix, magnitude)

    def _in_world(self, end: Kinematics, velocities: Scalars) -> Placements:
        """The tree with every body's frame taken to be the world's, which needs no transforms."""
        placements = {}
        for index in self._bodies:
            body, axes = self._tree.bodies[index], end.axes(index)
            if body.kind == "ball":  # The end of a turn does not move quite as its velocity changes.
                turn = rotation.exp_jacobian(Vec3(*(velocities[dof] for dof in body.dofs)) * self._h)
                linear, angular = (Mat3(*parts).transpose() @ turn for parts in zip(*axes, strict=True))
                axes = list(map(Spatial, linear.transpose(), angular.transpose()))
            placements[index] = Placement(IDENTITY, axes)
        return placements


def _rotational(matrix: Mat3) -> Inertia:
    return Inertia(0.0, ZERO, Mat3.symmetric(*matrix.upper()))


def _taut(arm: Vec3, force: Vec3) -> Mat3:
    """How a force on the end of an arm resists turning it: the geometric stiffness, made positive.

    It is exact for an arm pulled straight, which is where a target out of reach leaves a robot.
    Without it, the iteration diverges there from about 1e4 N/m.
    """
    outer = Mat3.outer(arm * 0.5, force)
    return EYE * (0.5 * (arm.norm() * force.norm() + arm.dot(force))) - outer - outer.transpose()
