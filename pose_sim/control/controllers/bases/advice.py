"""Why a base will not go where its controller believes, and what would mend that."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from pose_sim import rotations
from pose_sim.control.controllers.bases.chassis import Chassis
from pose_sim.control.controllers.bases.controller import BaseController
from pose_sim.control.controllers.bases.limits import SpeedLimiter
from pose_sim.control.controllers.bases.mecanum import MecanumDrive
from pose_sim.control.controllers.bases.odometry import Twist
from pose_sim.model import Model
from pose_sim.model.bodies import WORLD
from pose_sim.model.settings import LinkSettings

_ALIKE = 0.02  # Files round their lengths, and calibrate them by about as much.
_GLIDE = "or configure base: planar to move it with no floor."


def base_shortcomings(controller: BaseController, model: Model) -> Iterator[str]:
    """Each goes on from the controller's name."""
    yield from _of_support(controller, model)
    yield from _of_limits(controller, model)
    if controller.chassis.rolls:
        yield from _of_directions(controller)
        yield from _of_turning(controller, model)
        yield from _of_shapes(controller, model)
    wiring = controller.drive.wiring
    if wiring.lasts_one_cycle:
        yield (
            "follows each command for one cycle, since reference_timeout is 0. Set that, or send commands at "
            f"{controller.update_rate} Hz."
        )
    if wiring.tf and (odom := wiring.prefix + wiring.odom_frame) in (model.world_frame, *model.inbound_joint):
        yield f"leaves /tf to the true poses, since {odom!r} is a frame of the simulated world."


def _of_support(controller: BaseController, model: Model) -> Iterator[str]:
    settings, chassis = model.settings, controller.chassis
    if chassis.carrier is None:
        is_bolted = settings.ground.enabled or WORLD in model.inbound_joint
        remedy = "Configure base: on_ground" if is_bolted else "Add ground:=true (--ground)"
        yield f"turns its wheels in vain: the base is fixed to the world. {remedy}, {_GLIDE}"
    elif not chassis.rolls and chassis.carrier.type != "planar":
        yield f"does not move {chassis.carrier.name!r}, on which its base is. Only the wheels' contact can."
    elif chassis.rolls and not (settings.has_contact and (settings.ground.enabled or settings.objects)):
        remedy = "Leave contact.enabled on" if settings.ground.enabled else "Add ground:=true (--ground)"
        yield f"has no floor to drive on. {remedy}, {_GLIDE}"


def _of_limits(controller: BaseController, model: Model) -> Iterator[str]:
    drive = controller.drive
    limiters = {each.axis: each for each in drive.limiters if isinstance(each, SpeedLimiter)}
    if stuck := [axis for axis, limiter in limiters.items() if limiter.cannot_start]:
        yield f"cannot start: {', '.join(stuck)} has a max_acceleration or max_jerk of 0. No limit is .NAN."
    fastest = [model.settings.joints[wheel.name].velocity_limit for wheel in controller.chassis.wheels]
    reached = float(np.min(fastest / np.abs(drive.speeds_for(Twist(x=1.0)))))
    if "linear.x" in limiters and reached < 0.99 * (allowed := limiters["linear.x"].speeds[1]) < np.inf:
        yield (
            f"allows {allowed:g} m/s, and its wheels' velocity limit is reached at {reached:.3g} m/s. "
            "For more, configure their velocity_limit."
        )


def _of_directions(controller: BaseController) -> Iterator[str]:
    """A wheel whose axle points left rolls forward, and one on the right does so to turn left."""
    drive, chassis = controller.drive, controller.chassis
    names = np.array([wheel.name for wheel in chassis.wheels])
    axles = np.array([chassis.axle(wheel)[1] for wheel in chassis.wheels])
    rightward = -np.array([chassis.pose(wheel.child)[1] for wheel in chassis.wheels])
    forward = drive.speeds_for(Twist(x=1.0))
    turning = (drive.speeds_for(Twist(x=1.0, yaw=0.1)) - forward) * forward
    if len(backward := names[np.sign(forward) * axles < -0.5]):
        yield f"drives {', '.join(backward)} backwards: in {chassis.link}, a wheel's axis points along +y."
    if len(swapped := names[turning * (rightward - rightward.mean()) < -1e-9]):
        yield (
            f"has left and right the other way round from the URDF: {', '.join(swapped)}. "
            "The base turns right when it is told to turn left."
        )


def _of_turning(controller: BaseController, model: Model) -> Iterator[str]:
    """How the odometry takes a true turn, wherever the wheels could make that without slipping."""
    drive, chassis = controller.drive, controller.chassis
    places, slants = [], []
    for wheel in chassis.wheels:
        solid = [joint for joint in chassis.coupled(wheel) if chassis.solids(joint)]
        if len({chassis.pose(joint.child)[1] > 0 for joint in solid}) > 1:
            yield f"has one axle for both sides, {wheel.name}, so it slips in curves. Mend that, {_GLIDE}"
        if len(solid) != 1 or abs(chassis.axle(wheel)[1]) < 0.99:
            return
        places.append(chassis.pose(solid[0].child)[:2])
        slants.append(_slant(chassis, model.settings.links[chassis.solids(solid[0])[0]]))
    x, y = np.transpose(places)
    if drive.steering or not (all(slants) or len(places) == 2):
        return
    speeds = (x * slants - y) * drive.speeds_for(Twist(x=1.0))
    if abs((counted := abs(drive.rolled(speeds, np.zeros(0)).yaw)) - 1) > _ALIKE:
        cause = "the URDF has its wheels in other places"
        if all(slants) and not isinstance(drive, MecanumDrive):
            cause = "its wheels' friction has a direction, like that of mecanum wheels"
        yield (f"counts {counted:.3g} turns for each that the base makes, since {cause}.")


def _slant(chassis: Chassis, link: LinkSettings) -> float:
    """Of a wheel that grips in one direction alone: how far that goes to the left, for each metre ahead."""
    if link.friction_direction is None or link.friction_frame is None or link.friction_across != 0:
        return 0.0
    x, y, _ = rotations.rotate(chassis.pose(link.friction_frame)[3:], link.friction_direction)
    return float(y / x) if x else 0.0


def _of_shapes(controller: BaseController, model: Model) -> Iterator[str]:
    drive, chassis = controller.drive, controller.chassis
    bare, radii = [], set()
    for wheel in chassis.wheels:
        joints = chassis.coupled(wheel)
        links = [model.links[model.link_index[link]] for joint in joints for link in chassis.solids(joint)]
        shapes = [shape for link in links for shape in link.collisions]
        if not (shapes or any(map(chassis.carries_joints, joints))):
            bare.append(wheel.name)
        elif shapes and all(shape.kind in ("cylinder", "sphere") for shape in shapes):
            radii.add(max(shape.size[0] for shape in shapes))
    if bare:
        yield f"has no grip: the links of {', '.join(bare)} have no <collision>. Add those, {_GLIDE}"
    if others := sorted(radius for radius in radii if abs(radius / drive.radius - 1) > _ALIKE):
        yield f"takes its wheels' radius for {drive.radius:g} m, and that of their shapes is {others[0]:g} m."
