"""What a compiled step includes. Whatever is off costs neither time nor memory."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pose_sim.dynamics.forces.law import Law


@dataclass(frozen=True)
class Features:
    laws: frozenset[type[Law]] = frozenset()
    explicit: bool = False
    saturation: bool = False
    gravity_compensation: bool = False
    unknown_payloads: bool = False
    command_delay: bool = False
    encoders: bool = False
    """Whether readings may differ from the state at all."""
    encoder_delay: bool = False
    encoder_noise: bool = False
    large_joint_drives: bool = False
    """Drives or limits on joints with several DoFs."""
    passive: bool = False
    """Joints that no drive holds, whose energy the step must keep."""
    pushes: bool = False
    contact: bool = False
    clutches: bool = False
    """Whether the effort limits bound the link slices too."""
    transmissions: bool = False
    """Whether any has inertia or friction."""
    position_slices: frozenset[str] = frozenset()
    rotation_slices: frozenset[str] = frozenset()

    @property
    def tracked_links(self) -> list[str]:
        return sorted(self.position_slices | self.rotation_slices)

    @property
    def delays(self) -> bool:
        return self.command_delay or self.encoder_delay

    def keeping(self, used: Features) -> Features:
        """With whatever was used before, so that setting a number back to zero compiles nothing."""
        union = {each.name: getattr(self, each.name) | getattr(used, each.name) for each in fields(self)}
        return replace(Features(**union), explicit=self.explicit, clutches=self.clutches)
