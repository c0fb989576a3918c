"""From a fit's parameters to the settings that they stand for.

A parameter's name is its dotted configuration key, with [i] for a vector's entry, or one of the few below.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pose_sim.model import Model, flatten

ENCODER_DELAY = "joints.*.encoder.delay"
EFFORT_LEAD = "lead of the recorded efforts"
"""Recorders differ in whether a sample holds the effort that led to its state, or the one that follows."""
RIPPLE_PHASE = "lead of the commands in the recorded efforts"
"""Held commands make a sawtooth of the effort, and whole steps cannot place a sample on it exactly."""
AT_REST = ".stribeck.friction over friction"
INERTIA = ".inertia over the model's"
"""Ends of names. These two are factors."""

_ENTRY = re.compile(r"(.*)\[(\d+)\]", re.DOTALL)


def is_setting(name: str) -> bool:
    """Other parameters describe a recording, and not the robot."""
    return name.startswith(("joints.", "links.", "transmissions.", "controller."))


def key_of(name: str) -> str:
    """What a user knows a parameter as."""
    return name.rpartition(" over ")[0] if name.endswith((AT_REST, INERTIA)) else name


class Naming:
    """For a robot with some fitted joints. What the values leave out of a vector is the model's."""

    def __init__(self, model: Model, joints: Iterable[str]) -> None:
        self._given, self._joints = flatten(model), list(joints)

    def settings(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Values are numbers, or arrays with one for each world."""
        settings: dict[str, Any] = {}
        vectors: dict[str, list[Any]] = {}
        for name, value in values.items():
            if name == ENCODER_DELAY:
                settings |= {f"joints.{joint}.encoder.delay": value for joint in self._joints}
            elif name.endswith(AT_REST):
                moving = name.removesuffix(AT_REST) + ".friction"
                settings[key_of(name)] = value * values.get(moving, self._given[moving])
            elif name.endswith(INERTIA):
                settings[key_of(name)] = np.multiply.outer(value, self._given[key_of(name)])
            elif entry := _ENTRY.fullmatch(name):
                vectors.setdefault(entry[1], list(np.atleast_1d(self._given[entry[1]])))[int(entry[2])] = (
                    value
                )
            elif is_setting(name):
                settings[name] = value
        return settings | {
            name: np.stack(np.broadcast_arrays(*own), axis=-1) for name, own in vectors.items()
        }
