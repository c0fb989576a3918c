"""Scalars that are nested in lists, dicts and named tuples. None holds none."""

from collections.abc import Iterator
from typing import Any, TypeVar, cast

from pose_sim.dynamics.math.scalar import Scalar

Nest = TypeVar("Nest")


def leaves(nest: Any) -> Iterator[Scalar]:
    if isinstance(nest, list | tuple | dict):
        for item in nest.values() if isinstance(nest, dict) else nest:
            yield from leaves(item)
    elif nest is not None:
        yield nest


def rebuilt(nest: Nest, others: Iterator[Scalar]) -> Nest:
    """The same nest, with other leaves."""
    if isinstance(nest, dict):
        return cast(Nest, {key: rebuilt(item, others) for key, item in nest.items()})
    if isinstance(nest, list | tuple):
        items = [rebuilt(item, others) for item in nest]
        return cast(Nest, type(nest)(*items) if hasattr(nest, "_fields") else type(nest)(items))
    return cast(Nest, None if nest is None else next(others))
