"""What a fit may change, and how far it is expected to be from the model's own value."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pose_sim.calibration.compare.efforts import rigid_efforts
from pose_sim.calibration.fit.estimation import Burden, Parameter
from pose_sim.calibration.fit.naming import AT_REST, EFFORT_LEAD, ENCODER_DELAY, INERTIA, RIPPLE_PHASE
from pose_sim.calibration.fit.segments import Segment
from pose_sim.simulator import Simulator

LINKS = "the inertias of the links"

_STILL = 1e-3  # rad, and a tenth of it in metres.
_STIFF = 60.0  # rad/s.

# Every joint has friction, but most models have about the right masses, and most arms carry nothing.
_LIKELY, _PLAUSIBLE, _UNLIKELY = Burden(1.0), Burden(3.0), Burden(3.5)
_OFFSET, _BACKLASH, _STRIBECK = Burden(2.0, 0.001), Burden(3.0, 0.005), Burden(3.0, 0.004)
_PAYLOAD, _LINKS = Burden(3.5, 0.01), Burden(2.0, 0.02)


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

        self.moving = [joint for joint in self.joints if self._exceeds_noise(joint, segments, _travel)]
        self.strained = [joint for joint in self.joints if self._exceeds_noise(joint, segments, _strain)]
        """Those that are off their commands. Of a joint that is neither, the logs show only noise."""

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

    def _exceeds_noise(
        self, joint: str, segments: Sequence[Segment], size: Callable[[Segment, str, int], float]
    ) -> bool:
        least = _STILL / (10 if self._model.joint[joint].type == "prismatic" else 1)
        return any(size(segment, joint, self._model.dofs[joint].start) > least for segment in segments)

    @property
    def hidden(self) -> list[str]:
        """What is not even tried."""
        standing = [joint for joint in self.joints if joint not in self.moving]
        return [
            f"joints.{joint}.{key}"
            for joint in standing
            for key in ("armature", "passive_damping", "friction")
        ]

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
                group = f"the gains of {joint}"
                parameters.append(Parameter(prefix + key, float(centre), 0.7, logarithmic=True, group=group))
        return parameters

    def usual(self) -> list[Parameter]:
        """What every fit tries, whatever the controller."""
        return [*self._mechanics(), *self._motors(), *self._offsets(), *self._payloads()]

    def _spreads(self, joint: str) -> dict[str, float]:
        effort = self._efforts[joint]
        return {
            "armature": max(self._inertia(joint) / 2, effort / 10),
            "passive_damping": effort / self._speeds[joint],
            "friction": effort,
        }

    def _mechanics(self) -> Iterator[Parameter]:
        """Armature, and viscous and Coulomb friction. A transmission's motors are preferred."""
        model = self._model
        for joint in self.moving:
            dof = model.dofs[joint].start
            is_geared, has_motor = any(dof in row for row in model.gearing), [dof] in map(list, model.gearing)
            for key, spread in self._spreads(joint).items():
                given = getattr(model.settings.joints[joint], key)
                if given or not is_geared:
                    burden = _PLAUSIBLE if key == "armature" else _LIKELY
                    yield _optional(f"joints.{joint}.{key}", given, spread, burden, 0.0)
                elif not has_motor:
                    yield _optional(f"joints.{joint}.{key}", given, spread / 5, _UNLIKELY, 0.0)

    def _motors(self) -> Iterator[Parameter]:
        """The same for each motor whose joints were all recorded, on its own side of the gears."""
        for name, own in self._model.settings.transmissions.items():
            for motor, row in enumerate(own.matrix):
                ratios = {
                    self._leader(joint): abs(ratio)
                    for joint, ratio in zip(own.joints, row, strict=True)
                    if ratio
                }
                if not ratios.keys() <= set(self.joints) or ratios.keys().isdisjoint(self.moving):
                    continue
                for key, power in (("armature", 2), ("passive_damping", 2), ("friction", 1)):
                    spread = min(self._spreads(joint)[key] / ratio**power for joint, ratio in ratios.items())
                    burden = _PLAUSIBLE if key == "armature" else _LIKELY
                    yield _optional(
                        f"transmissions.{name}.{key}[{motor}]", getattr(own, key)[motor], spread, burden, 0.0
                    )

    def _leader(self, joint: str) -> str:
        mimic = self._model.joint[joint].mimic
        return mimic.leader if mimic else joint

    def stribeck(self) -> list[Parameter]:
        """Friction at rest may be above that in motion, or below it, as in gears that run in grease."""
        parameters = []
        for joint in self.moving:
            own, prefix = self._model.settings.joints[joint], f"joints.{joint}"
            speed = Parameter(f"{prefix}.stribeck.speed", float(own.stribeck.speed), 1.2, logarithmic=True)
            if own.stribeck.friction is None:
                # A curve that the joint passes in a step or two would only fit the moments of turning.
                at_rest, usual = Parameter(prefix + AT_REST, 1.0, 0.6, 0.0), self._speeds[joint]
                speed = replace(speed, centre=0.2 * usual, lower=0.03 * usual, is_detail=True)
            else:
                at_rest = Parameter(
                    f"{prefix}.stribeck.friction", float(own.stribeck.friction), self._efforts[joint], 0.0
                )
            group, burden = f"the Stribeck friction of {joint}", _STRIBECK if speed.is_detail else _LIKELY
            parameters += [replace(each, group=group, burden=burden) for each in (at_rest, speed)]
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
                group=f"joints.{joint}.effort_sensor.scale",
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
            place = _vector(f"links.{name}.payload.center", center, 0.15, group, _PAYLOAD)
            parameters += [replace(each, is_detail=not payload.mass) for each in place]
        return parameters

    def links(self) -> list[Parameter]:
        """Masses, their centres, and the inertias' sizes. Whole tensors would fit only one motion.

        They are held where a joint has no efforts, since masses and gains can then be scaled together.
        """
        parameters = []
        for joint in self.joints:
            name = self._model.joint[joint].child
            if (link := self._model.settings.links[name]).mass > 0:
                own = [
                    Parameter(f"links.{name}.mass", float(link.mass), 0.15, logarithmic=True),
                    *_vector(f"links.{name}.center", link.center, 0.015, LINKS, _LINKS),
                    Parameter(f"links.{name}{INERTIA}", 1.0, 0.5, 0.05),
                ]
                parameters += [
                    replace(p, group=LINKS, burden=_LINKS, is_held=joint not in self.sensed) for p in own
                ]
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


def _travel(segment: Segment, joint: str, dof: int) -> float:
    return float(np.ptp(segment.motion.positions[:, dof]))


def _strain(segment: Segment, joint: str, dof: int) -> float:
    command = segment.measured.log.signals.get((joint, "command"))
    return _rms(command.at(segment.measured.times) - segment.motion.positions[:, dof]) if command else 0.0


def _optional(name: str, centre: Any, spread: float, burden: Burden, lower: float = -np.inf) -> Parameter:
    return Parameter(name, float(centre), spread, lower, group=name, burden=burden)


def _vector(name: str, centre: Sequence[Any], spread: float, group: str, burden: Burden) -> list[Parameter]:
    return [
        Parameter(f"{name}[{axis}]", float(value), spread, group=group, burden=burden)
        for axis, value in enumerate(centre)
    ]


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.nanmean(values**2)))
