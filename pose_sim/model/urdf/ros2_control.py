"""What the <ros2_control> blocks of a URDF say about its joints."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from pose_sim.errors import ModelError
from pose_sim.model.description import Mimic
from pose_sim.model.joint_settings import JointSettings
from pose_sim.model.notes import Notes
from pose_sim.model.urdf.markup import Element

_ROUNDING = 0.01  # Files have 3.14 in one place and π in the other.
_TIGHTER = (
    "The min and max of command interfaces are not enforced, as by Jazzy's controller_manager. To keep "
    "joints within them, configure lower_limit, upper_limit, velocity_limit or effort_limit"
)


@dataclass
class Listing:
    """One joint's entries in all blocks. Interfaces add up; of anything else, the last to be said counts."""

    entries: list[Element] = field(default_factory=list)

    @property
    def command_interfaces(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_name(interface) for interface in self._all("command_interface")))

    @property
    def mimics(self) -> bool | None:
        """What the attribute `mimic` says, if anything."""
        said = (_flag(entry, "mimic") for entry in reversed(self.entries))
        return next((flag for flag in said if flag is not None), None)

    def mimic(self, prefix: str) -> Mimic | None:
        """Humble's form, which is in parameters."""
        for entry in reversed(self.entries):
            if leader := _parameter(entry, "mimic"):
                multiplier, offset = _number(entry, "multiplier"), _number(entry, "offset")
                return Mimic(
                    prefix + leader.text.strip(), 1.0 if multiplier is None else multiplier, offset or 0.0
                )
        return None

    @property
    def initial_position(self) -> float | None:
        states = reversed(self.interfaces("state_interface", "position"))
        values = (_number(state, "initial_value") for state in states)
        return next((value for value in values if value is not None), None)

    def interfaces(self, tag: str, name: str) -> list[Element]:
        return [interface for interface in self._all(tag) if _name(interface) == name]

    def command_ranges(self) -> Iterator[tuple[str, float, float]]:
        """The name, min and max of each command interface whose limits are enabled."""
        for entry in filter(_limits_enabled, self.entries):
            for interface in filter(_limits_enabled, entry.all("command_interface")):
                yield (
                    _name(interface),
                    _lenient(interface, "min", -math.inf),
                    _lenient(interface, "max", math.inf),
                )

    @property
    def disables_limits(self) -> bool:
        return not all(map(_limits_enabled, (*self.entries, *self._all("command_interface"))))

    def _all(self, tag: str) -> list[Element]:
        return [child for entry in self.entries for child in entry.all(tag)]


def read_listings(robot: Element, prefix: str, joints: Collection[str], notes: Notes) -> dict[str, Listing]:
    listings: dict[str, Listing] = {}
    for block in robot.all("ros2_control"):
        for entry in block.all("joint"):
            listings.setdefault(prefix + _name(entry), Listing()).entries.append(entry)
    for name in [name for name in listings if name not in joints]:
        del listings[name]
        notes.add("Joints of <ros2_control> that the URDF lacks are ignored", name)
    return listings


def without_motors(
    listings: Mapping[str, Listing],
    mimics: Mapping[str, Mimic],
    movable: Mapping[str, JointSettings],
    notes: Notes,
) -> list[str]:
    """The joints that are listed only to be read. A command for a follower is one for its leader.

    A file that commands nothing may describe a robot that is being watched. There, an effort limit is
    taken for the sign of a motor.
    """
    commanded = {
        mimics[name].leader if name in mimics else name
        for name in listings
        if listings[name].command_interfaces
    }
    read_only = [
        name for name in listings if name in movable and name not in commanded and name not in mimics
    ]
    watched = [] if commanded else [name for name in read_only if movable[name].effort_limit < math.inf]
    if watched:
        notes.add(
            "<ros2_control> commands no joint, so those with an effort limit keep their motors", *watched
        )
    return [name for name in read_only if name not in watched]


def note_unserved(name: str, listing: Listing, settings: JointSettings, notes: Notes) -> None:
    """Says what a listing asks of commands or of the start, and the simulator does not do."""
    ranges = {
        "position": (settings.lower_limit, settings.upper_limit),
        "velocity": (-settings.velocity_limit, settings.velocity_limit),
        "effort": (-settings.effort_limit, settings.effort_limit),
    }
    for interface, least, most in listing.command_ranges():
        lower, upper = ranges.get(interface, (-math.inf, math.inf))
        if least > lower + _ROUNDING or most < upper - _ROUNDING:
            notes.add(_TIGHTER, f"{name} ({interface} {least:g} to {most:g})")
    if listing.disables_limits:
        notes.add('<limits enable="false"> frees commands, and joints still keep to their <limit>', name)
    if any(
        _lenient(state, "initial_value", 0.0) for state in listing.interfaces("state_interface", "velocity")
    ):
        notes.add("Joints start at rest, whatever the initial_value of their velocity", name)
    for interface, held in (
        ("position", float(settings.initial_position[0])),
        ("velocity", 0.0),
        ("effort", 0.0),
    ):
        commands = listing.interfaces("command_interface", interface)
        if any(_lenient(command, "initial_value", held) != held for command in commands):
            notes.add("Joints hold their start, whatever the initial_value of their command", name)


def _name(element: Element) -> str:
    return element.attributes.get("name", "").strip()


def _flag(element: Element, attribute: str) -> bool | None:
    return {"true": True, "false": False}.get(element.attributes.get(attribute, "").strip().lower())


def _limits_enabled(owner: Element) -> bool:
    return _flag(owner.optional("limits"), "enable") is not False


def _parameter(owner: Element, name: str) -> Element | None:
    return next((each for each in owner.all("param") if _name(each) == name and each.text.strip()), None)


def _number(owner: Element, name: str) -> float | None:
    if (parameter := _parameter(owner, name)) is None:
        return None
    text = parameter.text.strip()
    return parameter.parse(text, f"the {name} {text[:80]!r}", 1)[0]


def _lenient(owner: Element, name: str, default: float) -> float:
    """For what is only reported: a value that is no number stops nothing."""
    try:
        return default if (value := _number(owner, name)) is None else value
    except ModelError:
        return default
