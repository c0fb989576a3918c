"""The part of the public Simulator that moves links by their joints' own drives."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis.arrays import Array
from pose_sim.compiler.budget import within_memory
from pose_sim.errors import CommandError
from pose_sim.simulator.inverse_kinematics import checked_targets
from pose_sim.simulator.objects import Objects
from pose_sim.simulator.reaching.causes import target_error


class Moves(Objects):
    def move_links(self, targets: Mapping[str, ArrayLike], worlds: ArrayLike | None = None) -> None:
        """Has `step` and `rollout` take links to poses, or to positions, within all limits of their joints.

        A target that comes within 0.125 s of the link's last one continues a stream, which is extrapolated
        and followed locally. Any other may be reached by a way round, through joint space.
        """
        batch, count = self._batch, self._batch.engine.worlds
        mask, chosen = self._inputs.worlds(worlds)
        with within_memory("Moving these links"):
            rows = {}
            for link, given in checked_targets(batch.mechanism, self._on_host(targets), len(chosen)).items():
                rows[link] = np.zeros((count, given.shape[1]))
                rows[link][slice(None) if mask is None else chosen] = given
            batch.leads.move(rows, np.ones(count, bool) if mask is None else mask)

    def release_links(self, links: Iterable[str] | None = None, worlds: ArrayLike | None = None) -> None:
        """Ends what `move_links` began, by default for all links. Their joints keep their present targets."""
        if not (links is None or isinstance(links, Iterable)):
            raise CommandError(f"links must be names of links, not {links!r:.80}.")
        names = None if links is None else list(map(self._link, [links] if isinstance(links, str) else links))
        self._batch.leads.release(names, self._inputs.worlds(worlds)[0])

    def target_error(self, link: str) -> Array:
        """(worlds, 6): what `move_links` last asked less the pose, as a translation and a rotation vector."""
        if not (lead := self._batch.leads.of(self._link(link))):
            raise CommandError(f"Link {link!r} has no target from move_links.")
        return target_error(self._batch, lead, link)
