"""Which of this machine's GPUs can run our kernels, and why the others cannot."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from pose_sim.compiler.runtime import warp
from pose_sim.errors import DeviceError

Version = tuple[int, int]

_DRIVERS = {12: "R525", 13: "R580"}
"""The first release of NVIDIA's driver for each of CUDA's."""


class Gpu(NamedTuple):
    alias: str
    """Such as "cuda:0"."""
    name: str
    architecture: int
    """90 for sm_90."""


class Survey(NamedTuple):
    toolkit: Version | None
    """The CUDA that Warp was built with."""
    driver: Version | None
    """The CUDA that the driver offers."""
    architectures: Sequence[int]
    """Those that Warp's compiler knows."""
    gpus: Sequence[Gpu]
    """Warp's present one first."""

    @property
    def usable(self) -> list[Gpu]:
        return [gpu for gpu in self.gpus if gpu.architecture >= min(self.architectures)]

    @property
    def obstacles(self) -> list[str]:
        """A sentence for each thing that keeps a GPU from being used."""
        if self.toolkit is None:
            return ["This Warp was built without CUDA."]
        major = self.toolkit[0]
        needed = f"CUDA {major}" + (f" ({_DRIVERS[major]} or later)" if major in _DRIVERS else "")
        if self.driver is None:
            return [f"There is no NVIDIA driver that loads. Warp needs one for {needed}."]
        if self.driver[0] < major:
            return [
                f"The NVIDIA driver offers CUDA {self.driver[0]}.{self.driver[1]}, and Warp needs {needed}."
            ]
        if not self.gpus:
            return ["The NVIDIA driver shows no GPU. Is CUDA_VISIBLE_DEVICES set?"]
        return [self._too_old(gpu) for gpu in self.gpus if gpu not in self.usable]

    def choose(self, device: str) -> Gpu:
        """For "cuda", or for such as "cuda:1"."""
        named = [gpu for gpu in self.gpus if device in ("cuda", gpu.alias)]
        if usable := [gpu for gpu in named if gpu in self.usable]:
            return usable[0]
        if self.gpus and not named:
            cause = f"There are only {', '.join(sorted(gpu.alias for gpu in self.gpus))}."
        else:
            cause = " ".join(map(self._too_old, named) if named else self.obstacles)
        raise DeviceError(f"device is {device!r}, but no CUDA GPU of that name can be used. {cause}")

    def build_for(self, alias: str) -> str:
        """As NVIDIA's compiler names it. A card that is newer than the compiler gets PTX."""
        own = self.choose(alias).architecture
        known = max(each for each in self.architectures if each <= own)
        return f"sm_{own}" if known == own else f"compute_{known}"

    def _too_old(self, gpu: Gpu) -> str:
        least = min(self.architectures)
        return f"{gpu.alias}, {gpu.name}, is sm_{gpu.architecture}, and Warp needs sm_{least} or later."


@functools.cache
def survey() -> Survey:
    wp = warp()
    devices = sorted(wp.get_cuda_devices(), key=lambda device: device != wp.get_device("cuda"))
    gpus = [Gpu(device.alias, device.name, device.arch) for device in devices]
    return Survey(
        wp.get_cuda_toolkit_version(), wp.get_cuda_driver_version(), wp.get_cuda_supported_archs(), gpus
    )
