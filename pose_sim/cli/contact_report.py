"""What `pose_sim check` says about contact: what collides, what is left out, and what overlaps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from pose_sim.model.settings import LinkSettings
from pose_sim.scene.exclusions import NO_SELF_COLLISION
from pose_sim.scene.scene import Scene
from pose_sim.simulator import Simulator, batch_of


def contact_sections(sim: Simulator) -> list[tuple[str, Iterable[str]]]:
    scene = batch_of(sim).scene
    if scene is None or not sim.model.settings.has_contact:
        return []
    overlaps = scene.overlapping(sim.positions)
    return [
        ("Contact", _members(scene)),
        ("Pairs that pass through each other", _left_out(scene)),
        (
            "Overlaps at the start, which contact will push apart",
            [f"{first} and {second}: {depth * 1e3:.3g} mm" for (first, second), depth in overlaps.items()],
        ),
    ]


def _members(scene: Scene) -> Iterator[str]:
    settings, links = scene.model.settings, [collider for collider, _ in scene.robot.members]
    if settings.ground.enabled:
        yield f"Ground at {settings.ground.height:g} m, friction {settings.ground.friction:g}"
    shapes = sum(len(link.parts) for link in links)
    yield f"{len(links)} links with {shapes} shapes, friction {settings.contact.friction:g}"
    own = {link.name: _friction(settings.links[link.name]) for link in links}
    if given := ", ".join(f"{name} {text}" for name, text in own.items() if text):
        yield f"Links with a friction of their own: {given}"
    for name, thing in scene.things.items():
        mass, parts = thing.settings.mass, thing.collider.parts
        form = thing.settings.shape if len(parts) == 1 else f"mesh of {len(parts)} convex parts"
        yield f"{name}: {form}, {'fixed' if mass is None else f'{mass:g} kg'}"


def _friction(link: LinkSettings) -> str:
    along = "" if link.friction is None else f"{link.friction:g}"
    if link.friction_across is None or link.friction_direction is None:
        return along
    direction = " ".join(f"{round(part, 3) + 0:g}" for part in link.friction_direction)
    frame = f" of {link.friction_frame}" if link.friction_frame else ""
    return f"{along or 'auto'} along [{direction}]{frame} and {link.friction_across:g} across"


def _left_out(scene: Scene) -> Iterator[str]:
    order, by_reason = scene.layout.index, defaultdict[str, list[list[str]]](list)
    for pair, reason in scene.excluded.items():
        if pair <= order.keys():
            by_reason[reason].append(sorted(pair, key=order.__getitem__))
    for reason, pairs in by_reason.items():
        listing = ", ".join(
            " & ".join(pair) for pair in sorted(pairs, key=lambda pair: [order[name] for name in pair])
        )
        yield f"{reason}: {f'{len(pairs)} more' if reason == NO_SELF_COLLISION else listing}"
