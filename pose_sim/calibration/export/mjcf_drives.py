"""The drives as MuJoCo's actuators, and gravity compensation as its `gravcomp`."""

import math
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element as Node

import numpy as np

from pose_sim.analysis.loads import least_inertias
from pose_sim.calibration.export.markup import add, assign, child, listed
from pose_sim.dynamics import fields
from pose_sim.model.config.values import Number
from pose_sim.simulator import Simulator, batch_of
from pose_sim.simulator.modes import DriveSettings

_FAR = 1e9
_NARROWEST = 1e-9


def interval(lower: Number, upper: Number) -> tuple[float, float] | None:
    """MuJoCo's ranges have two ends, which differ."""
    if math.isinf(lower) and math.isinf(upper):
        return None
    return max(float(lower), -_FAR), min(max(float(upper), float(lower) + _NARROWEST), _FAR)


class Drives:
    def __init__(self, sim: Simulator) -> None:
        batch = batch_of(sim)
        self._model, self._tree, self._start = sim.model, batch.tree, np.asarray(sim.positions)[0]
        values = DriveSettings(batch.mechanism, batch.declared, batch.gains).fields(batch.modes)
        self._stiffness, self._damping, self._limit, compensated = (
            values[field][0]
            for field in (fields.STIFFNESS, fields.DAMPING, fields.EFFORT_LIMIT, fields.COMPENSATED)
        )
        self._integral = self._model.per_dof("integral")
        self._least = least_inertias(batch.mechanism, batch.gains.rotors)[0] if self._model.num_dofs else {}
        self._compensated = compensated > 0
        for dof, leader, _ in self._model.followers:
            self._compensated[dof] = self._compensated[leader]

    def acts_on(self, dof: int) -> bool:
        return self._has_gains(dof) or bool(self._compensated[dof])

    def carries(self, link: str) -> bool:
        """MuJoCo compensates a body's weight on all of the joints that carry it, or on none."""
        dofs = self._carriers(link)
        return bool(dofs) and bool(self._compensated[dofs].all())

    def of_joint(self, dof: int, kind: str) -> dict[str, object]:
        """What puts gravity compensation within the effort limit."""
        if not self._compensated[dof] or kind == "ball" or self._tree.joints[dof].mimic:
            return {}
        return {
            "actuatorgravcomp": True,
            "actuatorfrcrange": self._efforts(dof),
            "actuatorfrclimited": self._switch(dof),
        }

    def write(self, root: Node, names: Mapping[int, str]) -> list[float]:
        """An actuator for each of MuJoCo's joints with gains, in our order. Returns the first ctrl."""
        controls: list[float] = []
        settings, balls = self._model.settings, {dofs.start for dofs in self._tree.balls}
        for dof in filter(self._has_gains, sorted(names)):
            stiffness, damping, integral = self._stiffness[dof], self._damping[dof], self._integral[dof]
            tag = (
                "orientation"
                if dof in balls
                else "pid"
                if integral
                else "position"
                if stiffness
                else "velocity"
            )
            node = add(child(root, "actuator"), tag, name=names[dof], joint=names[dof])
            assign(node, kp=None if tag == "velocity" else stiffness, kv=damping)
            if tag == "pid":
                windup = self._limit[dof] / integral if self._efforts(dof) else None
                assign(node, ki=integral, imax=windup, input="pos")
            if (efforts := self._efforts(dof)) and not self.of_joint(dof, "ball" if dof in balls else ""):
                assign(
                    node,
                    forcerange=(0, efforts[1]) if dof in balls else efforts,
                    forcelimited=self._switch(dof),
                )
            if delay := settings.controller.delay:
                assign(node, delay=delay, nsample=math.ceil(delay / settings.time_step) + 2, interp="linear")
            controls += (
                [0.0] if tag == "velocity" else self._start[dof : dof + (3 if dof in balls else 1)].tolist()
            )
        return controls

    def left_out(self) -> Iterator[str]:
        controller, h = self._model.settings.controller, self._model.settings.time_step
        if controller.mode == "explicit" and controller.rate * h < 1 - 1e-6:
            yield f"controller.rate = {controller.rate:g}: the loop samples at every step"
        mixed = (
            self._tree.joints[dof].name
            for name, link in self._model.settings.links.items()
            if (link.mass or link.payload.mass) and not self.carries(name)
            for dof in self._carriers(name)
            if self._compensated[dof]
        )
        yield from listed("Gravity compensation of links that an uncompensated joint carries too, on", mixed)
        if stiff := [dof for dof in range(self._model.num_dofs) if self._switch(dof) is False]:
            yield from listed(
                "joints.effort_limit is switched off where MuJoCo's clamp would chatter, until time_step is "
                f"below {min(map(self._longest_step, stiff)):.2g} or the gains are lower",
                (self._tree.joints[dof].name for dof in stiff),
            )
        balls = (dofs.start for dofs in self._tree.balls if self._has_gains(dofs.start))
        limited = (self._tree.joints[dof].name for dof in balls if self._efforts(dof))
        yield from listed(
            "A ball's effort limit for each axis, which becomes one of the whole torque", limited
        )

    def notes(self) -> Iterator[str]:
        controller, joints = self._model.settings.controller, self._tree.joints
        driven = list(filter(self._has_gains, range(len(joints))))
        if any(self._stiffness[dof] for dof in driven):
            yield "An actuator has its joint's name, and its ctrl is that joint's target."
        if controller.infers_velocity and any(self._stiffness[dof] and self._damping[dof] for dof in driven):
            yield (
                "MuJoCo infers no velocity from a moving target (controller.velocity_feedforward). Set "
                "ctrl = target + kv / kp * target velocity, or the joint lags by kv / kp seconds."
            )
        dampers = (joints[dof].name for dof in driven if not (self._stiffness[dof] or self._integral[dof]))
        yield from listed("With no stiffness, ctrl is the target velocity of", dampers)
        integrating = [joints[dof].name for dof in driven if self._integral[dof]]
        yield from listed("MuJoCo's integral does not stand still at a limit, for", integrating)
        yield from listed(
            'An integral would add up that velocity term. Give input="pos vel", and the velocity as a second '
            "ctrl, to",
            integrating if controller.infers_velocity else (),
        )
        if controller.delay and driven:
            yield "The delay starts full of zeros. Fill it with the first targets, by mj_initCtrlHistory."

    def _has_gains(self, dof: int) -> bool:
        return bool(self._stiffness[dof] or self._damping[dof] or self._integral[dof])

    def _efforts(self, dof: int) -> tuple[float, float] | None:
        limit = self._model.settings.joints[self._tree.joints[dof].name].effort_limit
        return interval(-limit, limit)

    def _switch(self, dof: int) -> bool | None:
        """False for an effort limit that must be off. Any other is on by default."""
        is_too_stiff = self._model.settings.time_step > self._longest_step(dof)
        return False if is_too_stiff and self._efforts(dof) else None

    def _longest_step(self, dof: int) -> float:
        """At which h damping + h² stiffness is the least inertia that the drive meets.

        MuJoCo clamps the effort at the start of a step, and a drive that it has clamped is explicit. With
        longer steps that overshoots into the opposite limit, for ever.
        """
        stiffness, damping = self._stiffness[dof], self._damping[dof]
        if not (stiffness or damping) or self._model.settings.controller.mode == "explicit":
            return math.inf
        least = self._least[self._tree.joints[dof].name]
        return float(2 * least / (damping + math.sqrt(damping**2 + 4 * stiffness * least)))

    def _carriers(self, link: str) -> list[int]:
        tree = self._tree
        return [dof for body in tree.path(tree.frames[link].body) for dof in tree.bodies[body].dofs]
