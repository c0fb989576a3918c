"""Scalars nested in lists, dicts, named tuples, vectors, matrices and transforms. None holds none."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, TypeVar, cast

import numpy as np

from pose_sim.dynamics.math.scalar import Scalar, where_each
from pose_sim.dynamics.math.spatial import Mat3, Transform, Vec3

Nest = TypeVar("Nest")

_RECORDS = (Vec3, Mat3, Transform)


def leaves(nest: Any) -> Iterator[Scalar]:
    if isinstance(nest, (list, tuple, dict, *_RECORDS)):
        for item in _items(nest):
            yield from leaves(item)
    elif nest is not None:
        yield nest


def rebuilt(nest: Nest, others: Iterator[Scalar]) -> Nest:
    """The same nest, with other leaves."""
    if isinstance(nest, dict):
        return cast(Nest, {key: rebuilt(item, others) for key, item in nest.items()})
    if isinstance(nest, (list, tuple, *_RECORDS)):
        items, kind = [rebuilt(item, others) for item in _items(nest)], cast(Any, type(nest))
        return cast(Nest, kind(items) if kind in (list, tuple) else kind(*items))
    return cast(Nest, None if nest is None else next(others))


def rebuilder(nest: Nest) -> Callable[[Iterator[Scalar]], Nest]:
    """`rebuilt` for a nest of records that is rebuilt often, with the walk through it done once."""
    kind = cast(Any, type(nest))
    if not isinstance(nest, (tuple, *_RECORDS)) or kind is tuple:
        return cast(Any, next) if isinstance(nest, int | float) else partial(rebuilt, nest)
    parts = [rebuilder(item) for item in _items(nest)]
    if all(part is next for part in parts):
        return lambda others: kind(*islice(others, len(parts)))
    return lambda others: kind(*[part(others) for part in parts])


def either(condition: Scalar, if_true: Nest, if_false: Nest) -> Nest:
    """`where`, for two nests of one shape."""
    if isinstance(condition, bool | np.bool_):
        return if_true if condition else if_false
    return rebuilt(if_true, iter(where_each(condition, list(leaves(if_true)), list(leaves(if_false)))))


def _items(nest: Any) -> Any:
    if isinstance(nest, Transform):
        return nest.rotation, nest.translation
    return nest.values() if isinstance(nest, dict) else nest
