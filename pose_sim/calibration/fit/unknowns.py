"""What a fit may change, and how far it is expected to be from the model's own value.

A parameter's name is its dotted configuration key, with [i] for a vector's entry, or one of the few below.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pose_sim.calibration.compare.efforts import rigid_efforts
from pose_sim.calibration.fit.estimation import Burden, Parameter
from pose_sim.calibration.fit.segments import Segment
from pose_sim.simulator import Simulator

ENCODER_DELAY = "joints.*.encoder.delay"
EFFORT_LEAD = "lead of the recorded efforts"
"""Recorders differ in whether a sample holds the effort that led to its state, or the one that follows."""
RIPPLE_PHASE = "lead of the commands in the recorded efforts"
"""Held commands make a sawtooth of the effort, and whole steps cannot place a sample on it exactly."""

_ENTRY = re.compile(r"(.*)\[\d\]")
_STIFF = 60.0  # rad/s.

# Every joint has friction, but most models have about the right masses, and most arms carry nothing.
_LIKELY, _PLAUSIBLE = Burden(1.0), Burden(3.0)
_OFFSET, _BACKLASH = Burden(2.0, 0.001), Burden(3.0, 0.005)
_PAYLOAD, _LINKS = Burden(3.5, 0.01), Burden(2.0, 0.02)


def is_setting(name: str) -> bool:
    """Other parameters describe a recording, and not the robot."""
    return name.startswith(("joints.", "links.", "controller."))


def as_settings(values: Mapping[str, Any], joints: Iterable[str]) -> dict[str, Any]:
    """The dotted settings that some parameters' values stand for, on a robot with those fitted joints."""
    settings: dict[str, Any] = {}
    vectors: dict[str, list[Any]] = {}
    for name, value in values.items():
        if name == ENCODER_DELAY:
            settings |= {f"joints.{joint}.encoder.delay": value for joint in joints}
        elif entry := _ENTRY.fullmatch(name):
            vectors.setdefault(entry[1], []).append(value)
        elif is_setting(name):
            settings[name] = value
    return settings | {name: np.stack(entries, axis=-1) for name, entries in vectors.items()}


