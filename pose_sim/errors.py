"""The errors that bad input raises, and the hint that most of them carry."""

import difflib
from collections.abc import Iterable


class PoseSimError(Exception):
    """Bad input. Whatever raised it has changed nothing."""


class ModelError(PoseSimError):
    """A robot description that cannot be simulated."""


class ConfigError(PoseSimError):
    """A configuration key or value that cannot be used."""


class CommandError(PoseSimError):
    """A target, state or sample that cannot be applied."""


class DeviceError(PoseSimError):
    """A request that this machine cannot serve."""


def suggestion(name: object, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to a wrong one."""
    nearest = difflib.get_close_matches(str(name)[:100], list(valid), n=1, cutoff=0)  # It is quadratic.
    return f"Did you mean {nearest[0]!r}?" if nearest else "There are none."
