"""The efforts that measured motions take, in many worlds at once: what is fitted with no commands."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pose_sim.analysis.arrays import stacked
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.calibration.compare.efforts import friction_efforts
from pose_sim.calibration.motion import Motion
from pose_sim.calibration.replay import as_recorded, per_dof
from pose_sim.dynamics.queries import Question
from pose_sim.model import Model, unflatten, update_model
from pose_sim.rotations import Array
from pose_sim.simulator.queries import Queries


class NeededEfforts:
    def __init__(self, model: Model, motions: Sequence[Motion]) -> None:
        self._model, self._motions = model, motions
        self._rigid: dict[bytes, Array] = {}

    def __call__(self, settings: Mapping[str, Any], worlds: int) -> Iterator[Array]:
        """(worlds, times, DoFs) for each motion, as recorded. Dotted settings have a row for each world."""
        model = update_model(self._model, unflatten(settings), worlds=worlds)
        rigid = self._of_links(
            {name: rows for name, rows in settings.items() if name.startswith("links.")}, worlds
        )
        gearing, end = model.gearing_matrix @ model.coupling, 0
        of_joints = per_dof(model, "armature") - per_dof(self._model, "armature")
        of_motors = (stacked(model.per_motor("armature")) - stacked(self._model.per_motor("armature")))[
            :, None
        ]
        for motion in self._motions:
            rows = slice(end, end := end + len(motion.positions))
            efforts = np.stack([own[rows] for own in rigid])
            efforts += of_joints * motion.accelerations + friction_efforts(model, motion)
            if model.gearing:
                efforts += (of_motors * (motion.accelerations @ gearing.T)) @ gearing
            yield as_recorded(model, efforts)

    def _of_links(self, links: Mapping[str, Array], worlds: int) -> list[Array]:
        """Inverse dynamics is what takes time, and most worlds have the links of another."""
        keys = [b"".join(rows[world].tobytes() for rows in links.values()) for world in range(worlds)]
        self._rigid = {key: self._rigid[key] for key in keys if key in self._rigid}
        for world, key in enumerate(keys):
            if key not in self._rigid:
                model = update_model(
                    self._knowing, unflatten({name: rows[world] for name, rows in links.items()})
                )
                self._queries.use(Mechanism(model, self._mechanism.tree))
                positions, *rates = self._joined
                self._rigid[key] = self._queries.ask(
                    Question.INVERSE_DYNAMICS, None, positions, len(positions), *rates
                )
        return [self._rigid[key] for key in keys]

    @cached_property
    def _knowing(self) -> Model:
        """The robot carries those payloads too that its controller does not know."""
        return update_model(self._model, {"links": {"*": {"payload": {"known": True}}}})

    @cached_property
    def _mechanism(self) -> Mechanism:
        return Mechanism(self._knowing)

    @cached_property
    def _queries(self) -> Queries:
        return Queries(self._mechanism)

    @cached_property
    def _joined(self) -> list[Array]:
        names = ("positions", "velocities", "accelerations")
        return [np.concatenate([getattr(motion, name) for motion in self._motions]) for name in names]
