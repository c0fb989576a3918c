"""Who is chained to whom. A preceding controller claims the references of a following one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from pose_sim.control.controllers.controller import Controller
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.errors import CommandError


def names(declaration: Declaration, other: Declaration) -> bool:
    """Whether the other's name stands in front of a joint or a sensor in its parameters."""
    texts = (str(each) for value in declaration.parameters.values() for each in _listed(value))
    return any(text.startswith(f"{other.name}/") for text in texts)


def following_first(declarations: Sequence[Declaration]) -> list[Declaration]:
    """Each after those that it names."""
    ordered: list[Declaration] = []
    waiting = dict(enumerate(declarations))

    def place(index: int) -> None:
        if declaration := waiting.pop(index, None):
            for other, candidate in list(waiting.items()):
                if names(declaration, candidate):
                    place(other)
            ordered.append(declaration)

    for index in range(len(declarations)):
        place(index)
    return ordered


def chain(controller: Controller, controllers: Mapping[str, Controller]) -> list[Controller]:
    """All that follow it, and then itself: each after those that it needs."""
    following = (chain(controllers[name], controllers) for name in controller.outlet.following)
    return list(dict.fromkeys([*(each for part in following for each in part), controller]))


def preceding(controller: Controller, among: Iterable[Controller]) -> list[Controller]:
    return [each for each in among if controller.name in each.outlet.following]


def require_fitting(controller: Controller, controllers: Mapping[str, Controller]) -> None:
    """A replacement must have the references that others claim, and close no circle."""
    if any(each.name == controller.name for each in chain(controller, controllers)[:-1]):
        raise CommandError(f"{controller.name!r} would be chained to itself.")
    offered = controller.references.names if controller.references else ()
    for other in preceding(controller, controllers.values()):
        for name in other.outlet.following[controller.name]:
            if name not in offered:
                raise CommandError(f"{other.name!r} is chained to its {name}, which it would not have.")


def _listed(value: object) -> Sequence[object]:
    return value if isinstance(value, list | tuple) else [value]
