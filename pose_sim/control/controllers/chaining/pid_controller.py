"""The PID controller."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from pose_sim.control.commander import require_distinct
from pose_sim.control.controllers.chaining.chainable import ChainableController
from pose_sim.control.controllers.chaining.pid import Pid
from pose_sim.control.controllers.controller import Goal
from pose_sim.control.controllers.hardware import Hardware
from pose_sim.control.controllers.parameters import Declaration, require_sound
from pose_sim.control.controllers.reported_state import FIELDS, wrapped
from pose_sim.errors import CommandError, ConfigError, suggestion
from pose_sim.rotations import Array

_TOPICS = ("reference", "measured_state", "controller_state")


class PidController(ChainableController):
    """Its tables have a column for each DoF, a row of values and, with two interfaces, a row of rates."""

    def __init__(self, declaration: Declaration, hardware: Hardware) -> None:
        commanded = declaration.names("dof_names")
        self.names = declaration.names("reference_and_state_dof_names", commanded)
        if len(self.names) != len(commanded):
            raise ConfigError("reference_and_state_dof_names must be as many as dof_names.")
        self.is_told_its_state = told = declaration.flag("use_external_measured_states")
        interfaces = declaration.names("reference_and_state_interfaces", choices=() if told else FIELDS)
        if len(interfaces) > 2:
            raise ConfigError("reference_and_state_interfaces is one interface, and at most its derivative.")
        output = (declaration.text("command_interface"),)
        super().__init__(declaration, hardware, self.names, output, () if told else interfaces, commanded)
        self.outlet.require_drives()
        self._measured_dofs = None if told else hardware.dofs(self.names)
        behind = map(hardware.joint_behind, commanded if told else self.names)
        names = [f"{name}/{interface}" for interface in interfaces for name in self.names]
        self._export(names, dict(zip(self.names, behind, strict=True)))
        self.exported_states = self.references.names
        self.topics = {name: declaration.topic(f"~/{name}") for name in _TOPICS}

        prefixes = [f"gains.{name}." for name in commanded]
        self._pids = [Pid(declaration, prefix) for prefix in prefixes]
        self._wraps = np.array([declaration.flag(f"{prefix}angle_wraparound") for prefix in prefixes])
        self._feedforward = np.array([declaration.real(f"{prefix}feedforward_gain") for prefix in prefixes])
        self._feedforward *= declaration.flag("enable_feedforward", default=True)
        self._starts_at_state = declaration.flag("set_current_state_as_first_setpoint", default=True)

        self.reference, self.feedback, self.error = np.full((3, len(interfaces), len(commanded)), np.nan)
        self.output, self.elapsed = np.full(len(commanded), np.nan), 0.0
        """These five are of the last cycle."""
        self._told: Array = self.feedback.copy()

    def set_reference(self, names: Sequence[str], values: Sequence[float], rates: Sequence[float]) -> None:
        """NaN leaves a reference as it is."""
        table = self._table(names, values, rates)
        table[:, np.isnan(table[0])] = np.nan
        pairs = zip(self.references.names, table.ravel().tolist(), strict=True)
        self._refer({name: value for name, value in pairs if not math.isnan(value)})

    def set_state(self, names: Sequence[str], values: Sequence[float], rates: Sequence[float]) -> None:
        self._told = self._table(names, values, rates)

    def reset(self) -> None:
        for pid in self._pids:
            pid.restart(forget=True)
        self._told[:] = np.nan
        super().reset()

    def _begin(self) -> None:
        for pid in self._pids:
            pid.restart()
        self.output[:] = np.nan
        if self._starts_at_state and not self.is_told_its_state:
            self.references.write(dict(zip(self.references.names, self._measure().ravel(), strict=True)))

    def _control(self, goal: Goal, elapsed: float) -> None:
        self.elapsed, self.feedback = elapsed, self._measure()
        # As in ros2_control, a trajectory is sampled for the end of the cycle that begins now.
        self.reference = self.references.at(self._commander.time + self.period).reshape(self.feedback.shape)
        self.error = self.reference - self.feedback
        self.error[0, self._wraps] = wrapped(self.error[0, self._wraps])
        rates = self.error[1] if len(self.error) > 1 else np.full(len(self._pids), np.nan)
        feedforward = self._feedforward * np.nan_to_num(self.reference[-1])
        for dof in np.flatnonzero(~np.isnan(self.error[0])):
            loop = self._pids[dof].output(float(self.error[0, dof]), float(rates[dof]), elapsed)
            self.output[dof] = feedforward[dof] + loop
        self.outlet.write(self.output, goal)

    def _measure(self) -> Array:
        if self._measured_dofs is None:
            return self._told.copy()
        return np.array([self._hardware.measure(each)[self._measured_dofs] for each in self.state_interfaces])

    def _table(self, names: Sequence[str], values: Sequence[float], rates: Sequence[float]) -> Array:
        """A message with no names is in the controller's own order."""
        names = names or self.names
        require_distinct(names, "DoF")
        for name in names:
            if name not in self.names:
                raise CommandError(f"The controller has no DoF {name!r}. {suggestion(name, self.names)}")
        if not len(names) == len(values) == (len(rates) or len(values)) == len(self.names):
            raise CommandError(
                f"The message has {len(names)} names, {len(values)} values and {len(rates)} values_dot, "
                f"for {len(self.names)} DoFs."
            )
        table = np.full_like(self._told, np.nan)
        for row, field, given in zip(table, ("value", "value_dot"), (values, rates), strict=False):
            for name, value in zip(names, given, strict=False):
                require_sound(0.0 if math.isnan(value) else value, f"{field} for {name!r}")
                row[self.names.index(name)] = value
        return table
