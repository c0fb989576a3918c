"""What one link asks of a reference posture."""

from typing import NamedTuple

from pose_sim.dynamics.math import rotation
from pose_sim.dynamics.math.rotation import Pose
from pose_sim.dynamics.math.scalar import TINY, Scalar, Scalars, dot, maximum, minimum, sqrt, where
from pose_sim.dynamics.math.spatial import Spatial
from pose_sim.dynamics.reference import fields
from pose_sim.dynamics.reference.joints import Joints
from pose_sim.dynamics.world import World

_APPROACH = (1.0, 2.0)  # At most, in m/s and rad/s.
_FASTEST_TARGET = 5.0  # m/s


class Task(NamedTuple):
    """Six rows in metres: a radian counts for a `lever` of them. What is not aimed at is zero."""

    error: Spatial
    twist: Spatial
    jacobian: list[Scalars]
    lever: float

    @staticmethod
    def of(world: World, joints: Joints, link: str, lever: float, turns: Scalar) -> "Task":
        """Unless it `turns`, its rotation is left free."""
        kinematics, tree, (placed, turned) = joints.ahead, joints.ahead.tree, world[fields.AIMED.of(link)]

        def weighted(motion: Spatial) -> Spatial:
            return Spatial(motion.linear * placed, motion.angular * where(turns, turned * lever, 0.0))

        # Differences of the aim, unlike its own twist, include each correction that a new sample makes.
        before, aim = Pose.unpack(world[fields.LAST_AIM.of(link)]), _next_aim(world, link)
        twist = weighted(_between(before, aim)).scaled(1 / world[fields.PERIOD][0])
        twist = twist.scaled(minimum(1.0, _FASTEST_TARGET / (sqrt(twist.dot(twist)) + TINY)))
        pose, axes = Pose.of(kinematics.world_from_link(link)), [Spatial()] * tree.num_dofs
        for body in tree.path(tree.frames[link].body):
            for dof, axis in zip(tree.bodies[body].dofs, kinematics.axes(body), strict=True):
                axes[dof] = weighted(axis.seen_at(pose.position))
        rows = zip(*(axis.pack() for axis in axes), strict=True)
        return Task(
            weighted(_between(pose, aim)), twist, [joints.own(tree.on_leaders(row)) for row in rows], lever
        )

    @property
    def top_rate(self) -> Scalar:
        """The most of its error to close per second."""
        linear, angular = (part.norm() + TINY for part in self.error)
        return minimum(_APPROACH[0] / linear, _APPROACH[1] * self.lever / angular)

    def motion(self, of_joints: Scalars) -> Spatial:
        return Spatial.unpack([dot(row, of_joints) for row in self.jacobian])

    def in_tolerances(self, motion: Spatial) -> Scalar:
        distance, angle = fields.TOLERANCE
        return maximum(motion.linear.norm() / distance, motion.angular.norm() / (self.lever * angle))


def _next_aim(world: World, link: str) -> Pose:
    """At the end of the period, by a first-order hold."""
    (age,), (interval,), (period,) = (
        world[field] for field in (fields.AIM_AGE.of(link), fields.AIM_INTERVAL.of(link), fields.PERIOD)
    )
    lasts = (interval > 0) & (age <= minimum(1.5 * interval, fields.LONGEST_TIMEOUT))
    earlier, sample = (Pose.unpack(world[field.of(link)]) for field in (fields.EARLIER_AIM, fields.AIM))
    shift, turn = _between(earlier, sample).scaled(where(lasts, (age + period) / (interval + TINY), 0.0))
    aim = Pose(sample.position + shift, rotation.exp(turn).times(sample.rotation))
    world[fields.AIM_AGE.of(link)], world[fields.LAST_AIM.of(link)] = [age + period], aim.pack()
    return aim


def _between(start: Pose, end: Pose) -> Spatial:
    return Spatial(end.position - start.position, rotation.log(end.rotation.times(start.rotation.inverse())))
