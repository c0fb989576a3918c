"""The law of one point of contact: a stiff spring and damper, within Coulomb's cone.

It is the lagged model of Castro, Han and Masterjohn, with an elastic impulse s that is carried from step
to step, so that what sticks does not creep. Along the tangents t and the normal n, with the gap φ and the
relative velocity u at the end of the step:

    D  = h k (h + τ)
    yn = D (û - un),  where û = -φ / h while apart, and else min(-φ / (h + τ), RECOVERY + γn_old / D)
    yt = s - D ut
    γn = max(yn, 0),  γt = yt min(1, b / |yt|),  where b = μ γn as it was last known

For a given b, γ is the gradient of a convex function of the trial impulse y. Vectors are (t, t, n).
"""

from typing import NamedTuple

from pose_sim.dynamics.fields import CONTACT_STIFFNESS, STEP_RATE, TIME_STEP
from pose_sim.dynamics.math.scalar import TINY, Scalar, maximum, minimum, sqrt, where
from pose_sim.dynamics.math.spatial import Mat3, Vec3
from pose_sim.dynamics.world import World

RELAXATION = 0.01
"""τ, in seconds: the damping over the stiffness."""
RECOVERY = 0.1
"""The speed, in m/s, at which shapes that were put inside each other come apart."""


class Bounds(NamedTuple):
    friction: Scalar = 0.0
    """b."""
    least: Scalar = 0.0
    """Of γn: zero, but for the points of a weld."""


class Response(NamedTuple):
    """The law at a trial impulse."""

    trial: Vec3
    impulse: Vec3
    slope: Mat3

    def tangent(self, trial: Vec3) -> Vec3:
        """The impulse at another, if the law were linear."""
        return self.impulse + self.slope.apply(trial - self.trial)


def respond(trial: Vec3, bounds: Bounds) -> Response:
    x, y, normal = trial
    inverse = 1 / sliding_size(trial)
    share = minimum(bounds.friction * inverse, 1.0)
    give = where(share < 1, share * inverse * inverse, 0.0)
    pressing = where(normal > bounds.least, 1.0, 0.0)
    slope = Mat3.symmetric(share - give * x * x, -give * x * y, 0.0, share - give * y * y, 0.0, pressing)
    return Response(trial, Vec3(share * x, share * y, maximum(normal, bounds.least)), slope)


def sliding_size(impulse: Vec3) -> Scalar:
    return sqrt(impulse.x * impulse.x + impulse.y * impulse.y + TINY * TINY)


class Compliance:
    """What follows from the stiffness and the step."""

    def __init__(self, world: World) -> None:
        (h,), (self._rate,) = world[TIME_STEP], world[STEP_RATE]
        self.mass = h * world[CONTACT_STIFFNESS][0] * (h + RELAXATION)
        """D: over one step, a point resists a change of velocity as this mass would."""
        self._relaxing_rate = 1 / (h + RELAXATION)
        self._renewed = h * self._relaxing_rate

    def trial(self, gap: Scalar, velocity: Vec3, held: Vec3, is_weld: Scalar) -> Vec3:
        """`held` is s, and the last step's γn."""
        spring = -gap * self._relaxing_rate * self.mass
        normal = where(gap > 0, -gap * self._rate * self.mass, minimum(spring, RECOVERY * self.mass + held.z))
        return Vec3(held.x, held.y, where(is_weld, spring, normal)) - velocity * self.mass

    def held(self, held: Vec3, impulse: Vec3, friction: Scalar) -> Vec3:
        """What the next step starts from: s moves towards γt, as far as friction can hold it."""
        elastic = held + (impulse - held) * self._renewed
        share = minimum(friction * impulse.z / sliding_size(elastic), 1.0)
        return Vec3(share * elastic.x, share * elastic.y, impulse.z)
