"""What the curves of the bodies' paths add to a point's relative velocity, on average over the step.

The law then holds at mid-step. At its start, whatever an arm swings round in its hand would creep
outwards by h / 2 times its acceleration, and a coin that rolls on its rim would gain energy.
"""

from pose_sim.dynamics.collision.tables import Body, Manifold
from pose_sim.dynamics.math.scalar import TINY, Scalar, clamp, minimum, sqrt, where
from pose_sim.dynamics.math.spatial import Spatial, Vec3

MOST_DRIFT = 0.02
"""In m/s, beside a share of what the spin gives. More comes from motion too abrupt to foretell."""
MOST_TURN = 0.2
"""Radians, of which half a step is taken to have no more."""
LEVEL = 1e-2
"""The tilt below which a cylinder stands on its end, and does not roll on its rim."""


class Drift:
    """Of one manifold. Vectors are in the world's axes, from the second body's origin."""

    def __init__(self, h: Scalar, manifold: Manifold, first: Body, second: Body, twist: Spatial) -> None:
        """`twist` is the second body's against the first's."""
        self._centre = centre = second.frame.rotation.apply(manifold.centre)
        self._axle, self._spin = second.frame.rotation.apply(manifold.axle), twist.angular
        arm, turning = centre + second.frame.translation - first.frame.translation, first.twist.angular
        coriolis = turning.cross(twist.velocity_at(centre)) * 2.0
        linear = _acceleration(second, centre) - _acceleration(first, arm) - coriolis
        angular = second.acceleration.angular - first.acceleration.angular - turning.cross(twist.angular)

        rate = sqrt(turning.dot(turning) + second.twist.angular.dot(second.twist.angular) + TINY)
        size = sqrt(linear.dot(linear) + angular.dot(angular) * manifold.size * manifold.size + TINY)
        self._time = minimum(0.5 * h, MOST_TURN / rate)
        time = minimum(0.5 * h, (MOST_DRIFT + MOST_TURN * rate * manifold.size) / size)
        self._fastest = 2 * MOST_TURN / h
        self.twist = Spatial(linear, angular).seen_at(-centre).scaled(time)
        """What the path of the second shape's centre adds, and the change of its spin."""

    def at(self, anchor: Vec3, normal: Vec3) -> Vec3:
        """What is added by the point's going round that centre.

        A corner turns with its shape. The point on a cylinder's rim stays in the plane of axle and normal.
        """
        spin, axle = self._spin, self._axle
        across = axle - normal * axle.dot(normal)
        leaning = across.dot(across)
        rolling = where(leaning > LEVEL * LEVEL, spin.dot(across) / (leaning + TINY), 0.0)
        of_point = spin - axle * clamp(rolling, -self._fastest, self._fastest)
        return spin.cross(of_point.cross(anchor - self._centre)) * self._time


def _acceleration(body: Body, arm: Vec3) -> Vec3:
    return body.acceleration.velocity_at(arm) + body.twist.angular.cross(body.twist.angular.cross(arm))
