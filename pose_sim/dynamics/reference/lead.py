"""One period of a reference posture.

With J the links' Jacobian and e their error, its velocity v minimises

    |J v - (target's twist + rate × e)|² + damping |v - homeward|²

within the joints' bounds. The rate is the highest from which the joints can still brake, and the damping
grows with the part of that twist which cannot be had, as the curvature that the Jacobian leaves out does.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from pose_sim.dynamics.math.linear import Row, Symmetric
from pose_sim.dynamics.math.scalar import (
    TINY,
    Scalar,
    Scalars,
    clamp,
    dot,
    largest,
    maximum,
    minimum,
    moved,
    negate,
    sqrt,
    where,
    where_each,
)
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.reference import fields
from pose_sim.dynamics.reference.fields import BEHIND, DETOUR, IDLE, MISS, SHORTFALL, STUCK, TIME_LEFT
from pose_sim.dynamics.reference.joints import Joints
from pose_sim.dynamics.reference.tasks import Task
from pose_sim.dynamics.world import World

_DETOUR_SPEED, _LEAST_UNFOLDING_SPEED = 2.0, 0.5  # rad/s
_HOMING_RATE, _HOMING_SPEED = 4.0, 1.0  # Per second, and rad/s.
_LEAST_DAMPING = 0.04**2  # Per square of the lever.
_DAMPING_TIME = 0.08  # Seconds, per lever and m/s of shortfall.
_PASSES = 3
_PROGRESS = 2e-3  # m/s. Slower than this, a link gets no nearer, and a target stands.
_FADING = 25  # Periods of that before the reference starts to come to rest, and until it has.


class _Local(NamedTuple):
    velocity: Scalars
    lacking: Scalar
    """The share of the wanted twist that it does not give."""
    at_limit: Scalars
    at_top_speed: Scalar


def lead(world: World, tree: Tree, levers: Mapping[str, float], dofs: tuple[int, ...]) -> None:
    """`dofs` may be led. The others that carry the links are taken to be where they are measured."""
    joints, (period,), (time_left,) = Joints(world, tree, dofs), world[fields.PERIOD], world[TIME_LEFT]
    way, unfolding = joints.way_to(fields.WAYPOINT), joints.own(world[fields.UNFOLDING])
    goes_round, unfolds = world[DETOUR][0] > 0, largest(unfolding) > 0
    tasks = [Task.of(world, joints, link, lever, negate(unfolds)) for link, lever in levers.items()]

    local = _local(world, joints, tasks, _unfolding_speeds(joints, unfolding, way))
    rate = minimum(joints.rate(way, _DETOUR_SPEED), 1 / (time_left + TINY))
    wanted = where_each(goes_round, [rate * each for each in way], local.velocity)
    pace = _pace_of_robot(joints, tasks, wanted)

    miss = largest(task.in_tolerances(task.error) for task in tasks)
    distance = sqrt(sum(task.error.dot(task.error) for task in tasks))
    stuck = (miss > 0.25) & (local.lacking > 0.7) & negate(goes_round | unfolds | local.at_top_speed)
    stir = abs(distance - world[MISS][1]) / period + sqrt(sum(task.twist.dot(task.twist) for task in tasks))
    idle = where((stuck | (miss <= 1)) & (stir < _PROGRESS), world[IDLE][0] + 1, 0.0)
    joints.move([speed * pace * where(stuck, _zeal(idle), 1.0) for speed in wanted])

    behind = (pace < 1) | (largest(task.in_tolerances(task.motion(joints.lags)) for task in tasks) > 0.5)
    world[STUCK], world[BEHIND] = (
        [where(on, world[f][0] + 1, 0.0)] for on, f in ((stuck, STUCK), (behind, BEHIND))
    )
    world[IDLE], world[MISS], world[TIME_LEFT] = [idle], [miss, distance], [maximum(time_left - period, 0.0)]
    world[fields.AT_LIMIT] = joints.spread([where(flag, 1.0, 0.0) for flag in local.at_limit])
    world[DETOUR] = [where(largest(way) > 2e-3, world[DETOUR][0], 0.0)]
    goes_on = (dot(unfolding, way) > 0) & (time_left > 0)
    world[fields.UNFOLDING] = [where(goes_on, each, 0.0) for each in world[fields.UNFOLDING]]


def _zeal(idle: Scalar) -> Scalar:
    """1, fading to 0. Along a flat valley a descent goes on for minutes, and an arm should come to rest."""
    return clamp(2 - idle / _FADING, 0.0, 1.0)


def _unfolding_speeds(joints: Joints, signs: Scalars, way: Scalars) -> list[Scalar]:
    """The least velocity of the one joint that unfolds, and zero for the others."""
    own = [abs(sign) * each for sign, each in zip(signs, way, strict=True)]
    speed = largest(own) * joints.rate(own, _DETOUR_SPEED) + _LEAST_UNFOLDING_SPEED
    return [sign * speed for sign in signs]


def _local(world: World, joints: Joints, tasks: Sequence[Task], unfolding: Scalars) -> _Local:
    lever, columns = (
        max(task.lever for task in tasks),
        list(zip(*(r for t in tasks for r in t.jacobian), strict=True)),
    )
    least = _LEAST_DAMPING * lever**2
    damping, matrix = least + _DAMPING_TIME * lever * world[SHORTFALL][0], Symmetric(len(columns))
    for i, column in enumerate(columns):
        for j in range(i + 1):
            matrix.add(i, j, dot(column, columns[j]))

    errors = [value for task in tasks for value in task.error.pack()]
    newton = matrix.solve([Row(damping, dot(column, errors)) for column in columns]).values
    rate = reduce(minimum, (task.top_rate for task in tasks), joints.rate(newton))
    twists = moved([value for task in tasks for value in task.twist.pack()], errors, rate)
    forces = [dot(column, twists) for column in columns]

    def allowed(velocity: Scalars) -> list[Scalar]:
        parts = zip(velocity, unfolding, joints.top_speeds, joints.stops, strict=True)
        return [clamp(clamp(where(u * (u - v) > 0, u, v), -top, top), *stops) for v, u, top, stops in parts]

    # Each pass starts from the last one's result, which undoes the least damping but in the null space.
    away = joints.way_to(fields.POSTURE)
    homing = minimum(_HOMING_RATE, joints.rate(away, _HOMING_SPEED)) * _zeal(world[IDLE][0])
    velocity, pinned = [homing * each for each in away], [False] * len(columns)
    for number in range(_PASSES):
        bounded = allowed(velocity)
        if number:
            pinned = [pin | (b != v) for pin, b, v in zip(pinned, bounded, velocity, strict=True)]
        parts = zip(forces, velocity, pinned, bounded, strict=True)
        velocity = matrix.solve([Row(damping, f + least * v, pin, b) for f, v, pin, b in parts]).values
    velocity = allowed(velocity)

    lacking = moved(twists, [value for task in tasks for value in task.motion(velocity).pack()], -1.0)
    shortfall = sqrt(dot(lacking, lacking))
    world[SHORTFALL] = [0.5 * (world[SHORTFALL][0] + shortfall)]
    return _Local(
        velocity,
        shortfall / (sqrt(dot(twists, twists)) + TINY),
        [(v <= down) | (v >= up) for v, (down, up) in zip(velocity, joints.stops, strict=True)],
        largest(where(abs(v) >= top, v, 0.0) for v, top in zip(velocity, joints.top_speeds, strict=True))
        > 1e-6,
    )


def _pace_of_robot(joints: Joints, tasks: Sequence[Task], wanted: Scalars) -> Scalar:
    """1, and down to 0 where this velocity would take the reference away from a robot that is held up."""
    away = sum(task.motion(wanted).dot(task.motion(joints.lags)) for task in tasks)
    away = away + _LEAST_DAMPING * tasks[0].lever ** 2 * dot(wanted, joints.lags)
    return where(away > 0, clamp(2 - joints.strain, 0.0, 1.0), 1.0)
