"""Asks the compiled model for link poses, Jacobians, mass matrices and inverse dynamics."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from pose_sim.analysis.arrays import Array, finite, stacked
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.compiler.engine import Engine
from pose_sim.compiler.routine import Routine
from pose_sim.compiler.target import Target
from pose_sim.dynamics import fields, queries
from pose_sim.dynamics.math.scalar import Scalars
from pose_sim.dynamics.queries import Question
from pose_sim.dynamics.world import Field, Table
from pose_sim.simulator.inverse_kinematics import InverseKinematics
from pose_sim.simulator.parameters import packed

_MOTION = (fields.POSITIONS, fields.VELOCITIES, fields.ACCELERATIONS)


class _Asking(NamedTuple):
    question: Array
    slots: slice
    shape: tuple[int, ...]
    """Of one row's answer."""
    is_dynamic: bool
    takes_rates: bool
    run: Callable[[], None]
    answer: Array
    """Where `run` leaves it."""


class Queries:
    """On the host in float64, whatever the worlds run on. Any thread may ask."""

    def __init__(self, mechanism: Mechanism) -> None:
        self._lock, self._askings = threading.Lock(), dict[tuple[Question, str | None], _Asking]()
        self._matrix = _matrix_table(mechanism.tree.num_dofs)
        self.inverse_kinematics = InverseKinematics(mechanism)
        self.use(mechanism)

    def use(self, mechanism: Mechanism) -> None:
        """The same robot with other settings."""
        self._mechanism = mechanism
        self.inverse_kinematics.use(mechanism)
        self._per_world: dict[Field, Array] | None = None
        """The parameters that differ between worlds. None until the others are in the engine."""

    @cached_property
    def _engine(self) -> Engine:
        tree, title = self._mechanism.tree, f"the queries of {self._mechanism.model.name}"
        run, lengths = (
            partial(queries.answer, tree=tree, mass_matrix=self._matrix),
            fields.sized(tree, queries.FIELDS),
        )
        engine = Engine(
            Routine((queries.answer, tree.structure), title, run, lengths, (self._matrix,)),
            Target("float64"),
            1,
        )
        engine.make_room({self._matrix: tree.num_dofs})
        self._positions, self._velocities, self._accelerations = (engine.memory(field) for field in _MOTION)
        self._unsound = engine.memory(queries.UNSOUND)[0].data
        return engine

    def prepare(self) -> None:
        with self._lock:
            self._engine.prepare()

    def ask(
        self,
        question: Question,
        link: str | None,
        positions: Array,
        rows: int,
        velocities: Array | float = 0.0,
        accelerations: Array | float = 0.0,
    ) -> Array:
        """With a row for each of the inputs', and for each world whose parameters are its own.

        One row goes the shortest way, and may be unchecked: a controller asks at every step.
        """
        with self._lock:
            asking = self._askings.get((question, link)) or self._bind(question, link)
            if asking.is_dynamic:
                if per_world := self._load() if self._per_world is None else self._per_world:
                    return self._play(asking, (positions, velocities, accelerations), per_world)
                if asking.takes_rates and rows == 1:
                    self._velocities[...], self._accelerations[...] = velocities, accelerations
            if rows != 1:
                return self._play(asking, (positions, velocities, accelerations), {})
            self._positions[...] = positions
            asking.run()
            if self._unsound[0]:
                _check(positions, velocities, accelerations)
            return asking.answer.copy()

    def _bind(self, question: Question, link: str | None) -> _Asking:
        mechanism, engine, dofs = self._mechanism, self._engine, self._mechanism.tree.num_dofs
        links, (body, body_from_link) = list(mechanism.model.settings.links), mechanism.tree.frames[link]
        outputs: dict[Question, tuple[Field | Table[Scalars], tuple[int, ...]]] = {
            Question.LINK_POSES: (queries.LINK_POSES, (len(links), 7) if link is None else (7,)),
            Question.JACOBIAN: (queries.JACOBIAN, (6, dofs)),
            Question.MASS_MATRIX: (self._matrix, (dofs, dofs)),
            Question.INVERSE_DYNAMICS: (queries.INVERSE_DYNAMICS, (dofs,)),
        }
        output, shape = outputs[question]
        first = 7 * links.index(link) if link and question is Question.LINK_POSES else 0
        part, start = slice(first, first + int(np.prod(shape))), engine.layout[output].start
        row = np.array([question, body, *body_from_link.translation], float)
        self._askings[question, link] = asking = _Asking(
            question=row,
            slots=slice(start + part.start, start + part.stop),
            shape=shape,
            is_dynamic=question >= Question.MASS_MATRIX,
            takes_rates=question is Question.INVERSE_DYNAMICS,
            run=engine.brief({queries.QUESTION: row[None, None]}),
            answer=engine.memory(output)[:, part].reshape(1, *shape),
        )
        return asking

    def _load(self) -> dict[Field, Array]:
        mechanism = self._mechanism
        parameters = {
            fields.GRAVITY: stacked(mechanism.gravity),
            fields.INERTIA: stacked(packed(mechanism.known_inertias.values())),
            fields.ARMATURE: stacked(mechanism.model.per_dof("armature")),
            fields.MOTOR_ARMATURE: stacked(mechanism.model.per_motor("armature")),
        }
        for field, values in parameters.items():
            self._engine[field] = values[:1]
        self._per_world = {field: values for field, values in parameters.items() if len(values) > 1}
        return self._per_world

    def _play(
        self, asking: _Asking, motion: tuple[Array | float, ...], parameters: Mapping[Field, Array]
    ) -> Array:
        """Each row is a step of the routine."""
        dofs = self._mechanism.tree.num_dofs
        given = (np.atleast_2d(values) for values in _check(*motion))
        inputs = {
            field: np.broadcast_to(rows, (len(rows), dofs))
            for field, rows in zip(_MOTION, given, strict=True)
        }
        inputs |= {queries.QUESTION: asking.question[None], **parameters}
        (count,) = np.broadcast_shapes(*((len(rows),) for rows in inputs.values()))
        (found,) = self._engine.play(
            count, {f: rows[None] for f, rows in inputs.items()}, [(asking.slots, None)]
        )
        return np.asarray(found.reshape(count, *asking.shape))


@cache
def _matrix_table(dofs: int) -> Table[Scalars]:
    """Tables differ by identity, and another would have the same routine traced again."""
    return Table[Scalars]("mass_matrix", [0.0] * max(dofs, 1))


def _check(*motion: Array | float) -> list[Array]:
    return [finite(values, field.name) for field, values in zip(_MOTION, motion, strict=True)]
