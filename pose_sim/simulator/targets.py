"""A batch's joint targets and link targets, each of which follows from the other."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pose_sim.analysis.arrays import Array
from pose_sim.analysis.link_targets import has_gains
from pose_sim.compiler.engine import Engine
from pose_sim.compiler.memory import Cells, Selection
from pose_sim.dynamics import fields

if TYPE_CHECKING:
    from pose_sim.simulator.batch import Batch


class Targets:
    def __init__(self, batch: Batch) -> None:
        self._batch, self._index = batch, batch.tree.model.link_index

    def aim_joints(self, targets: Array) -> None:
        """Every link's target then follows from these."""
        self._batch.engine[fields.TARGET] = targets
        self._follow_joints()

    @staticmethod
    def motions(targets: Array, velocities: Array) -> Array:
        """Rows for `aim_moving`."""
        return np.concatenate([targets, velocities, np.ones((len(targets), 1))], axis=1)

    def aim_moving(self, motion: Array) -> None:
        """`aim_joints` and `give_velocity` in one write, for a node that does so at 1 kHz."""
        batch = self._batch
        batch.engine.fill(fields.TARGET, motion)
        if batch.link_targets is not None or batch.features.position_slices or batch.features.rotation_slices:
            self._follow_joints()

    def _follow_joints(self) -> None:
        self._batch.link_targets = None
        for link in self._batch.features.tracked_links:
            self._batch.engine[fields.LINK_TARGET_GIVEN.of(link)] = 0.0

    def aim_links(self, poses: Array) -> None:
        self._batch.link_targets = poses
        self._give(self._batch.engine, self._batch.features.tracked_links, poses)

    def take_links(self, memory: Cells, poses: Array | None) -> None:
        """After the fields of some worlds were written. With None, their links' targets follow from those."""
        batch = self._batch
        if not isinstance(memory, Selection):
            batch.link_targets = poses
        elif batch.link_targets is not None or poses is not None:
            everyone = self.all_links()
            everyone[memory.indices] = self._implied(memory) if poses is None else poses
            batch.link_targets = everyone

    def give_velocity(self, velocities: Array | float) -> None:
        engine = self._batch.engine
        engine[fields.TARGET_VELOCITY], engine[fields.VELOCITY_GIVEN] = velocities, 1.0

    def joints(self) -> Array:
        return self._batch.model.coupled(self._batch.engine[fields.TARGET])

    def all_links(self) -> Array:
        """A copy, as (worlds, links, 7)."""
        known = self._batch.link_targets
        return self._implied(self._batch.engine) if known is None else known.copy()

    def _implied(self, memory: Cells) -> Array:
        batch = self._batch
        poses = batch.mechanism.link_poses(self._index, batch.model.coupled(memory[fields.TARGET]))
        for link in batch.features.tracked_links:  # A rollout may have given it one of its own.
            given = memory[fields.LINK_TARGET_GIVEN.of(link)][:, 0] > 0
            poses[given, self._index[link]] = memory[fields.LINK_TARGET.of(link)][given]
        return poses

    def unheeded(self, links: Collection[str], *, through_joints: bool = True) -> Iterator[str]:
        """A warning for each link whose target nothing acts on: no gains, and no joint that it implies."""
        batch, frames = self._batch, self._batch.tree.frames
        heeded = {link for link in batch.features.tracked_links if has_gains(batch.model, link)}
        if through_joints:
            heeded.update(
                link for joint in batch.model.movable_joints for link in (joint.parent, joint.child) if link
            )
        bodies = {frames[link].body for link in links if link in heeded}
        for link in links:
            if frames[link].body not in bodies:
                yield (
                    f"Nothing acts on the target of link {link!r}, which has no gains. "
                    "Give it some, or use move_links."
                )

    def extend(self, engine: Engine, links: Sequence[str]) -> None:
        """Gives the batch's next engine the targets of the links that only it tracks."""
        if links:
            poses = self.all_links()
            for link in links:
                engine[fields.PREVIOUS_LINK_TARGET.of(link)] = poses[:, self._index[link]]
            if self._batch.link_targets is not None:
                self._give(engine, links, poses)

    def _give(self, engine: Engine, links: Sequence[str], poses: Array) -> None:
        for link in links:
            engine[fields.LINK_TARGET.of(link)] = poses[:, self._index[link]]
            engine[fields.LINK_TARGET_GIVEN.of(link)] = 1.0
