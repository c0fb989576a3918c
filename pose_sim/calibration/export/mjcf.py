"""The whole world as MJCF, set up so that MuJoCo takes the step that we take.

Its `discrete` integrator is implicit in an actuator's spring and damper and in the constraints, as ours is.
Its `Euler` takes an actuator's effort at the start of the step, as our explicit mode does.
"""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element as Node

import numpy as np

from pose_sim import rotations
from pose_sim.calibration.export.markup import Export, add, child, listed
from pose_sim.calibration.export.mjcf_bodies import Bodies, placement
from pose_sim.calibration.export.mjcf_drives import Drives
from pose_sim.calibration.export.mjcf_shapes import Shapes
from pose_sim.calibration.export.omissions import omissions, unconfigured
from pose_sim.model import Model
from pose_sim.simulator import Simulator

_HELD = {
    "": "time_step gravity",
    "controller.": "mode rate delay velocity_feedforward gravity_compensation",
    "ground.": "enabled height friction",
    "contact.": "enabled friction self_collision exclude",
    "joints.": "stiffness damping integral effort_limit lower_limit upper_limit armature passive_damping "
    "friction initial_position gravity_compensation",
    "links.": "mass center inertia payload.mass payload.center payload.known friction",
    "extra_joints.": "enabled",
    "objects.": "box sphere cylinder capsule mesh scale mass friction pose",
    "transmissions.": "joints matrix armature friction passive_damping",
}
"""The keys that are written. Where one cannot be for some joint or link, its writer says so."""
_HARD = (0.9999, 0.9999, 0.001)
"""The highest impedance that MuJoCo allows."""
_HINGE_LENGTH = 0.1


def as_mjcf(sim: Simulator, folder: Path) -> Export:
    """The result is for that folder."""
    model = sim.model
    root = Node("mujoco", model=model.name)
    _write_options(root, model)
    drives = Drives(sim)
    bodies = Bodies(sim, drives, add(root, "worldbody"))
    shapes = Shapes(sim, root, bodies, folder)
    loops = list(_write_loops(root, model, bodies))
    _write_mimics(root, model)
    transmissions = list(_write_transmissions(root, model))
    controls = drives.write(root, bodies.joint_names)
    if bodies.start:
        add(add(root, "keyframe"), "key", name="start", qpos=bodies.start, ctrl=controls or None)

    held = {"bodies", *(prefix + key for prefix, keys in _HELD.items() for key in keys.split())}
    left_out = [
        *omissions(model, unconfigured(model.settings), held),
        *listed("Extra joints that are pistons", loops),
        *listed("The armature that transmissions share between branches of the tree", transmissions),
        *drives.left_out(),
        *bodies.left_out(),
        *shapes.left_out(),
    ]
    return Export(root, left_out, [*drives.notes(), *bodies.notes(), *shapes.notes()])


def _write_options(root: Node, model: Model) -> None:
    settings = model.settings
    # A moving body must have a mass, and a link that is only a frame has none.
    add(root, "compiler", angle="radian", inertiafromgeom=False, boundmass=1e-12, boundinertia=1e-14)
    is_sampled = settings.controller.mode == "explicit"
    integrator = "Euler" if is_sampled else "discrete"
    option = add(root, "option", timestep=settings.time_step, gravity=settings.gravity, integrator=integrator)
    add(option, "flag", refsafe="disable", diagexact="enable")
    # Limits, dry friction and equalities are rigid here, so they are as hard as is stable there.
    defaults = add(root, "default")
    within_a_step = (2 * settings.time_step, 0.5) if is_sampled else (0.2 * settings.time_step, 1)
    friction = {"solreffriction": (2 * settings.time_step, 1), "solimpfriction": _HARD}
    add(defaults, "joint", solreflimit=within_a_step, solimplimit=_HARD, **friction)
    add(defaults, "tendon", **friction)
    add(defaults, "equality", solref=within_a_step, solimp=_HARD)


def _write_mimics(root: Node, model: Model) -> None:
    """MuJoCo relates the two joints' distances from their start, where the offset is already met."""
    for joint in model.movable_joints:
        if mimic := joint.mimic:
            ratio = (0, mimic.multiplier, 0, 0, 0)
            add(child(root, "equality"), "joint", joint1=joint.name, joint2=mimic.leader, polycoef=ratio)


def _write_loops(root: Node, model: Model, bodies: Bodies) -> Iterator[str]:
    """Yields those that have no equality. A hinge is two ball joints on its axis."""
    for joint in model.extra_joints:
        if joint.type == "piston":
            yield joint.name
            continue
        ends = (joint.link1, joint.link1_from_joint), (joint.link2, joint.link2_from_joint)
        for suffix, along in (("", 0.0), ("/axis", _HINGE_LENGTH))[: 1 + (joint.type == "hinge")]:
            name, shift = joint.name + suffix, (*np.multiply(joint.axis, along), 0, 0, 0, 1)
            for end, (link, frame) in enumerate(ends, 1):
                add(
                    bodies.of[link],
                    "site",
                    name=f"{name}/{end}",
                    **placement(rotations.compose(frame, shift)),
                )
            add(
                child(root, "equality"),
                "weld" if joint.type == "fixed" else "connect",
                name=name,
                site1=f"{name}/1",
                site2=f"{name}/2",
                active=model.settings.extra_joints[joint.name].enabled,
            )


def _write_transmissions(root: Node, model: Model) -> Iterator[str]:
    """Each motor is a tendon. Yields those whose inertia has no place in MuJoCo's sparse mass matrix."""
    for name, own in model.settings.transmissions.items():
        for motor, row in enumerate(own.matrix):
            tendon = add(
                child(root, "tendon"),
                "fixed",
                name=f"{name}/{motor + 1}",
                armature=own.armature[motor],
                damping=own.passive_damping[motor],
                frictionloss=own.friction[motor],
            )
            turning = {joint: ratio for joint, ratio in zip(own.joints, row, strict=True) if ratio}
            for joint, ratio in turning.items():
                add(tendon, "joint", joint=joint, coef=ratio)
            if own.armature[motor] and not any(turning.keys() <= _chain(model, joint) for joint in turning):
                yield name


def _chain(model: Model, name: str) -> set[str]:
    """A joint, and those that carry it."""
    chain = [model.joint[name]]
    while (parent := chain[-1].parent) is not None:
        chain.append(model.inbound_joint[parent])
    return {joint.name for joint in chain}
