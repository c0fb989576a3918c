"""The step on plain floats: thousands of times slower than its kernel, but a debugger can follow it."""

import sys
from collections.abc import Iterable, Mapping

import numpy as np

from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.step import step
from pose_sim.dynamics.world import Body, Features, Result, State


class Interpreter:
    """One world, started from a copy of its fields. Its noise is NumPy's, and its delays start empty."""

    epsilon = sys.float_info.epsilon

    def __init__(self, tree: Tree, features: Features, fields: Mapping[str, Iterable[float]]) -> None:
        self._tree, self._features = tree, features
        self._fields = {name: list(values) for name, values in fields.items()} | {"age": [0.0]}
        self._written: dict[str, list[Scalar]] = {}
        self._history: list[list[Scalar]] = []
        self._random = np.random.default_rng(0)

    def step(self) -> None:
        self._history.append([])
        step(self, self._tree, self._features)
        self._fields |= self._written

    def __getitem__(self, field: str) -> Scalars:
        return self._fields[field]

    def __setitem__(self, field: str, values: Iterable[Scalar]) -> None:
        self._written[field] = list(values)

    def recall(self, value: Scalar, steps_ago: Scalar) -> Scalar:
        # Every step makes the same calls, so a call's place among them identifies its value.
        self._history[-1].append(value)
        return self._history[max(-1 - int(steps_ago), -len(self._history))][len(self._history[-1]) - 1]

    def noise(self, channel: int) -> Scalar:
        return self._random.standard_normal()

    def repeat(self, body: Body[State, Result], state: State) -> Result:
        passes, again = 0, True
        while again:
            result, again, state = body(state, passes)
            passes += 1
        return result
