"""A controller's command interfaces: the joints' drives, or the references of the controllers behind it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pose_sim.control.controllers.chaining.references import Feed, References
from pose_sim.control.controllers.hardware import Hardware
from pose_sim.control.controllers.reported_state import FIELDS
from pose_sim.control.setpoints.spline import Setpoint, Spline
from pose_sim.control.setpoints.track import LARGEST_VALUE
from pose_sim.errors import ConfigError, suggestion
from pose_sim.rotations import Array

if TYPE_CHECKING:
    from pose_sim.control.controllers.controller import Goal


class _Claim(NamedTuple):
    place: int
    """Among the claims."""
    column: int
    """Of its joint, among those that the claims name."""
    interface: str
    name: str
    """As the controller behind knows it."""


class Outlet:
    """Claims are `joint/interface`, or `controller/joint/interface`.

    Splines and setpoints have a column for each joint, in the order in which the claims name them.
    """

    def __init__(self, hardware: Hardware, claims: Sequence[str]) -> None:
        self._hardware, self._commander = hardware, hardware.commander
        joints = list(dict.fromkeys(claim.rpartition("/")[0] for claim in claims))
        self.dofs = hardware.dofs(joints)
        groups: dict[str, list[_Claim]] = {}
        for place, claim in enumerate(claims):
            joint, _, interface = claim.rpartition("/")
            exporter = hardware.exporter_of(joint)
            name = claim.removeprefix(f"{exporter}/") if exporter else claim
            if exporter and name not in (known := hardware.references[exporter].names):
                raise ConfigError(f"{exporter!r} has no reference {name!r}. {suggestion(name, known)}")
            groups.setdefault(exporter, []).append(_Claim(place, joints.index(joint), interface, name))
        self._direct, self._chained = groups.pop("", []), groups
        self.following = {exporter: [claim.name for claim in own] for exporter, own in groups.items()}
        """The controllers behind it, each with the references that it claims."""

        self._columns = np.array(sorted({claim.column for claim in self._direct}), np.intp)
        self._joints = joints
        self._driven = [claim for claim in self._direct if claim.interface in FIELDS]
        self._written = np.zeros((len(FIELDS), len(joints)), bool)
        """What the last `write` gave the drives, but for a feedforward."""

    def require_drives(self) -> None:
        """For a controller that would have no effect through any other interface of a joint."""
        for claim in self._direct:
            if claim.interface not in FIELDS:
                raise ConfigError(f"a drive does not take {claim.name}, only {', '.join(FIELDS)}.")

    def write(self, values: Array, owner: Goal) -> None:
        """One for each claim, which stands until the next. NaN leaves that interface as it is."""
        values = np.clip(values, -LARGEST_VALUE, LARGEST_VALUE)
        for references, claims in self._behind(owner):
            if given := {
                each.name: values[each.place] for each in claims if not np.isnan(values[each.place])
            }:
                references.write(given, owner)
        table = np.full(self._written.shape, np.nan)
        for claim in self._driven:
            table[FIELDS.index(claim.interface), claim.column] = values[claim.place]
        if not np.isnan(table).all():
            self._drive(table, owner)

    def follow(self, spline: Spline, owner: Goal | None = None, *, own_velocities: bool = False) -> None:
        """A drive follows it in every step, whichever of its interfaces are claimed."""
        for references, claims in self._behind(owner):
            feeds = {
                claim.name: Feed(spline, Setpoint._fields.index(claim.interface), claim.column)
                if claim.interface in Setpoint._fields
                else 0.0
                for claim in claims
            }
            references.write(feeds, owner)
        if len(self._columns):
            own = spline.columns(self._columns) if self._chained else spline
            self._hardware.follow(self.dofs[self._columns], own, owner, own_velocities=own_velocities)

    def add_efforts(self, efforts: Array, owner: Goal) -> None:
        """A feedforward for each joint, beside the spline that it follows."""
        for references, claims in self._behind(owner):
            references.write(
                {each.name: efforts[each.column] for each in claims if each.interface == "effort"}, owner
            )
        self._commander.add_efforts(self.dofs[self._columns], efforts[self._columns])

    def setpoint(self) -> Array:
        """Rows of positions, velocities and accelerations. Where it claims no reference, the drive's."""
        table = np.array(self._commander.setpoint())[:, self.dofs]
        for references, claims in self._behind():
            values = references.at(self._commander.time, (claim.name for claim in claims))
            for claim, value in zip(claims, values, strict=True):
                if claim.interface in Setpoint._fields and not np.isnan(value):
                    table[Setpoint._fields.index(claim.interface), claim.column] = value
        return table

    def withdraw_efforts(self) -> None:
        """Those that `write` gave, which would otherwise stand beside any later command."""
        dofs = self.dofs[[claim.column for claim in self._driven if claim.interface == "effort"]]
        if len(pushed := dofs[self._hardware.efforts[dofs] != 0]):
            self._hardware.efforts[pushed] = 0.0
            self._commander.add_efforts(pushed, self._hardware.efforts[pushed])

    def stop(self) -> None:
        """Ends what `write` began. A position stands by itself, and any other joint brakes."""
        self._rest_references()
        if (slack := self._written.any(axis=0) & ~self._written[0]).any():
            self._commander.brake(self.dofs[slack])

    def _drive(self, table: Array, owner: Goal) -> None:
        """On a joint that another controller steers, an effort adds to that one's."""
        hardware, given = self._hardware, ~np.isnan(table)
        hardware.efforts[self.dofs[given[2]]] = table[2, given[2]]
        taken = given[0] | given[1]
        for column in np.flatnonzero(given[2] & ~taken):
            taken[column] = not hardware.is_steered(self._joints[column])
        if taken.any():
            positions, velocities, efforts = table[:, taken]
            self._commander.command(
                self.dofs[taken], positions, velocities, efforts, owner=owner, expires=False
            )
        self._written = given & taken
        named = self.dofs[given.any(axis=0)]
        self._commander.add_efforts(named, hardware.efforts[named])

    def _behind(self, owner: Goal | None = None) -> Iterator[tuple[References, list[_Claim]]]:
        """They are looked up each time, since a spawner may have replaced one."""
        if owner and self._chained:
            owner.on_displaced = self._rest_references  # A goal that loses one joint stops the others.
        for exporter, claims in self._chained.items():
            yield self._hardware.references[exporter], claims

    def _rest_references(self) -> None:
        for exporter, names in self.following.items():
            self._hardware.references[exporter].rest(names, self._commander.time)
