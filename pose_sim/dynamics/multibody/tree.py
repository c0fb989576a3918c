"""A model's constant structure, in the form that the algorithms walk."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from pose_sim.dynamics.math.rotation import Pose, perpendiculars
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.math.spatial import AXES, IDENTITY, ZERO, Mat3, Transform, Vec3
from pose_sim.model.description import ExtraJoint, Joint, Model

WORLD = -1

Kind = Literal["hinge", "slide", "ball"]


@dataclass(frozen=True)
class Body:
    """A primitive joint, and the links that are rigidly attached after it.

    A planar joint is two slides and a hinge, and a floating one three slides and a ball.
    """

    parent: int
    kind: Kind
    parent_from_joint: Transform
    axis: Vec3
    dofs: range


class FixedFrame(NamedTuple):
    body: int
    body_from_frame: Transform


class LoopClosure(NamedTuple):
    """An extra joint, with its two frames turned so that its axis is their z."""

    joint: ExtraJoint
    first: FixedFrame
    second: FixedFrame


class Variable(NamedTuple):
    """One unknown of the step: a DoF that follows no other, or the play of one that has backlash."""

    joint: Joint
    dof: int
    kind: Kind | Literal["play"]


class Tree:
    """Bodies with parents first, and the linear map from the step's variables to the DoFs."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.num_dofs = model.num_dofs
        self.joints = [joint for joint in model.movable_joints for _ in range(joint.dof_count)]
        """Each DoF's joint."""
        self.bodies: list[Body] = []
        self.frames: dict[str | None, FixedFrame] = {None: FixedFrame(WORLD, IDENTITY)}
        """Where each link is attached. None is the world."""
        self._grow()
        self.loops = [self._loop(joint) for joint in model.extra_joints]

        self.variables: list[Variable] = []
        self.coupling: list[dict[int, float]] = [{} for _ in range(self.num_dofs)]
        """For each DoF, its velocity per unit of each variable's."""
        self.offsets = [0.0] * self.num_dofs
        self.variable_of: dict[int, int] = {}
        """The variable that a DoF's drive acts on. Mimic followers have none."""
        self.play_of: dict[int, int] = {}
        """The variable of a DoF's backlash."""
        self._couple()
        self.gearing = [self._on_motor_sides(row) for row in model.gearing]
        """For each motor of the transmissions, its speed per unit of each variable's."""

    @cached_property
    def structure(self) -> Hashable:
        """Equal for two trees that compile to the same step."""
        outputs = tuple(joint.encoder.output_joint for joint in self.model.settings.joints.values())
        gearing = tuple(tuple(row.items()) for row in self.model.gearing)
        return self.model.joints, self.model.extra_joints, tuple(self.play_of), outputs, gearing

    def _offset(self, link: str | None, link_from_frame: Scalars) -> FixedFrame:
        body, body_from_link = self.frames[link]
        return FixedFrame(body, snapped(body_from_link @ Pose.unpack(link_from_frame).transform()))

    def _loop(self, joint: ExtraJoint) -> LoopClosure:
        axis = Vec3(*joint.axis)
        turn = Transform(Mat3(*perpendiculars(axis), axis).transpose(), ZERO)
        ends = (
            self._offset(joint.link1, joint.link1_from_joint),
            self._offset(joint.link2, joint.link2_from_joint),
        )
        return LoopClosure(joint, *(FixedFrame(body, snapped(frame @ turn)) for body, frame in ends))

    def _grow(self) -> None:
        children = defaultdict(list)
        for joint in reversed(self.model.joints):
            children[joint.parent].append(joint)
        pending = children[None]
        while pending:
            joint = pending.pop()
            frame = self._offset(joint.parent, joint.parent_from_joint)
            dof = self.model.dofs[joint.name].start if joint.dof_count else 0
            for kind, axis in _primitives(joint):
                dofs = range(dof, dof + (3 if kind == "ball" else 1))
                self.bodies.append(Body(frame.body, kind, frame.body_from_frame, axis, dofs))
                frame, dof = FixedFrame(len(self.bodies) - 1, IDENTITY), dofs.stop
            self.frames[joint.child] = frame
            pending += children[joint.child]

    def _couple(self) -> None:
        model = self.model
        for body in self.bodies:
            for dof in body.dofs:
                joint = self.joints[dof]
                if joint.mimic:
                    continue
                self.variable_of[dof] = self._add(Variable(joint, dof, body.kind))
                if model.settings.joints[joint.name].backlash is not None:
                    self.play_of[dof] = self._add(Variable(joint, dof, "play"))
        for dof, leader, mimic in model.followers:
            self.coupling[dof] = dict.fromkeys(self.coupling[leader], mimic.multiplier)
            self.offsets[dof] = mimic.offset

    def _on_motor_sides(self, ratios: Mapping[int, float]) -> dict[int, float]:
        """Ratios to the DoFs, as ratios to the variables. Any play lies beyond the motor."""
        found: dict[int, float] = defaultdict(float)
        for dof, ratio in ratios.items():
            for index, share in self.coupling[dof].items():
                if self.variables[index].kind != "play":
                    found[index] += ratio * share
        return dict(found)

    def _add(self, variable: Variable) -> int:
        index = len(self.variables)
        self.variables.append(variable)
        self.coupling[variable.dof][index] = 1.0
        return index

    @property
    def balls(self) -> list[slice]:
        """The DoFs that are rotation vectors."""
        return [slice(body.dofs.start, body.dofs.stop) for body in self.bodies if body.kind == "ball"]

    @cached_property
    def massive_bodies(self) -> list[int]:
        """Those that carry a link. The others are the first parts of a planar or floating joint."""
        return sorted({frame.body for frame in self.frames.values()} - {WORLD})

    def play(self, dof: int, positions: Scalars, plays: Scalars) -> Scalar:
        """How far a joint's output is ahead of its motor: its backlash, and its encoder's output joint."""
        output = self.model.settings.joints[self.joints[dof].name].encoder.output_joint
        own = dict(zip(self.play_of, plays, strict=True)).get(dof, 0.0)
        return own + (positions[self.model.dofs[output].start] if output else 0.0)

    def path(self, body: int) -> list[int]:
        """The bodies from the world's child down to this one."""
        path = []
        while body != WORLD:
            path.append(body)
            body = self.bodies[body].parent
        return path[::-1]

    def bodies_in(self, loop: LoopClosure) -> set[int]:
        """Those whose joints move one of its ends against the other."""
        return set(self.path(loop.first.body)) ^ set(self.path(loop.second.body))

    def split(self, values: Scalars, plays: Scalars) -> list[Scalar]:
        """The variables' positions or velocities, from the DoFs' and the plays'."""
        variables = [values[variable.dof] for variable in self.variables]
        for (dof, index), play in zip(self.play_of.items(), plays, strict=True):
            variables[self.variable_of[dof]] = values[dof] - play
            variables[index] = play
        return variables

    def dof_velocities(self, variables: Scalars) -> list[Scalar]:
        return [sum(variables[index] * ratio for index, ratio in row.items()) for row in self.coupling]

    def dof_positions(self, variables: Scalars) -> list[Scalar]:
        linear = self.dof_velocities(variables)
        return [value + offset for value, offset in zip(linear, self.offsets, strict=True)]

    def coupled(self, positions: Scalars) -> list[Scalar]:
        """The same DoF positions, with each mimic follower where its leader puts it."""
        return self.dof_positions(self.split(positions, [0.0] * len(self.play_of)))

    def variable_forces(self, dof_forces: Scalars) -> list[Scalar]:
        forces: list[Scalar] = [0.0] * len(self.variables)
        for row, force in zip(self.coupling, dof_forces, strict=True):
            for index, ratio in row.items():
                forces[index] = forces[index] + force * ratio
        return forces

    def on_leaders(self, dof_forces: Scalars) -> list[Scalar]:
        """The same DoF forces, with each mimic follower's moved to its leader."""
        return self.at_drives(self.variable_forces(dof_forces))

    def folded(self, values: Scalars, power: int) -> list[Scalar]:
        """A setting of each DoF, with each follower's added to its leader's by that power of their ratio."""
        totals = list(values)
        for dof, leader, mimic in self.model.followers:
            totals[leader] = totals[leader] + values[dof] * abs(mimic.multiplier) ** power
        return totals

    def at_drives(self, variables: Scalars) -> list[Scalar]:
        """A DoF array with each drive's entry of a variable array, and zero for mimic followers."""
        return [
            variables[self.variable_of[d]] if d in self.variable_of else 0.0 for d in range(self.num_dofs)
        ]


def _primitives(joint: Joint) -> list[tuple[Kind, Vec3]]:
    axis = Vec3(*joint.axis)
    match joint.type:
        case "revolute" | "continuous":
            return [("hinge", axis)]
        case "prismatic":
            return [("slide", axis)]
        case "planar":
            first, second = perpendiculars(axis)
            return [("slide", first), ("slide", second), ("hinge", axis)]
        case "spherical":
            return [("ball", axis)]
        case "floating":
            return [("slide", AXES[0]), ("slide", AXES[1]), ("slide", AXES[2]), ("ball", axis)]
        case "fixed":
            return []


def snapped(transform: Transform) -> Transform:
    """Files write a right angle with a dozen digits. Exact zeros and ones fold away when compiling."""

    def snap(vector: Vec3, tolerance: float) -> Vec3:
        return Vec3(*(float(round(x) if abs(x - round(x)) < tolerance else x) for x in vector))

    return Transform(
        Mat3(*(snap(row, 1e-11) for row in transform.rotation)), snap(transform.translation, 1e-15)
    )
