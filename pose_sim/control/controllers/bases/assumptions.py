"""The friction that a base's controller implies, for the links of a URDF that was not written for contact."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from pose_sim import rotations
from pose_sim.control.controllers.bases.chassis import Chassis
from pose_sim.control.controllers.bases.drive import Drive
from pose_sim.control.controllers.bases.kinds import kind_of
from pose_sim.control.controllers.bases.mecanum import MecanumDrive
from pose_sim.control.controllers.bases.odometry import Twist
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.errors import PoseSimError
from pose_sim.model import Model, update_model
from pose_sim.model.description import Joint
from pose_sim.model.notes import Notes

Assumption = tuple[str, str, dict[str, Any]]
"""What is said, of which link, and its keys."""


def ready_to_drive(model: Model, declarations: Iterable[Declaration], notes: Notes) -> Model:
    """What the URDF or the configuration says of a link stands."""
    links = {}
    for declaration in declarations:
        if not (kind := kind_of(declaration)):
            continue
        try:
            drive = kind(declaration)
            chassis = Chassis(model, drive)
        except PoseSimError:  # The manager names it.
            continue
        if chassis.rolls and model.settings.has_contact:
            for assume in (_casters, _rollers, _skates):
                for sentence, link, keys in assume(model, drive, chassis):
                    notes.add(sentence, link)
                    links[link] = keys
    return update_model(model, {"links": links}) if links else model


def _casters(model: Model, drive: Drive, chassis: Chassis) -> Iterator[Assumption]:
    sentence = "A caster that is a fixed link, and is given no friction, slides freely"
    for link in chassis.solids(chassis.carrier) if chassis.carrier else ():
        if re.search("cast[eo]r", link, re.IGNORECASE) and model.settings.links[link].friction is None:
            yield sentence, link, {"friction": 0.0}


def _rollers(model: Model, drive: Drive, chassis: Chassis) -> Iterator[Assumption]:
    """A mecanum wheel grips in the direction whose motion makes it turn."""
    if not isinstance(drive, MecanumDrive):
        return
    sentence = "A mecanum wheel that is given no direction of friction grips along its rollers' axles alone"
    forward, left = (drive.speeds_for(twist).tolist() for twist in (Twist(x=1.0), Twist(y=1.0)))
    for wheel, x, y in zip(chassis.wheels, forward, left, strict=True):
        for link in _undirected(model, chassis, wheel):
            keys = {"friction_direction": [x, y, 0.0], "friction_frame": chassis.link}
            yield sentence, link, {"friction_across": 0.0, **keys}


def _skates(model: Model, drive: Drive, chassis: Chassis) -> Iterator[Assumption]:
    sentence = "A steered wheel that has no joint to roll on slides freely ahead, and grips sideways"
    for joint in chassis.steering:
        for link in _undirected(model, chassis, joint):
            if model.settings.links[link].friction is None:
                sideways = rotations.rotate(rotations.conjugate(chassis.pose(link)[3:]), [0, 1, 0])
                yield sentence, link, {"friction_across": 0.0, "friction_direction": sideways.tolist()}


def _undirected(model: Model, chassis: Chassis, leader: Joint) -> list[str]:
    """The solids that a joint and its followers end in, of those whose friction has no direction."""
    joints = (joint for joint in chassis.coupled(leader) if not chassis.carries_joints(joint))
    links = (link for joint in joints for link in chassis.solids(joint))
    return [link for link in links if model.settings.links[link].friction_direction is None]
