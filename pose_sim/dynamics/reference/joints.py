"""The joints of a reference posture during one period: what they may do, and their motion."""

import functools
from collections.abc import Iterable

from pose_sim.dynamics.fields import ARMATURE, GRAVITY, INERTIA, MOTOR_ARMATURE, POSITIONS
from pose_sim.dynamics.math.scalar import (
    TINY,
    Scalar,
    Scalars,
    clamp,
    largest,
    maximum,
    minimum,
    moved,
    sign,
    sqrt,
    where,
    where_each,
)
from pose_sim.dynamics.math.spatial import ZERO, Vec3
from pose_sim.dynamics.multibody.inertia import geared
from pose_sim.dynamics.multibody.kinematics import Kinematics, advance, difference
from pose_sim.dynamics.multibody.rigid_body import body_inertias, local_placements, rnea
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.reference import fields
from pose_sim.dynamics.reference.fields import CORRECTION, LED, REFERENCE, REFERENCE_VELOCITY
from pose_sim.dynamics.world import Field, World

_GAIN = 0.4  # The most of an error that one period takes away.
_CRUISING = 0.9  # The share of its top speed at which a joint closes an error.
_TOP_ACCELERATION = 40.0  # rad/s²
_LEAST_SPARE = 0.1  # Of a drive's strength, which it is asked for even if its load leaves less.


