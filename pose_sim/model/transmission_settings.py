"""Motors that turn with several joints, as in a differential or a coupled wrist."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from pose_sim.model.config.key import Key
from pose_sim.model.config.values import Coordinates, Matrix, Names, Number

_PER_MOTOR = Coordinates("a number >= 0 for each motor, or one for all")

MOTOR_KEYS = ("armature", "friction", "passive_damping")


@dataclass(frozen=True)
class TransmissionSettings:
    """Its values are on the motors' side of the matrix, and add to the joints' own."""

    joints: Annotated[
        tuple[str, ...], Key(Names(), "", "required", "The joints that its motors turn with", settled=True)
    ] = ()
    matrix: Annotated[
        tuple[tuple[float, ...], ...],
        Key(Matrix(), "", "required", "Motor speeds = matrix × joint speeds", settled=True),
    ] = ()
    armature: Annotated[tuple[Number, ...], Key(_PER_MOTOR, "kg·m²", "0", "Each motor's inertia")] = ()
    friction: Annotated[
        tuple[Number, ...], Key(_PER_MOTOR, "N·m", "0", "Coulomb friction, against that motor's speed")
    ] = ()
    passive_damping: Annotated[
        tuple[Number, ...], Key(_PER_MOTOR, "N·m·s/rad", "0", "Viscous friction, likewise")
    ] = ()

    @staticmethod
    def ideal(joints: tuple[str, ...], matrix: tuple[tuple[float, ...], ...]) -> TransmissionSettings:
        """One that has no effect yet."""
        return TransmissionSettings(joints, matrix, **dict.fromkeys(MOTOR_KEYS, (0.0,) * len(matrix)))
