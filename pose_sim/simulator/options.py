"""The Simulator's choice of worlds, device, precision and threads."""

import logging
import operator
import os
import re
from typing import Any, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis.arrays import Array
from pose_sim.compiler import gpus
from pose_sim.compiler.target import Precision, Target
from pose_sim.errors import CommandError, ConfigError, PoseSimError, suggestion

logger = logging.getLogger(__name__)

CUDA_FROM_WORLDS = 2048
"""With device "auto". Fewer threads than this leave most of a GPU idle."""


def whole_number(value: Any, name: str, least: int, error: type[PoseSimError] = ConfigError) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = least - 1
    if not least <= number < 1 << 62 or value is True:
        raise error(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return number


def world_mask(chosen: ArrayLike | None, worlds: int) -> tuple[Array | None, Array]:
    """A mask of the worlds, or None for all, and their indices in the order given."""
    if chosen is None:
        return None, np.arange(worlds)
    try:
        given = np.asarray(chosen)
    except (TypeError, ValueError):
        given = np.asarray(None)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "biu"):
        raise CommandError(f"worlds must be a boolean mask or a list of indices, not {chosen!r:.80}.")
    if given.dtype == bool:
        if len(given) != worlds:
            raise CommandError(f"worlds is a mask of {len(given)} entries, and there are {worlds} worlds.")
        return given, np.flatnonzero(given)
    if len(beyond := given[(given < 0) | (given >= worlds)]):
        raise CommandError(f"worlds names world {beyond[0]}, and they go from 0 to {worlds - 1}.")
    counts = np.bincount(given.astype(np.intp), minlength=worlds)
    if counts.max() > 1:
        raise CommandError(f"worlds names world {counts.argmax()} twice.")
    return counts > 0, given.astype(np.intp)


def choose_threads(threads: int | None) -> int:
    if threads is not None:
        return whole_number(threads, "threads", 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def choose_target(device: str, precision: str, worlds: int) -> Target:
    """A GPU is chosen here, once, so that nothing later depends on Warp's present device."""
    if not (isinstance(device, str) and re.fullmatch("cuda:[0-9]+", device)):
        _require_one_of("device", device, ("auto", "cpu", "cuda"))
    _require_one_of("precision", precision, get_args(Precision))
    if device == "auto":
        device = "cuda" if worlds >= CUDA_FROM_WORLDS and _has_a_gpu() else "cpu"
    alias = device if device == "cpu" else gpus.survey().choose(device).alias
    return Target.choose(alias, cast(Precision, precision), worlds)


def _require_one_of(name: str, value: object, valid: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in valid:
        raise ConfigError(f"{name} is {value!r}, and can be {' or '.join(valid)}. {suggestion(value, valid)}")


def _has_a_gpu() -> bool:
    found = gpus.survey()
    if found.driver and not found.usable:
        logger.warning("The worlds run on the CPU. %s", " ".join(found.obstacles))
    return bool(found.usable)
