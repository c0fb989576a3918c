"""The errors that bad input raises, and the hint that most of them carry."""

import operator
import os
from collections.abc import Iterable
from difflib import SequenceMatcher

_LISTED = 8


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
    """A sentence that offers the valid name near a wrong one, or else lists the first few."""
    names = list(dict.fromkeys(valid))
    if near := nearest(name, names):
        return f"Did you mean {near!r}?"
    if not names:
        return "There are none."
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return f"Valid names: {', '.join(names[:_LISTED])}{more}."


def nearest(name: object, valid: Iterable[str]) -> str | None:
    """The valid name that a wrong one misspells, shortens or lengthens, if there is one."""
    typed, names = str(name), list(valid)
    return misspelt(typed, names) or _likest(typed, (other for other in names if _is_part(typed, other)))


def misspelt(typed: str, valid: Iterable[str]) -> str | None:
    """The valid name that is a slip of the fingers away, if there is one."""
    return _likest(typed, (name for name in valid if _is_slip(typed, name)))


def _likest(typed: str, names: Iterable[str]) -> str | None:
    return max(names, key=lambda name: _likeness(typed, name), default=None)


def _likeness(typed: str, name: str) -> float:
    return SequenceMatcher(None, typed[:100].lower(), name[:100].lower()).ratio()  # It is quadratic.


def _is_slip(typed: str, name: str) -> bool:
    typed, name = _own_parts(typed, name)
    # In a short name, one wrong letter or a swap of two leaves little alike.
    one_wrong = len(typed) == len(name) > 2 and sum(map(operator.ne, typed, name)) == 1
    return one_wrong or sorted(typed) == sorted(name) or _likeness(typed, name) >= 0.75


def _is_part(typed: str, name: str) -> bool:
    shorter, longer = sorted(_own_parts(typed, name), key=len)
    return len(shorter) > 2 and shorter in longer


def _own_parts(typed: str, name: str) -> tuple[str, str]:
    """Both in lower case, less the path that they share: any two keys of one joint would be alike."""
    shared = os.path.commonprefix([typed, name])  # noqa: RUF071
    start = max(map(shared.rfind, "./")) + 1
    return typed[start : start + 100].lower(), name[start : start + 100].lower()
