"""The kinds of value that only objects and contact have."""

from dataclasses import dataclass

import numpy as np

from pose_sim.model.config.values import Name, Number, Real, Reals, RefusedError, Worlds, refusal

POSITION = Real(least=-1e6, most=1e6)
_FACTOR = Real(least=1e-6, most=1e6, per_world=False)


@dataclass(frozen=True)
class Sizes:
    """A vector within bounds, or an array with one row for each world."""

    size: int
    each: Real

    @property
    def accepts(self) -> str:
        return f"{self.size} numbers from {self.each.least:g} to {self.each.most:g}"

    def parse(self, value: object, worlds: Worlds) -> tuple[Number, ...]:
        sizes = Reals(self.size).parse(value, worlds)
        if not all(map(self.each.holds, sizes)):
            raise refusal(self.accepts, value)
        return sizes


@dataclass(frozen=True)
class Scale:
    """A factor for each axis, the same in all worlds."""

    accepts: str = f"one number or three, from {_FACTOR.least:g} to {_FACTOR.most:g}"

    def parse(self, value: object, worlds: Worlds) -> tuple[Number, ...]:
        is_vector = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)
        factors = Reals(3, per_world=False).parse(value, 1) if is_vector else (_FACTOR.parse(value, 1),) * 3
        if not all(map(_FACTOR.holds, factors)):
            raise refusal(self.accepts, value)
        return factors


@dataclass(frozen=True)
class Poses:
    """A pose, or one for each world. Quaternions come out at length 1."""

    accepts: str = (
        f"[x, y, z, qx, qy, qz, qw], within {POSITION.most:g} m, with a quaternion that is not zero"
    )

    def parse(self, value: object, worlds: Worlds) -> tuple[Number, ...]:
        if isinstance(value, list | tuple) and len(value) != 7 and all(map(np.isscalar, value)):
            raise refusal(self.accepts, value)
        pose = Reals(7).parse(value, worlds)
        position, (x, y, z, w) = pose[:3], pose[3:]
        if len({np.shape(part) for part in pose} - {()}) > 1 or not all(map(POSITION.holds, pose)):
            raise refusal(self.accepts, value)
        length = (x * x + y * y + z * z + w * w) ** 0.5
        if np.any(length < 1e-12):
            raise refusal(self.accepts, value)
        return (*position, x / length, y / length, z / length, w / length)


@dataclass(frozen=True)
class Pairs:
    accepts: str = "a list of pairs of names"

    def parse(self, value: object, worlds: Worlds) -> tuple[tuple[str, str], ...]:
        if value is None:
            return ()
        if not isinstance(value, list | tuple):
            raise refusal(self.accepts, value)
        pairs = []
        for pair in value:
            if not isinstance(pair, list | tuple) or len(pair) != 2:
                raise refusal(self.accepts, value, " Write them as [[a, b], [c, d]].")
            first, second = (Name().parse(name, worlds) for name in pair)
            if first == second:
                raise RefusedError(f"{first!r} is paired with itself.")
            pairs.append((first, second))
        return tuple(dict.fromkeys(pairs))
