"""What is declared of a configuration key."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, is_dataclass
from typing import TYPE_CHECKING, Literal, get_type_hints

from pose_sim.model.config.values import Kind, Real

if TYPE_CHECKING:
    from pose_sim.model.description import Joint

ANY, AMOUNT, POSITIVE = Real(), Real(">= 0"), Real("> 0")
LIMIT = Real("> 0", none=math.inf)
DELAY = Real(">= 0", most=10)
FRICTION = Real(least=0, most=1e5)
SATURATION = Real("!= 0", none=-1.0)
SATURATION_DOC = "The error from which the spring pulls no harder. Negative: none"
URDF = "the URDF's"


@dataclass(frozen=True)
class Key:
    kind: Kind
    unit: str
    default: str
    doc: str
    settled: bool = False
    """Whether it is fixed once the simulator is built."""
    scope: Literal["any", "one_dof", "drive"] = "any"
    """Which joints have it: all, those of one DoF, or those of one DoF that are not mimic followers."""

    def applies_to(self, joint: Joint) -> bool:
        if self.scope == "any":
            return True
        return joint.dof_count == 1 and (self.scope == "one_dof" or joint.mimic is None)


Table = Mapping[str, Key]
"""Keys by their dotted names, which are also the paths of their fields in the settings."""


def keys_of(settings: type) -> Table:
    """Those that annotate the fields of a class of settings, and of the classes in it."""
    table: dict[str, Key] = {}
    for name, hint in get_type_hints(settings, include_extras=True).items():
        if isinstance(hint, type) and is_dataclass(hint):
            table |= {f"{name}.{inner}": key for inner, key in keys_of(hint).items()}
        for key in getattr(hint, "__metadata__", ()):
            table[name] = key
    return table
