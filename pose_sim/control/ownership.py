"""Which goal has which joint."""

from typing import Protocol

import numpy as np

from pose_sim.control.setpoints.spline import Indices


class Owner(Protocol):
    """A goal that must hear when it loses a joint."""

    @property
    def moves(self) -> bool: ...

    def displaced(self, reason: str) -> None: ...


class Ownership:
    def __init__(self) -> None:
        self._dofs: dict[Owner, set[int]] = {}

    @property
    def moves(self) -> bool:
        return any(owner.moves for owner in tuple(self._dofs))

    def take(self, dofs: Indices, owner: Owner | None, reason: str) -> Indices:
        """Gives the DoFs to `owner`, or to nobody. Returns every DoF of the goals that this displaces."""
        wanted = set(dofs.tolist())
        losers = [other for other, held in self._dofs.items() if other is not owner and held & wanted]
        orphans = [dof for loser in losers for dof in self._dofs.pop(loser)]
        if owner is not None:
            self._dofs.setdefault(owner, set()).update(wanted)
        for loser in losers:
            loser.displaced(reason)
        return np.array(orphans, np.intp)

    def free(self, dofs: Indices) -> None:
        """Takes the DoFs from their owners, who are not told."""
        freed = set(dofs.tolist())
        self._dofs = {owner: held - freed for owner, held in self._dofs.items() if held - freed}

    def release(self, owner: Owner) -> None:
        self._dofs.pop(owner, None)
