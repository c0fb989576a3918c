"""Narrows a motion until its links keep clear of each other, the ground and the objects."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from pose_sim.analysis.arrays import Array
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.dynamics.collision.tables import Couple
from pose_sim.errors import CommandError, PoseSimError
from pose_sim.model import Model, update_model
from pose_sim.scene.exclusions import OVERLAPPING
from pose_sim.scene.scene import Scene
from pose_sim.scene.sweep import CLEARANCE, Sweep

_NARROWING = 0.8
_MOST_NARROWINGS = 60


class Obstacles:
    def __init__(self, model: Model, start: Array) -> None:
        self._model, self._avoided = model, dict[str, None]()
        mechanism = Mechanism(update_model(model, {"contact": {"enabled": True}}))
        try:
            self._scene: Scene | PoseSimError = Scene(mechanism, None)
        except PoseSimError as error:  # Such as a damaged mesh, which a robot without contact may have.
            self._scene = error
            return
        self._start, self._lift = start, self._scene.start(mechanism)[0] - start
        self._sweep = Sweep(self._scene, start + self._lift)

    @property
    def notes(self) -> Iterator[str]:
        if isinstance(self._scene, PoseSimError):
            yield f"Collisions were NOT checked. {self._scene}"
            return
        settings, excluded = self._model.settings, self._scene.excluded
        if not self._scene.robot.members:
            yield "Collisions were NOT checked: no link has a collision shape."
            return
        others = {
            "links that are not their neighbours": settings.contact.self_collision,
            "the ground": settings.ground.enabled,
        }
        known = [name for name, is_on in (others | {"the objects": bool(settings.objects)}).items() if is_on]
        listed = ", ".join(known) or "nothing"
        yield f"The links keep {CLEARANCE * 100:g} cm, or half of their first gap, from: {listed}."
        if self._avoided:
            yield f"The motion was narrowed for: {'; '.join(self._avoided)}."
        if unseen := sorted(
            " and ".join(sorted(pair)) for pair, why in excluded.items() if why == OVERLAPPING
        ):
            yield f"Not checked, since they overlap at the start: {'; '.join(unseen)}."
        yield from self._scene.notes

    def narrow(self, reach: Mapping[str, Array], motion: Callable[[], Array]) -> bool:
        """Shortens how far below and above their starts joints go, where they collide. False if none does."""
        if isinstance(self._scene, PoseSimError):
            return False
        positions = motion() + self._lift
        found = list(self._sweep.approaches(positions))
        for shapes, row in found:
            names = " and ".join(self._sweep.names(shapes))
            self._avoided[names] = None
            for _ in range(_MOST_NARROWINGS):
                if self._sweep.spare(shapes, pose := motion()[row] + self._lift) >= 0:
                    break
                for joint, side in self._culprits(shapes, pose, list(reach)):
                    reach[joint][side] *= _NARROWING
            else:
                raise CommandError(
                    f"Any motion from the initial pose brings {names} too near. Start in another."
                )
        return bool(found)

    def _culprits(self, shapes: Couple, pose: Array, joints: list[str]) -> list[tuple[str, int]]:
        """The joints whose return to the start helps most, each with the side that it is on."""
        dofs = [self._model.dofs[joint].start for joint in joints]
        moves = (pose - self._start - self._lift)[dofs]
        returns = pose - moves[:, None] * self._model.coupling.T[dofs]
        gains = np.array([self._sweep.spare(shapes, each) for each in returns]) - self._sweep.spare(
            shapes, pose
        )
        helps = gains >= gains.max() / 2 if gains.max() > 0 else np.abs(gains) > 0
        return [(joints[index], int(moves[index] > 0)) for index in np.flatnonzero(helps)]
