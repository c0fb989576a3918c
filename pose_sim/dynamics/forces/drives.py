"""Joint drives: the joint slice, feedforward and gravity compensation, with their limits and friction."""

from pose_sim.dynamics.forces.joint_laws import JointLaw, Line
from pose_sim.dynamics.forces.springs import RotationError, Spring
from pose_sim.dynamics.math import rotation
from pose_sim.dynamics.math.scalar import Scalar, Scalars, clamp, maximum, minimum, where, where_each
from pose_sim.dynamics.math.spatial import Vec3
from pose_sim.dynamics.multibody.kinematics import advance
from pose_sim.dynamics.multibody.tree import Tree, Variable
from pose_sim.dynamics.setpoints import Setpoints
from pose_sim.dynamics.world import Features, World

RECOVERY = 0.2
"""The share of its distance beyond a limit that a joint gives back in each step."""


class Drives:
    """The drives during one step."""

    def __init__(
        self, world: World, tree: Tree, features: Features, setpoints: Setpoints, assist: Scalars
    ) -> None:
        """`assist` is each DoF's feedforward and gravity compensation."""
        self._world, self._tree, self._features = world, tree, features
        self._setpoints, self._assist = setpoints, assist
        (self._h,) = world["time_step"]
        self._positions = tree.split(world["positions"], world["play"])
        self._held = self._sample() if features.explicit else None
        self.ranges = list(map(self._position_range, tree.variables))
        """Where each variable may be, or None."""
        self.speeds = list(map(self._velocity_range, tree.variables, self._positions, self.ranges))
        """The velocities that each variable may have at the end of the step, or None."""

    @property
    def linear(self) -> bool:
        """Whether the laws are exact whatever velocity they were made around."""
        features = self._features
        return features.explicit or not (
            features.saturation or (features.large_joint_drives and self._tree.balls)
        )

    def laws(self, velocities: Scalars) -> list[JointLaw]:
        """Each variable's law, in terms of the change from these velocities."""
        world, h = self._world, self._h
        lines = (
            self._implicit(velocities) if self._held is None else [Line(h * effort) for effort in self._held]
        )
        laws = []
        for variable, velocity, speeds in zip(self._tree.variables, velocities, self.speeds, strict=True):
            dof, drives = variable.dof, variable.kind != "play"
            law = JointLaw(lines[dof] if drives else Line(0.0))
            if speeds is not None:
                law.stops = (speeds[0] - velocity, speeds[1] - velocity)
            if speeds is not None and drives:
                law.effort_limit = h * world["effort_limit"][dof]
                if self._features.friction:
                    law.friction, law.rest = h * world["friction"][dof], clamp(0.0, *speeds) - velocity
                if self._features.motors:
                    slope = h * world["motor_damping"][dof]
                    law.stall_effort, law.back_emf = (
                        h * world["stall_effort"][dof],
                        Line(-slope * velocity, slope),
                    )
            laws.append(law)
        return laws

    def efforts(self, laws: list[JointLaw], changes: Scalars) -> list[Scalar]:
        """Each variable's drive effort. One that is at its limit equals it exactly."""
        efforts = []
        for variable, law, change in zip(self._tree.variables, laws, changes, strict=True):
            effort, limit = (
                law.demand(change) * self._world["step_rate"][0],
                self._world["effort_limit"][variable.dof],
            )
            efforts.append(effort if law.effort_limit is None else clamp(effort, -limit, limit))
        return efforts

    def _is_plain(self, variable: Variable) -> bool:
        """Whether it has neither gains nor limits, as with a floating base."""
        return variable.joint.dof_count > 1 and not self._features.large_joint_drives

    def _spring(self, dof: int) -> Spring:
        world = self._world
        saturation = world["saturation"][dof] if self._features.saturation else -1.0
        return Spring(world["stiffness"][dof], world["damping"][dof], saturation)

    def _driven_dofs(self) -> list[int]:
        return [v.dof for v in self._tree.variables if v.kind in ("hinge", "slide") and not self._is_plain(v)]

    def _driven_balls(self) -> list[slice]:
        return self._tree.balls if self._features.large_joint_drives else []

    def _implicit(self, velocities: Scalars) -> list[Line]:
        """Each DoF's drive, with the spring and damper evaluated at the end of the step."""
        world, tree, h = self._world, self._tree, self._h
        targets, target_velocities, _ = self._setpoints
        lines = [Line(h * effort) for effort in self._assist]
        for dof in self._driven_dofs():
            spring, index = self._spring(dof), tree.variable_of[dof]
            feedback = self._positions[index]
            if self._features.encoders:  # The play as it is now, which keeps the matrix symmetric.
                feedback = feedback + world["output_side"][dof] * tree.play(
                    dof, world["positions"], world["play"]
                )
            error = targets[dof] - feedback - h * velocities[index]
            gain = spring.gain(abs(error))
            effort = gain * error + spring.damping * (target_velocities[dof] - velocities[index])
            lines[dof] = Line(h * (effort + self._assist[dof]), h * (spring.damping + h * gain))

        ends = advance(tree, world["positions"], tree.dof_velocities(velocities), h)
        for dofs in self._driven_balls():
            start, end, target = (rotation.exp(Vec3(*q[dofs])) for q in (world["positions"], ends, targets))
            turning = RotationError(start, target, Vec3(*target_velocities[dofs]), h)
            error = turning.at(end)
            _, force, stiffness = self._spring(dofs.start).over_step(error, turning.old, h)
            torque = rotation.log_jacobian(error).transpose().apply(force) + Vec3(*self._assist[dofs])
            # A law has one slope. This one bounds the true stiffness in every direction up to pi.
            slope = h * h * stiffness * (1 + 0.15 * error.dot(error))
            lines[dofs] = [Line(h * component, slope) for component in torque]
        return lines

    def _sample(self) -> list[Scalar]:
        """Each DoF's effort from a sampled loop, which reads the encoders when due and else holds."""
        world = self._world
        targets, target_velocities, _ = self._setpoints
        prefix = "encoder_" if self._features.encoders else ""
        positions, velocities = world[f"{prefix}positions"], world[f"{prefix}velocities"]

        efforts = list(self._assist)

        def add(dof: int, error: Scalar, size: Scalar) -> None:
            spring = self._spring(dof)
            efforts[dof] += spring.gain(size) * error + spring.damping * (
                target_velocities[dof] - velocities[dof]
            )

        for dof in self._driven_dofs():
            add(dof, targets[dof] - positions[dof], abs(targets[dof] - positions[dof]))
        for dofs in self._driven_balls():
            target, measured = (rotation.exp(Vec3(*q[dofs])) for q in (targets, positions))
            error = rotation.log(target.times(measured.inverse()))
            for dof, component in enumerate(error, dofs.start):
                add(dof, component, error.norm())

        (wait,) = world["steps_to_sample"]
        due = wait < 1e-3  # The sum of fractional periods may miss a whole step by rounding.
        world["steps_to_sample"] = [where(due, wait + world["sample_steps"][0], wait) - 1]
        world["held_effort"] = held = where_each(due, efforts, world["held_effort"])
        return held

    def _position_range(self, variable: Variable) -> tuple[Scalar, Scalar] | None:
        world, dof = self._world, variable.dof
        backlash = dict(zip(self._tree.play_of, world["backlash"], strict=True)).get(dof, 0.0)
        if variable.kind == "play":
            return -backlash, backlash
        if variable.kind == "ball" or self._is_plain(variable):
            return None
        # The motor stops short by the play, so that the link stays within the joint's range.
        return world["lower_limit"][dof] + backlash, world["upper_limit"][dof] - backlash

    def _velocity_range(
        self, variable: Variable, position: Scalar, limits: tuple[Scalar, Scalar] | None
    ) -> tuple[Scalar, Scalar] | None:
        if self._is_plain(variable):
            return None
        speed = self._world["velocity_limit"][variable.dof]
        if limits is None:
            return -speed, speed
        to_lower, to_upper = ((limit - position) * self._world["step_rate"][0] for limit in limits)
        lower, upper = minimum(to_lower, RECOVERY * to_lower), maximum(to_upper, RECOVERY * to_upper)
        if variable.kind == "play":
            return lower, upper
        return clamp(lower, -speed, speed), clamp(upper, -speed, speed)
