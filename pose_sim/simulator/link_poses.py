"""The poses of all links in each row of a rollout, by a small kernel on the worlds' own device."""

from functools import cached_property, partial
from typing import Any

from pose_sim.analysis.arrays import Array
from pose_sim.compiler import budget
from pose_sim.compiler.engine import Engine
from pose_sim.compiler.routine import Routine
from pose_sim.compiler.target import Target
from pose_sim.dynamics.fields import POSITIONS, sized
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.queries import LINK_POSES, place_links


class LinkPoses:
    def __init__(self, tree: Tree, target: Target, worlds: int, threads: int) -> None:
        self._tree, self._options = tree, (target, worlds, threads)

    @cached_property
    def engine(self) -> Engine:
        tree = self._tree
        run, lengths = partial(place_links, tree=tree), sized(tree, (POSITIONS, LINK_POSES))
        routine = Routine((place_links, tree.structure), f"the link poses of {tree.model.name}", run, lengths)
        return Engine(routine, *self._options)

    def prepare(self, rows: int, *, is_fresh: bool) -> None:
        """Does all that can fail, before the worlds have moved."""
        engine = self.engine
        engine.prepare()
        size = engine.worlds * rows * sum(engine.routine.lengths.values()) * engine.target.dtype.itemsize
        if is_fresh or engine.target.coalesced:
            budget.require(size, engine.target.device, f"Recording {rows:,} rows of link poses")

    def at(self, positions: Any, out: Array | None, on_device: bool) -> Any:
        """(worlds, rows, 7 links), from (worlds, rows, DoFs)."""
        outputs = [(self.engine.layout[LINK_POSES], out)]
        return self.engine.play(positions.shape[1], {POSITIONS: positions}, outputs, on_device=on_device)[0]
