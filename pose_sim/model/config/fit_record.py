"""The key `fit`: where a fitted configuration came from. It has no effect on the simulation."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pose_sim.errors import suggestion
from pose_sim.model.config.values import Name, Real, RefusedError, Worlds, refusal

T = TypeVar("T")


@dataclass(frozen=True)
class FittedLog:
    source: str
    start: float | None = None
    end: float | None = None
    """The part that was read, in seconds from the log's beginning. None is all of it."""


@dataclass(frozen=True)
class Residuals:
    """What the fit left of one joint's measurements, as RMS. None where they were not compared."""

    position: float | None = None
    effort: float | None = None


@dataclass(frozen=True)
class FitRecord:
    logs: tuple[FittedLog, ...] = ()
    uncertainty: Mapping[str, float | tuple[float, ...]] = field(default_factory=dict)
    """One standard deviation of each fitted value, by its dotted key."""
    residuals: Mapping[str, Residuals] = field(default_factory=dict)
    """By joint."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Record:
    """The kind of value that `fit` takes."""

    accepts: str = "a mapping of logs, uncertainty, residuals and notes"

    def parse(self, value: object, worlds: Worlds) -> FitRecord:
        parts = {
            "logs": lambda logs: _list(logs, _log),
            "uncertainty": lambda values: _each(values, _deviation),
            "residuals": lambda joints: _each(joints, _residuals),
            "notes": lambda notes: _list(notes, _text),
        }
        return FitRecord(**_fields(value, parts))


def _log(value: object) -> FittedLog:
    fields = _fields(value, {"source": _text, "start": _amount, "end": _amount})
    if "source" not in fields:
        raise RefusedError("a log needs a source.")
    return FittedLog(**fields)


def _residuals(value: object) -> Residuals:
    return Residuals(**_fields(value, {"position": _amount, "effort": _amount}))


def _deviation(value: object) -> float | tuple[float, ...]:
    return _list(value, _amount) if isinstance(value, list | tuple) else _amount(value)


def _amount(value: object) -> float:
    return float(Real(">= 0", per_world=False).parse(value, 1))


def _text(value: object) -> str:
    return Name("text").parse(value, 1)


def _list(value: object, parse: Callable[[object], T]) -> tuple[T, ...]:
    if not isinstance(value, list | tuple):
        raise refusal("a list", value)
    return tuple(map(parse, value))


def _each(value: object, parse: Callable[[object], T]) -> dict[str, T]:
    return _fields(value, dict.fromkeys(map(str, value), parse) if isinstance(value, Mapping) else {})


def _fields(value: object, parsers: Mapping[str, Callable[[object], Any]]) -> dict[str, Any]:
    """Those that a mapping gives, and that are not null."""
    if not isinstance(value, Mapping | None):
        raise refusal("a mapping of keys to values", value)
    fields = {}
    for name, entry in ((str(key), entry) for key, entry in (value or {}).items()):
        if name not in parsers:
            raise RefusedError(f"{name}: unknown key. {suggestion(name, parsers)}")
        try:
            if entry is not None:
                fields[name] = parsers[name](entry)
        except RefusedError as cause:
            raise RefusedError(f"{name}: {cause}") from None
    return fields
