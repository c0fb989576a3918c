"""Callers' commands and choices of worlds, checked, and left on the worlds' device if they are there."""

from typing import Any

import numpy as np

from pose_sim.analysis.arrays import HOST, Array, device_of, on_host, per_step, per_world
from pose_sim.compiler import transfers
from pose_sim.compiler.target import Target
from pose_sim.errors import CommandError
from pose_sim.simulator.options import world_mask

_FLOATS = ("float32", "float64")


class Inputs:
    """What is on the host will do for any device. What is on another device is refused."""

    def __init__(self, target: Target, worlds: int) -> None:
        self._target, self._worlds = target, worlds
        self._largest = float(np.finfo(target.dtype).max)

    def host(self, value: Any, name: str) -> Any:
        """Unchecked, for work that the host does."""
        if (array := self._borrowed(value, name)) is None:
            return value
        if transfers.kind(array) == "bfloat16":  # NumPy would get its bits.
            raise CommandError(f"{name} holds bfloat16 values, which cannot be read. Convert it to float32.")
        return array.numpy()

    def rows(self, value: Any, name: str, length: int) -> Any:
        """(worlds or 1, length)."""
        if (array := self._floats(value, name)) is None:
            return per_world(self.host(value, name), name, self._worlds, length)
        return transfers.broadcast(array, per_world(_blank(array), name, self._worlds, length).shape)

    def table(self, value: Any, name: str, rows: int | None, length: int) -> Any:
        """(worlds or 1, rows, length). With None for rows, any number will do."""
        if (array := self._floats(value, name)) is None:
            return per_step(self.host(value, name), name, self._worlds, rows, length)
        return transfers.broadcast(array, per_step(_blank(array), name, self._worlds, rows, length).shape)

    def worlds(self, chosen: Any) -> tuple[Array | None, Array]:
        """On the host: a mask, or None for all, and the indices in the order given."""
        return world_mask(on_host(self.host(chosen, "worlds"), "worlds"), self._worlds)

    def mask(self, chosen: Any) -> Any:
        """Or None for all."""
        array = self._borrowed(chosen, "worlds")
        if array is not None and (transfers.kind(array), array.shape) == ("bool", (self._worlds,)):
            return array
        return self.worlds(chosen)[0]

    @staticmethod
    def is_within(rows: Any, limit: float) -> bool:
        """Whether no magnitude of what was checked is above a limit."""
        if transfers.is_on_device(rows):
            return transfers.is_within(rows, limit)
        return bool(np.abs(rows).max(initial=0) <= limit)

    def _floats(self, value: Any, name: str) -> Any:
        """Any other array goes by the host, whose checks say what is wrong with it."""
        array = self._borrowed(value, name)
        if array is None or transfers.kind(array) not in _FLOATS or not 0 < array.ndim <= 3:
            return None
        return array if transfers.is_within(array, self._largest) else None

    def _borrowed(self, value: Any, name: str) -> Any:
        """None unless it is a DLPack array where the worlds' memory is Warp's."""
        if isinstance(value, np.ndarray) or (device := device_of(value)) is None:
            return None
        own = self._target.device
        if device not in (HOST, own):
            raise CommandError(f"{name} is on the device {device}, and this simulator is on {own}.")
        if device != own or not self._target.coalesced:
            return None
        try:
            return transfers.borrow(value)
        except IndexError:
            raise CommandError(f"{name} has no axis. Give a number as a number.") from None
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            raise CommandError(f"{name} cannot be read through DLPack: {error}") from None


def _blank(array: Any) -> Array:
    """One of the same shape, for the checks of that."""
    return np.broadcast_to(0.0, array.shape)
