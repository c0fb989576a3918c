"""What gets compiled: a function of one world, with the memory that it works on."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from pose_sim.dynamics.contact import solver
from pose_sim.dynamics.features import Features
from pose_sim.dynamics.fields import step_fields
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.step import step
from pose_sim.dynamics.world import Field, Role, Table, World


@dataclass(frozen=True)
class Routine:
    identity: Hashable
    """Equal for routines that compile to the same kernel."""
    title: str = field(compare=False)
    run: Callable[[World], None] = field(compare=False)
    lengths: Mapping[Field, int] = field(compare=False)
    tables: tuple[Table[Any], ...] = ()

    @staticmethod
    def of_step(tree: Tree, features: Features) -> Routine:
        run = partial(step, tree=tree, features=features)
        title = f"the step of {tree.model.name}"
        tables = solver.TABLES if features.contact else ()
        return Routine((step, tree.structure, features), title, run, step_fields(tree, features), tables)

    @cached_property
    def layout(self) -> dict[Field, slice]:
        """Each field's slots in a world's memory. The tables come after them."""
        edges = itertools.pairwise(itertools.accumulate(self.lengths.values(), initial=0))
        return {field: slice(*ends) for field, ends in zip(self.lengths, edges, strict=True)}

    def slots_of(self, *roles: Role) -> list[slice]:
        """Those of the fields with these roles, in as few runs as can be."""
        if roles not in self._runs:
            groups = itertools.groupby(self.layout.items(), lambda item: item[0].role in roles)
            runs = ([slots for _, slots in group] for is_wanted, group in groups if is_wanted)
            self._runs[roles] = [slice(run[0].start, run[-1].stop) for run in runs]
        return self._runs[roles]

    @cached_property
    def _runs(self) -> dict[tuple[Role, ...], list[slice]]:
        return {}