class Unknowns:
    def __init__(self, sim: Simulator, segments: Sequence[Segment]) -> None:
        model = self._model = sim.model
        self._sim = sim
        positions, efforts = (
            np.concatenate([getattr(p.measured, name) for p in segments]) for name in ("positions", "efforts")
        )
        dofs = {joint.name: model.dofs[joint.name].start for joint in model.movable_joints if not joint.mimic}
        self.joints = [joint for joint, dof in dofs.items() if not np.isnan(positions[:, dof]).all()]
        self.sensed = [joint for joint in self.joints if not np.isnan(efforts[:, dofs[joint]]).all()]
        """Those whose efforts were recorded too."""

        rigid = np.concatenate([rigid_efforts(sim, segment.motion) for segment in segments])
        speeds = np.concatenate([segment.motion.velocities for segment in segments])
        self._speeds = {joint: max(_rms(speeds[:, dofs[joint]]), 0.1) for joint in self.joints}
        # For each joint, the size of the efforts that the model may be missing.
        self._efforts = {}
        for joint in self.joints:
            own, needed = model.settings.joints[joint], rigid[:, dofs[joint]]
            strength = min(float(np.nan_to_num(own.effort_limit, posinf=10.0)), 300.0)
            if joint in self.sensed:
                unexplained = efforts[:, dofs[joint]] / own.effort_sensor.scale - needed
                self._efforts[joint] = max(_rms(unexplained), 0.002 * strength)
            else:
                self._efforts[joint] = max(_rms(needed), 0.03 * strength)

    def gains(
        self, joints: Iterable[str], guess: Mapping[str, float], given: Collection[str]
    ) -> list[Parameter]:
        """Near those given, or else near the guess, but no stiffer than a stiff servo.

        A robot that tracks well fits any high gains, and the highest would turn the least roughness in
        another log's commands into efforts.
        """
        parameters = []
        for joint in joints:
            own, prefix = self._model.settings.joints[joint], f"joints.{joint}."
            inertia = self._inertia(joint) + guess.get(prefix + "armature", 0.0)
            stiffness, damping = (
                guess.get(prefix + key, getattr(own, key)) for key in ("stiffness", "damping")
            )
            shrink = min(1.0, inertia * _STIFF**2 / max(stiffness, 1e-9))
            for key, centre in (("stiffness", stiffness * shrink), ("damping", damping * shrink**0.5)):
                centre = (prefix + key in given and getattr(own, key)) or centre or 1.0
                parameters.append(Parameter(prefix + key, float(centre), 0.7, logarithmic=True))
        return parameters

    def usual(self) -> list[Parameter]:
        """What every fit tries, whatever the controller."""
        return self._mechanics() + self._offsets() + self._payloads()

    def _mechanics(self) -> list[Parameter]:
        """Armature, and viscous and Coulomb friction."""
        parameters = []
        for joint in self.joints:
            own, effort = self._model.settings.joints[joint], self._efforts[joint]
            for key, spread, burden in (
                ("armature", max(self._inertia(joint) / 2, effort / 10), _PLAUSIBLE),
                ("passive_damping", effort / self._speeds[joint], _LIKELY),
                ("friction", effort, _LIKELY),
            ):
                parameters.append(_optional(f"joints.{joint}.{key}", getattr(own, key), spread, burden, 0.0))
        return parameters

    def _offsets(self) -> list[Parameter]:
        joints = self._model.settings.joints
        return [
            _optional(
                f"joints.{joint}.effort_sensor.offset",
                joints[joint].effort_sensor.offset,
                self._efforts[joint] / 2,
                _OFFSET,
            )
            for joint in self.sensed
        ]

    def scales(self) -> list[Parameter]:
        """For efforts in other units, such as motor current."""
        joints = self._model.settings.joints
        return [
            Parameter(
                f"joints.{joint}.effort_sensor.scale",
                float(joints[joint].effort_sensor.scale),
                2.0,
                logarithmic=True,
            )
            for joint in self.sensed
            if np.all(joints[joint].effort_sensor.scale > 0)
        ]

    def _payloads(self) -> list[Parameter]:
        """At the end of each arm: past the last turning joint that was recorded."""
        links, parameters = self._model.settings.links, []
        carrying = [name for name, link in links.items() if link.payload.mass]
        moving_mass = sum(float(links[self._model.joint[joint].child].mass) for joint in self.joints)
        for name in carrying or self._tips():
            payload, group = links[name].payload, f"the payload of {name}"
            parameters.append(
                Parameter(
                    f"links.{name}.payload.mass",
                    float(payload.mass),
                    0.2 * moving_mass + 1e-3,
                    0.0,
                    group=group,
                    burden=_PAYLOAD,
                )
            )
            center = payload.center if payload.mass else links[name].center
            parameters += _vector(f"links.{name}.payload.center", center, 0.15, group, _PAYLOAD)
        return parameters

    def links(self) -> list[Parameter]:
        """Masses and their centres. Whole inertia tensors would fit one motion, and no other."""
        parameters, group = [], "the masses of the links"
        for name in (self._model.joint[joint].child for joint in self.joints):
            link = self._model.settings.links[name]
            if link.mass > 0:
                parameters.append(
                    Parameter(
                        f"links.{name}.mass",
                        float(link.mass),
                        0.1,
                        logarithmic=True,
                        group=group,
                        burden=_LINKS,
                    )
                )
                parameters += _vector(f"links.{name}.center", link.center, 0.01, group, _LINKS)
        return parameters

    def backlash(self, joints: Iterable[str]) -> list[Parameter]:
        settings = self._model.settings.joints
        return [
            _optional(f"joints.{joint}.backlash", settings[joint].backlash or 0.0, 0.01, _BACKLASH, 0.0)
            for joint in joints
        ]

    def encoder_delay(self) -> Parameter:
        delay = max(float(self._model.settings.joints[joint].encoder.delay) for joint in self.joints)
        return _optional(ENCODER_DELAY, delay, 0.01, _PLAUSIBLE, 0.0)

    def effort_lead(self) -> list[Parameter]:
        return [_optional(EFFORT_LEAD, 0.0, 0.003, _PLAUSIBLE)] if self.sensed else []

    def ripple_phase(self) -> list[Parameter]:
        return [_optional(RIPPLE_PHASE, 0.0, 0.001, _PLAUSIBLE)] if self.sensed else []

    def _inertia(self, joint: str) -> float:
        return float(np.max(self._sim.joint_loads[joint].inertia))

    def _tips(self) -> list[str]:
        model = self._model
        turning = [joint for joint in self.joints if model.joint[joint].type != "prismatic"] or self.joints
        tips = [model.joint[joint].child for joint in turning]
        for joint in turning:
            link = model.joint[joint].parent
            while link is not None:
                tips = [tip for tip in tips if tip != link]
                link = model.inbound_joint[link].parent
        return tips


def _optional(name: str, centre: Any, spread: float, burden: Burden, lower: float = -np.inf) -> Parameter:
    return Parameter(name, float(centre), spread, lower, group=name, burden=burden)


def _vector(name: str, centre: Sequence[Any], spread: float, group: str, burden: Burden) -> list[Parameter]:
    return [
        Parameter(f"{name}[{axis}]", float(value), spread, group=group, burden=burden)
        for axis, value in enumerate(centre)
    ]


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.nanmean(values**2)))
