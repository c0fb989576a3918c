"""The joint state broadcaster: which joints and interfaces it shows, and on which topics."""

from __future__ import annotations

import numpy as np

from pose_sim.control.controllers.controller import Controller
from pose_sim.control.controllers.hardware import Hardware
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.controllers.reported_state import FIELDS
from pose_sim.errors import ConfigError, suggestion
from pose_sim.rotations import Array


class Broadcaster(Controller):
    def __init__(self, declaration: Declaration, hardware: Hardware) -> None:
        prefix = "~/" if declaration.flag("use_local_topics") else ""
        topic = declaration.topic(f"{prefix}joint_states")
        self.topic = None if topic == "joint_states" else topic
        """None for `joint_states` itself, which the node always publishes, with every joint."""
        dynamic = declaration.flag("publish_dynamic_joint_states", default=True)
        self.dynamic_topic = declaration.topic(f"{prefix}dynamic_joint_states") if dynamic else None
        # What would shape `joint_states` is left unasked, and so is named as having no effect.
        shape = declaration if self.topic else Declaration(declaration.name, declaration.type)
        joints, interfaces = shape.names("joints", ()), shape.names("interfaces", ())
        if not (joints and interfaces):
            joints, interfaces = hardware.state.joints, FIELDS
        self.absent_interfaces = [name for name in interfaces if name not in FIELDS]
        interfaces = tuple(name for name in interfaces if name in FIELDS)
        super().__init__(declaration, hardware, joints, (), interfaces, commanded=())

        self.frame_id = shape.text("frame_id", "base_link")
        self.names = tuple(dict.fromkeys((*joints, *shape.names("extra_joints", ()))))
        self._columns = [_column(hardware.state.joints, joint) for joint in joints]
        self._rows = _field_rows(shape, interfaces)

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(self._rows)

    def read(self) -> Array:
        """Rows of positions, velocities and efforts. What it does not show is NaN, and extra joints are 0."""
        state, count = self._hardware.state.read(), len(self._columns)
        table = np.zeros((len(FIELDS), len(self.names)))
        for row, field in zip(table, FIELDS, strict=True):
            row[:count] = state[self._rows[field], self._columns] if field in self._rows else np.nan
        return table


def _field_rows(declaration: Declaration, interfaces: tuple[str, ...]) -> dict[str, int]:
    """Each field of a JointState that is filled, with its row of the state."""
    mapped = {declaration.text(f"map_interface_to_joint_state.{field}", field): field for field in FIELDS}
    field_of = {
        source: field for source, field in mapped.items() if field not in interfaces and field != source
    }
    return {field_of.get(name, name): FIELDS.index(name) for name in interfaces}


def _column(joints: tuple[str, ...], name: str) -> int:
    if name not in joints:
        raise ConfigError(f"there is no joint {name!r}. {suggestion(name, joints)}")
    return joints.index(name)
