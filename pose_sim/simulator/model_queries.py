"""The part of the public Simulator that asks about the model, at the present positions or at N others."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis.arrays import Array, per_world
from pose_sim.compiler.budget import within_memory
from pose_sim.compiler.memory import Cells
from pose_sim.dynamics.fields import POSITIONS
from pose_sim.dynamics.queries import Question
from pose_sim.simulator.batch import Batch
from pose_sim.simulator.inputs import Inputs
from pose_sim.simulator.inverse_kinematics import IkResult, checked_targets

# An enum's members are slow to look up, beside a query's two microseconds.
_LINK_POSES, _JACOBIAN, _MASS_MATRIX, _INVERSE_DYNAMICS = Question
_FLOAT64 = np.dtype(np.float64)


class ModelQueries:
    """They are compiled together, when the first is asked. A payload that is not `known` is left out."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._ask = batch, batch.queries.ask
        self._one_row = (batch.tree.num_dofs,), (1, batch.tree.num_dofs)
        self._any_or_worlds = batch.engine.worlds if batch.engine.worlds > 1 else None
        self._link_index = batch.tree.model.link_index
        self._inputs = Inputs(batch.engine.target, batch.engine.worlds)

    def link_pose(self, link: str) -> Array:
        """(worlds, 7)."""
        return self._ask(_LINK_POSES, self._link(link), *self._poses(None, None))

    def link_poses(self, links: Iterable[str] | None = None, positions: ArrayLike | None = None) -> Array:
        """(N, links, 7). By default, of all links."""
        if links is None:
            return self._ask(_LINK_POSES, None, *self._poses(positions, None))
        names, (poses, rows) = list(map(self._link, links)), self._poses(positions, None)
        if len(names) == 1:
            return self._ask(_LINK_POSES, names[0], poses, rows)[:, None]
        return self._ask(_LINK_POSES, None, poses, rows).take(
            [self._link_index[name] for name in names], axis=1
        )

    def link_jacobian(self, link: str, positions: ArrayLike | None = None) -> Array:
        """(N, 6, num_dofs): linear, then angular, in the world. A leader's column includes its followers'."""
        return self._ask(_JACOBIAN, self._link(link), *self._poses(positions, None))

    def mass_matrix(self, positions: ArrayLike | None = None) -> Array:
        """(N, num_dofs, num_dofs), of the tree with its armatures. Followers keep their own rows."""
        return self._ask(_MASS_MATRIX, None, *self._poses(positions, self._any_or_worlds))

    def inverse_dynamics(
        self, positions: ArrayLike, velocities: ArrayLike = 0.0, accelerations: ArrayLike = 0.0
    ) -> Array:
        """(N, num_dofs): what inertia, armature and gravity take. A follower's share is on its leader."""
        poses, count = self._poses(positions, self._any_or_worlds)
        allowed = self._any_or_worlds or count
        speeds, speed_rows = self._rows_given(velocities, "velocities", allowed)
        rates, rate_rows = self._rows_given(accelerations, "accelerations", allowed)
        rows = count if count != 1 else speed_rows if speed_rows != 1 else rate_rows
        return self._ask(_INVERSE_DYNAMICS, None, poses, rows, speeds, rates)

    def solve_ik(self, targets: Mapping[str, ArrayLike], seed: ArrayLike | None = None) -> IkResult:
        """Positions within the limits and near the seed that put links at poses, or as near as was found.

        Three numbers are a position alone. The seed is by default the present positions. Floating joints,
        and joints that carry none of the links, stay there. Collisions are not looked at.
        """
        batch, solver = self._batch, self._batch.queries.inverse_kinematics
        with within_memory("Inverse kinematics for these poses"):
            seeds = batch.engine[POSITIONS].astype(float) if seed is None else self._inputs.host(seed, "seed")
            seeds = per_world(seeds, "seed", self._any_or_worlds, batch.tree.num_dofs)
            rows = self._any_or_worlds or (None if len(seeds) == 1 else len(seeds))
            poses = checked_targets(batch.mechanism, self._on_host(targets), rows)
            seeds = np.broadcast_to(seeds, (rows or len(seeds), batch.tree.num_dofs))
            return solver.solve(poses, np.clip(seeds, *solver.limits))

    def _only(self, worlds: ArrayLike | None) -> Cells:
        engine = self._batch.engine
        return engine if worlds is None else engine.only(self._inputs.worlds(worlds)[1])

    def _on_host(self, targets: Mapping[str, ArrayLike]) -> Mapping[str, ArrayLike]:
        if not isinstance(targets, Mapping):
            return targets
        return {link: self._inputs.host(pose, f"The target of {link!r}") for link, pose in targets.items()}

    def _link(self, link: str) -> str:
        if type(link) is not str or link not in self._link_index:
            self._batch.mechanism.check_link(link)
        return link

    def _poses(self, positions: ArrayLike | None, allowed: int | None) -> tuple[Array, int]:
        if positions is not None:
            return self._rows_given(positions, "positions", allowed)
        present = self._batch.engine.present
        return (self._batch.engine[POSITIONS], self._batch.engine.worlds) if present is None else (present, 1)

    def _rows_given(self, values: ArrayLike, name: str, allowed: int | None) -> tuple[Array, int]:
        """And how many they are. Whether one row is finite is left to the kernel, which is quicker."""
        if type(values) is np.ndarray and values.dtype is _FLOAT64 and values.shape in self._one_row:
            return values, 1
        if type(values) is float:
            return np.array(values), 1
        rows = per_world(self._inputs.host(values, name), name, allowed, self._one_row[0][0])
        return rows, len(rows)
