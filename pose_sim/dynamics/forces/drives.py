"""Joint drives: a spring and a damper towards the target, with the laws and limits around them."""

from collections.abc import Sequence

from pose_sim.dynamics import fields
from pose_sim.dynamics.features import Features
from pose_sim.dynamics.forces.law import JointEnd, JointStep
from pose_sim.dynamics.forces.laws import LAWS
from pose_sim.dynamics.forces.limits import Limits, is_plain
from pose_sim.dynamics.forces.springs import RotationError, Spring
from pose_sim.dynamics.integration.active_set import ActiveSet, JointForces, Line
from pose_sim.dynamics.math import rotation
from pose_sim.dynamics.math.scalar import Scalar, Scalars, clamp, where, where_each
from pose_sim.dynamics.math.spatial import Vec3
from pose_sim.dynamics.multibody.kinematics import advance
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.setpoints import Setpoints
from pose_sim.dynamics.world import Field, World


class Drives:
    """effort = stiffness (target - q') + damping (target velocity - v') + assist, within the effort limit.

    A sampled loop takes the encoders' readings for q' and v', and holds its effort between samples.
    """

    def __init__(
        self, world: World, tree: Tree, features: Features, setpoints: Setpoints, assist: Scalars
    ) -> None:
        """`assist` is each DoF's feedforward and gravity effort."""
        self._world, self._tree, self._features = world, tree, features
        self._setpoints, self._assist = setpoints, assist
        self._laws = [law(world) for law in LAWS if law in features.laws]
        (self._h,) = world[fields.TIME_STEP]
        self._start = tree.split(world[fields.VELOCITIES], world[fields.PLAY_VELOCITY])
        self._interval = self._h
        self._held = self._sample() if features.explicit else None
        self.limits = Limits(world, tree, features)

    @property
    def linear(self) -> bool:
        """Whether the forces are exact whatever velocity they were made around."""
        features = self._features
        return features.explicit or not (features.saturation or self._driven_balls())

    def forces(self, trial: Scalars) -> list[JointForces]:
        """Each variable's, in terms of the change from these velocities."""
        h, found = self._h, []
        lines = self._implicit(trial) if self._held is None else [Line(h * effort) for effort in self._held]
        for index, (variable, speeds) in enumerate(
            zip(self._tree.variables, self.limits.speeds, strict=True)
        ):
            forces = JointForces(Line(0.0) if variable.kind == "play" else lines[variable.dof])
            if speeds is not None:
                forces.stops = (speeds[0] - trial[index], speeds[1] - trial[index])
            if speeds is not None and variable.kind != "play":
                forces.effort_limit = h * self._world[fields.EFFORT_LIMIT][variable.dof]
                forces.rest = clamp(0.0, *speeds) - trial[index]
                for law in self._laws:
                    law.apply(self._joint_step(variable.dof, trial), forces)
            found.append(forces)
        return found

    def efforts(self, forces: Sequence[JointForces], changes: Scalars) -> list[Scalar]:
        """Each variable's drive effort. One that is at its limit equals it exactly."""
        efforts, (rate,) = [], self._world[fields.STEP_RATE]
        for variable, own, change in zip(self._tree.variables, forces, changes, strict=True):
            effort, limit = own.demand(change) * rate, self._world[fields.EFFORT_LIMIT][variable.dof]
            efforts.append(effort if own.effort_limit is None else clamp(effort, -limit, limit))
        return efforts

    def effort_limits(self, variables: Sequence[int]) -> dict[int, Scalar]:
        """Of those among them that have one."""
        own = {index: self._tree.variables[index] for index in variables if self.limits.speeds[index]}
        limits = self._world[fields.EFFORT_LIMIT]
        return {index: limits[variable.dof] for index, variable in own.items() if variable.kind != "play"}

    def advance(self, velocities: Scalars, active: Sequence[ActiveSet]) -> dict[Field, Scalars]:
        """The laws' state, after a step that ended so."""
        driven = [(dof, index) for dof, index in self._tree.variable_of.items() if self.limits.speeds[index]]
        ends = [
            JointEnd(self._joint_step(dof, velocities), active[index]) for dof, index in driven if self._laws
        ]
        return {field: values for law in self._laws for field, values in law.advance(ends).items()}

    def _joint_step(self, dof: int, trial: Scalars) -> JointStep:
        index = self._tree.variable_of[dof]
        errors = self._errors(dof, trial[index])
        return JointStep(dof, self._h, self._start[index], trial[index], *errors, self._interval)

    def _errors(self, dof: int, trial: Scalar) -> tuple[Line, Line]:
        """Of the position, unless that is part of a rotation, and of the velocity."""
        world, tree, h = self._world, self._tree, self._h
        target, target_velocity = self._setpoints.positions[dof], self._setpoints.velocities[dof]
        if self._features.explicit:
            positions, velocities = self._readings()
            error, velocity_error = Line(target - positions[dof]), Line(target_velocity - velocities[dof])
        else:
            positions, plays = world[fields.POSITIONS], world[fields.PLAY]
            feedback = positions[dof] - dict(zip(tree.play_of, plays, strict=True)).get(dof, 0.0)
            if self._features.encoders:  # The play as it is now, which keeps the matrix symmetric.
                feedback += world[fields.OUTPUT_SIDE][dof] * tree.play(dof, positions, plays)
            error, velocity_error = Line(target - feedback - h * trial, h), Line(target_velocity - trial, 1.0)
        return Line(0.0) if tree.variables[tree.variable_of[dof]].kind == "ball" else error, velocity_error

    def _readings(self) -> tuple[Scalars, Scalars]:
        if self._features.encoders:
            return self._world[fields.ENCODER_POSITIONS], self._world[fields.ENCODER_VELOCITIES]
        return self._world[fields.POSITIONS], self._world[fields.VELOCITIES]

    def _spring(self, dof: int) -> Spring:
        world = self._world
        saturation = world[fields.SATURATION][dof] if self._features.saturation else -1.0
        return Spring(world[fields.STIFFNESS][dof], world[fields.DAMPING][dof], saturation)

    def _driven_dofs(self) -> list[int]:
        simple = (each for each in self._tree.variables if each.kind in ("hinge", "slide"))
        return [variable.dof for variable in simple if not is_plain(variable, self._features)]

    def _driven_balls(self) -> list[slice]:
        return self._tree.balls if self._features.large_joint_drives else []

    def _pd(self, dof: int, trial: Scalar) -> Line:
        """As an effort."""
        (error, velocity_error), spring = self._errors(dof, trial), self._spring(dof)
        return Line(0.0).plus(error, spring.gain(abs(error.offset))).plus(velocity_error, spring.damping)

    def _implicit(self, trial: Scalars) -> list[Line]:
        """Each DoF's drive by implicit Euler, as an impulse."""
        world, tree, h = self._world, self._tree, self._h
        targets, target_velocities, _ = self._setpoints
        lines = [Line(h * effort) for effort in self._assist]
        for dof in self._driven_dofs():
            effort = self._pd(dof, trial[tree.variable_of[dof]])
            lines[dof] = Line(h * (effort.offset + self._assist[dof]), h * effort.slope)

        starts = world[fields.POSITIONS]
        for dofs in self._driven_balls():
            ends = advance(tree, starts, tree.dof_velocities(trial), h)
            start, end, target = (rotation.exp(Vec3(*q[dofs])) for q in (starts, ends, targets))
            turning = RotationError(start, target, Vec3(*target_velocities[dofs]), h)
            error = turning.at(end)
            _, force, stiffness = self._spring(dofs.start).over_step(error, turning.old, h)
            torque = rotation.log_jacobian(error).transpose().apply(force) + Vec3(*self._assist[dofs])
            # A line has one slope. This one bounds the true stiffness in every direction up to pi.
            slope = h * h * stiffness * (1 + 0.15 * error.dot(error))
            lines[dofs] = [Line(h * component, slope) for component in torque]
        return lines

    def _sample(self) -> list[Scalar]:
        """Each DoF's effort from a sampled loop, which reads the encoders when due and else holds."""
        world, efforts = self._world, list(self._assist)
        for dof in self._driven_dofs():
            efforts[dof] += self._pd(dof, 0.0).offset
        for dofs in self._driven_balls():
            target, measured = (
                rotation.exp(Vec3(*q[dofs])) for q in (self._setpoints.positions, self._readings()[0])
            )
            error, spring = rotation.log(target.times(measured.inverse())), self._spring(dofs.start)
            for dof, component in enumerate(error, dofs.start):
                efforts[dof] += spring.gain(error.norm()) * component + self._pd(dof, 0.0).offset

        (wait,), (period,) = world[fields.STEPS_TO_SAMPLE], world[fields.SAMPLE_STEPS]
        due = wait < 1e-3  # The sum of fractional periods may miss a whole step by rounding.
        self._interval = where(due, self._h * period, 0.0)
        world[fields.STEPS_TO_SAMPLE] = [where(due, wait + period, wait) - 1]
        world[fields.HELD_EFFORT] = held = where_each(due, efforts, world[fields.HELD_EFFORT])
        return held
