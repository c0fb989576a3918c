"""What `pose_sim check` says about controllers and a MoveIt package."""

from collections.abc import Iterable, Iterator

from pose_sim.control.commander import Commander
from pose_sim.control.controllers.bases.controller import BaseController
from pose_sim.control.controllers.bringup import Bringup
from pose_sim.control.controllers.controller import Controller
from pose_sim.control.controllers.manager import Manager
from pose_sim.control.controllers.selection import Selection
from pose_sim.simulator import Simulator


def controller_sections(
    sim: Simulator, bringup: Bringup, selection: Selection
) -> list[tuple[str, Iterable[str]]]:
    """Each title with its lines. The controllers are built as the node would build them."""
    declarations = bringup.controllers() if selection.serves_controllers else []
    manager = Manager(Commander(sim), declarations, bringup.update_rate)
    controllers = manager.controllers.values()
    return [
        ("Files", _files(bringup, selection)),
        ("Controllers", [_described(controller) for controller in controllers] or ["None."]),
        ("Not served, or not as declared", [*manager.warnings, *bringup.notes]),
        ("Parameters that have no effect here", _ignored(controllers)),
        ("MoveIt's bounds, where they are narrower than the joint's limits", _bounds(bringup)),
    ]


def _files(bringup: Bringup, selection: Selection) -> Iterator[str]:
    moveit = bringup.moveit
    for role, paths in (
        ("Robot", [selection.robot]),
        ("Controllers", [bringup.file.path] if bringup.file.names() else []),
        ("MoveIt's list", bringup.listed.paths),
        ("MoveIt's joint limits", moveit.joint_limit_files if moveit else []),
    ):
        if paths:
            yield f"{role}: {', '.join(map(str, paths))}"


def _described(controller: Controller) -> str:
    actions = "".join(f", action {name}" for name in getattr(controller, "actions", ()))
    if isinstance(controller, BaseController):
        wiring = controller.drive.wiring
        topics = dict.fromkeys(filter(None, (wiring.command, wiring.unstamped_command)))
        actions = f", commands on {' and '.join(topics)}"
    joints = f": {', '.join(controller.commanded)}" if controller.commanded else ""
    state = f"{controller.state}, {controller.update_rate} Hz"
    return f"{controller.name} ({controller.type}), {state}{actions}{joints}"


def _ignored(controllers: Iterable[Controller]) -> Iterator[str]:
    for controller in controllers:
        if ignored := controller.declaration.ignored():
            yield f"{controller.name}: {', '.join(ignored)}"


def _bounds(bringup: Bringup) -> Iterator[str]:
    for name, (lower, upper, _) in bringup.bounds.items():
        own = bringup.model.settings.joints[name]
        if lower > own.lower_limit or upper < own.upper_limit:
            yield f"{name}: {lower:.6g} to {upper:.6g}"
