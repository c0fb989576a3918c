"""What an ideal inertial measurement unit on a link reads."""

from collections.abc import Mapping

from pose_sim.dynamics.math.rotation import Pose
from pose_sim.dynamics.math.scalar import Scalar
from pose_sim.dynamics.math.spatial import Vec3
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.rigid_body import BodyMotion


def imu(
    link: str,
    point: Vec3,
    now: Kinematics,
    moving: Mapping[int, BodyMotion],
    last_step: Mapping[int, BodyMotion],
) -> list[Scalar]:
    """The present orientation and angular velocity, and the last step's acceleration less gravity's.

    The last two are in the link's frame, as REP 145 has them, and so is the point at which it sits.
    """
    body, body_from_link = now.tree.frames[link]
    inward = body_from_link.rotation.transpose()
    return [
        *Pose.of(now.world_from_link(link)).upright().pack()[3:],
        *inward.apply(moving[body].spin),
        *inward.apply(last_step[body].acceleration_at(body_from_link.point(point))),
    ]
