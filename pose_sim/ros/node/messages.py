"""Command messages as arrays. Whatever is wrong with one is named, with the point and joint at fault."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion, Twist, Vector3, Wrench
from std_msgs.msg import Header

from pose_sim.control.commander import require_distinct
from pose_sim.control.setpoints.track import LARGEST_VALUE, Samples
from pose_sim.errors import CommandError
from pose_sim.rotations import Array

MAX_POINTS = 100_000


def nanoseconds(stamp: Any) -> int:
    """Of a Time or a Duration."""
    return int(stamp.sec * 1_000_000_000 + stamp.nanosec)


def to_stamp(count: int) -> Time:
    sec, nanosec = divmod(count, 1_000_000_000)
    return Time(sec=sec, nanosec=nanosec)


def to_header(stamp: int, frame: str) -> Any:
    return Header(stamp=to_stamp(stamp), frame_id=frame)


def to_quaternion(quaternion: Array) -> Any:
    x, y, z, w = map(float, quaternion)
    return Quaternion(x=x, y=y, z=z, w=w)


def to_pose(pose: Array) -> Any:
    x, y, z, qx, qy, qz, qw = map(float, pose)
    return Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=qx, y=qy, z=qz, w=qw))


def to_vector(vector: Array) -> Any:
    x, y, z = map(float, vector)
    return Vector3(x=x, y=y, z=z)


def to_twist(twist: Array) -> Any:
    return Twist(linear=to_vector(twist[:3]), angular=to_vector(twist[3:]))


def to_wrench(wrench: Array) -> Any:
    return Wrench(force=to_vector(wrench[:3]), torque=to_vector(wrench[3:]))


def wrench_of(wrench: Any) -> Array:
    return _two_vectors({"force": wrench.force, "torque": wrench.torque})


def twist_of(twist: Any) -> Array:
    return _two_vectors({"linear velocity": twist.linear, "angular velocity": twist.angular})


def _two_vectors(parts: Mapping[str, Any]) -> Array:
    values = np.array([[part.x, part.y, part.z] for part in parts.values()], float).ravel()
    if not (sound := np.abs(values) <= LARGEST_VALUE).all():
        part, axis = divmod(int(sound.argmin()), 3)
        raise CommandError(f"The {list(parts)[part]}'s {'xyz'[axis]} is {values[~sound][0]}.")
    return values


def joint_samples(trajectory: Any) -> Samples:
    """A JointTrajectory's points, with times that count from its stamp."""
    names, points = trajectory.joint_names, trajectory.points
    if len(points) == 1 and names and (lone := _lone_positions(points[0], len(names))):
        return lone
    times = point_times(names, points, "joint")
    positions = point_table([point.positions for point in points], names, "positions", required=True)
    assert positions is not None
    velocities = point_table([point.velocities for point in points], names, "velocities")
    accelerations = point_table([point.accelerations for point in points], names, "accelerations")
    point_table([point.effort for point in points], names, "efforts")
    return Samples(times, positions, velocities, accelerations)


def _lone_positions(point: Any, count: int) -> Samples | None:
    """The short way for a stream's usual message. None if this is another, or has a fault to be named."""
    if point.velocities or point.accelerations or point.effort or len(point.positions) != count:
        return None
    if not sum(map(abs, point.positions)) <= LARGEST_VALUE:
        return None
    return Samples(np.array([nanoseconds(point.time_from_start) / 1e9]), np.array([point.positions], float))


def link_samples(trajectory: Any) -> dict[str, Samples]:
    """A MultiDOFJointTrajectory's points for each link, with times that count from its stamp."""
    names, points = trajectory.joint_names, trajectory.points
    times = point_times(names, points, "link")
    require_distinct(names, "Link")
    rows = [[_pose(each.translation, each.rotation) for each in point.transforms] for point in points]
    poses = point_table(rows, names, "transforms", required=True)
    assert poses is not None
    rates = [
        point_table([[_twist(each) for each in getattr(point, field)] for point in points], names, field)
        for field in ("velocities", "accelerations")
    ]
    _normalise(poses, names)
    return {
        name: Samples(times, poses[:, column], *(None if rate is None else rate[:, column] for rate in rates))
        for column, name in enumerate(names)
    }


def pose_sample(pose: Any, link: str) -> Samples:
    poses = point_table([[_pose(pose.position, pose.orientation)]], [link], "poses")
    assert poses is not None
    _normalise(poses, [link])
    return Samples(np.zeros(1), poses[0])


def point_times(names: Sequence[str], points: Sequence[Any], kind: str) -> Array:
    if not names or not points:
        raise CommandError(f"The message has no {'points' if names else kind + ' names'}.")
    if len(points) > MAX_POINTS:
        raise CommandError(f"The message has {len(points)} points, over the limit of {MAX_POINTS}.")
    times: Array = np.array([nanoseconds(point.time_from_start) for point in points]) / 1e9
    if len(times) > 1 and not (rising := times[1:] > times[:-1]).all():
        index = int(rising.argmin()) + 1
        raise CommandError(
            f"Point {index} is at {times[index]:g} s, not after point {index - 1} at {times[index - 1]:g} s."
        )
    return times


def point_table(
    rows: Sequence[Sequence[Any]], names: Sequence[str], field: str, *, required: bool = False
) -> Array | None:
    """A field of every point. Where it is empty the row is NaN, and where all are there is no table."""
    for index, row in enumerate(rows):
        if len(row) != len(names) and (required or len(row)):
            raise CommandError(f"Point {index} has {len(row)} {field} for {len(names)} names.")
    given = [index for index, row in enumerate(rows) if len(row)]
    if not given:
        return None
    values = np.array([rows[index] for index in given], float)
    if not (sound := np.abs(values) <= LARGEST_VALUE).all():
        place = tuple(np.argwhere(~sound)[0])
        raise CommandError(
            f"Point {given[place[0]]} has {values[place]} in its {field} for {names[place[1]]!r}."
        )
    if len(given) == len(rows):
        return values
    table = np.full((len(rows), *values.shape[1:]), np.nan)
    table[given] = values
    return table


def _normalise(poses: Array, names: Sequence[str]) -> None:
    lengths = np.linalg.norm(poses[..., 3:], axis=-1, keepdims=True)
    if lengths.min() < 1e-9:
        point, column, _ = np.argwhere(lengths < 1e-9)[0]
        raise CommandError(f"Point {point} has a zero quaternion for {names[column]!r}.")
    poses[..., 3:] /= lengths


def _pose(position: Any, rotation: Any) -> tuple[float, ...]:
    return position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w


def _twist(twist: Any) -> tuple[float, ...]:
    linear, angular = twist.linear, twist.angular
    return linear.x, linear.y, linear.z, angular.x, angular.y, angular.z