class Joints:
    """Its lists are by the DoFs that may be led."""

    def __init__(self, world: World, tree: Tree, dofs: tuple[int, ...]) -> None:
        self._world, self._tree, self._dofs, (self._period,) = world, tree, dofs, world[fields.PERIOD]
        self._velocity, self.top_speeds = (
            self.own(world[REFERENCE_VELOCITY]),
            self.own(world[fields.TOP_SPEED]),
        )
        self._measured = where_each(world[fields.REHEARSAL][0] > 0, world[REFERENCE], world[POSITIONS])
        self._lags = difference(tree, world[REFERENCE], self._measured)
        self.lags = self._if_led(self.own(self._lags))
        self._ahead = advance(tree, world[REFERENCE], world[REFERENCE_VELOCITY], self._period)
        self.ahead = Kinematics(tree, tree.coupled(self._ahead))
        """Where they would be at the end of the period, going on as they are. Errors are taken there."""
        self.stops = list(map(self._stopping_speeds, dofs))
        """The velocities from which each can stop within its range, or returns to it."""

    @property
    def strain(self) -> Scalar:
        """The largest lag of the robot, over what its gains and its delay explain."""
        (latency,), leashes = self._world[fields.LATENCY], self.own(self._world[fields.LEASH])
        parts = zip(self.lags, leashes, self._velocity, strict=True)
        return largest(lag / (leash + latency * abs(speed)) for lag, leash, speed in parts)

    def own(self, values: Scalars) -> list[Scalar]:
        return [values[dof] for dof in self._dofs]

    def spread(self, values: Scalars) -> list[Scalar]:
        """For all DoFs."""
        by_dof = dict(zip(self._dofs, values, strict=True))
        return [by_dof.get(dof, 0.0) for dof in range(self._tree.num_dofs)]

    def way_to(self, posture: Field) -> list[Scalar]:
        return self._if_led(self.own(difference(self._tree, self._world[posture], self._ahead)))

    def rate(self, way: Scalars, top_speed: Scalar = 1 / TINY) -> Scalar:
        """The highest share of this way to go per second, such that each joint can brake before its end."""
        least_time = largest(
            each / minimum(_CRUISING * top, top_speed) for each, top in zip(way, self.top_speeds, strict=True)
        )
        return 1 / maximum(self._braking_time(zip(self._dofs, way, strict=True)), least_time)

    def move(self, wanted: Scalars) -> None:
        """At a constant acceleration. Its bounds scale all joints alike, which keeps the links' direction."""
        world, tree, period = self._world, self._tree, self._period
        rates = [(new - old) / period for old, new in zip(self._velocity, wanted, strict=True)]
        speeds = moved(self._velocity, rates, period / self._excess(self._if_led(rates)))
        speeds = [clamp(speed, *stops) for speed, stops in zip(speeds, self.stops, strict=True)]
        before, after = world[REFERENCE_VELOCITY], self.spread(self._if_led(speeds))
        reference = advance(tree, world[REFERENCE], moved(before, after), period / 2)
        reference = [where(world[LED][dof] > 0, q, self._ridden(dof)) for dof, q in enumerate(reference)]
        corrections = [where(led > 0, self._correction(dof), 0.0) for dof, led in enumerate(world[LED])]
        world[REFERENCE], world[REFERENCE_VELOCITY], world[CORRECTION] = reference, after, corrections
        world[fields.SETPOINT] = [
            *advance(tree, reference, corrections, 1.0),
            *moved(after, moved(corrections, world[CORRECTION], -1.0), 1 / period),
            *((new - old) / period for old, new in zip(before, after, strict=True)),
        ]

    def _if_led(self, values: Iterable[Scalar]) -> list[Scalar]:
        return [where(self._world[LED][dof] > 0, x, 0.0) for dof, x in zip(self._dofs, values, strict=True)]

    def _braking_time(self, ways: Iterable[tuple[int, Scalar]]) -> Scalar:
        """A way over the speed from which it can be braked in, for the DoF that is slowest at that."""
        delay, braking = self._period / _GAIN, self._world[fields.BRAKING]
        return sqrt(delay * delay + largest(way / (2 * braking[dof]) for dof, way in ways))

    def _stopping_speeds(self, dof: int) -> tuple[Scalar, Scalar]:
        lower, upper = self._world[fields.RANGE][dof :: self._tree.num_dofs]
        rooms = self._ahead[dof] - lower, upper - self._ahead[dof]
        down, up = (room / self._braking_time([(dof, room)]) for room in rooms)
        return -down, up

    def _excess(self, accelerations: Scalars) -> Scalar:
        """By what factor these are beyond what the drives can pay for beside their load. At least 1."""
        world, tree = self._world, self._tree
        robot = tree, local_placements(self.ahead), body_inertias(tree, world[INERTIA])
        speeds, rates = (
            tree.dof_velocities(tree.split(self.spread(each), [0.0] * len(tree.play_of)))
            for each in (self._velocity, accelerations)
        )
        loads = tree.on_leaders(rnea(*robot, Vec3(*world[GRAVITY]), speeds))
        of_motors = geared(world[MOTOR_ARMATURE], tree.model.gearing, tree.num_dofs).apply(rates)
        costs = tree.on_leaders(moved(rnea(*robot, ZERO, None, rates), of_motors))

        def share(dof: int) -> Scalar:
            cost, strength = costs[dof] + world[ARMATURE][dof] * rates[dof], world[fields.STRENGTH][dof]
            return abs(cost) / maximum(strength - sign(cost) * loads[dof], _LEAST_SPARE * strength)

        shares = largest(accelerations) / _TOP_ACCELERATION, *self._if_led(map(share, self._dofs))
        return functools.reduce(maximum, shares, 1.0)

    def _correction(self, dof: int) -> Scalar:
        """An integral of the lag, which takes out what a drive sags by."""
        world, lag = self._world, self._lags[dof]
        most, play = world[fields.MOST_CORRECTION][dof], world[fields.PLAY][dof]
        change = self._period * world[fields.CORRECTION_RATE][dof] * (lag - clamp(lag, -play, play))
        return clamp(world[CORRECTION][dof] + change, -most, most)

    def _ridden(self, dof: int) -> Scalar:
        """A DoF that is not led is as measured. A gear's play is smoothed, or the motor would hunt."""
        if self._tree.joints[dof].name not in self._tree.model.per_dof("encoder.output_joint"):
            return self._measured[dof]
        return (
            self._world[REFERENCE][dof]
            - self._period * self._world[fields.CORRECTION_RATE][dof] * self._lags[dof]
        )
