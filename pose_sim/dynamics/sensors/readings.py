"""The routine that reads every force sensor and IMU from what a step has reported. The step pays nothing."""

from pose_sim.dynamics import fields
from pose_sim.dynamics.math.spatial import ZERO, Vec3
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.rigid_body import local_placements, motions
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.sensors.imu import imu
from pose_sim.dynamics.sensors.wrenches import joint_wrenches
from pose_sim.dynamics.world import Field, Role, World

LINK_INERTIA = Field("link_inertia", Role.PARAMETER, fields.INERTIA.unit, "link", 10)
JOINT_WRENCH = Field("joint_wrench", Role.OUTPUT, "N, N·m", "link", 6)
EXTRA_JOINT_WRENCH = Field("extra_joint_wrench", Role.OUTPUT, "N, N·m", "loop", 6)
IMU_POINT = Field("imu_point", Role.PARAMETER, "m", "world", 3)
IMU = Field("imu", Role.OUTPUT, "quaternion, rad/s, m/s²", "link", 10)

FROM_THE_STEP = (
    *(fields.GRAVITY, fields.POSITIONS, fields.VELOCITIES, fields.APPLIED_PUSH, fields.LOOP_WRENCH),
    *(fields.BALANCED_POSITIONS, fields.BALANCED_VELOCITIES, fields.BALANCED_ACCELERATIONS),
)
FIELDS = (*FROM_THE_STEP, LINK_INERTIA, IMU_POINT, JOINT_WRENCH, EXTRA_JOINT_WRENCH, IMU)


def read_sensors(world: World, tree: Tree) -> None:
    then, now = Kinematics(tree, world[fields.BALANCED_POSITIONS]), Kinematics(tree, world[fields.POSITIONS])
    rates = world[fields.BALANCED_VELOCITIES], world[fields.BALANCED_ACCELERATIONS]
    last_step = motions(tree, local_placements(then), Vec3(*world[fields.GRAVITY]), *rates)
    moving = motions(tree, local_placements(now), ZERO, world[fields.VELOCITIES])

    loads = world[LINK_INERTIA], world[fields.APPLIED_PUSH], world[fields.LOOP_WRENCH]
    values = [value for wrench in joint_wrenches(then, last_step, *loads) for value in wrench.pack()]
    count = len(world[JOINT_WRENCH])
    world[JOINT_WRENCH], world[EXTRA_JOINT_WRENCH] = values[:count], values[count:]
    point = Vec3(*world[IMU_POINT])
    world[IMU] = [
        value for link in tree.model.links for value in imu(link.name, point, now, moving, last_step)
    ]
