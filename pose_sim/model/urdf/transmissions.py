"""A URDF's differential transmissions, as ros_control and ros2_control declare them."""

from collections.abc import Mapping

from pose_sim.errors import ModelError
from pose_sim.model.description import Joint
from pose_sim.model.notes import Notes
from pose_sim.model.transmission_settings import TransmissionSettings
from pose_sim.model.urdf.markup import Element


def read_transmissions(
    robot: Element, joints: Mapping[str, Joint], prefix: str, notes: Notes
) -> dict[str, TransmissionSettings]:
    """A URDF gives only the gearing. One that cannot be used is noted, since the tree stands without it."""
    found: dict[str, TransmissionSettings] = {}
    for element in (
        each for block in (robot, *robot.all("ros2_control")) for each in block.all("transmission")
    ):
        kind = (
            element.optional("type").text
            + element.optional("plugin").text
            + element.attributes.get("type", "")
        )
        name = prefix + (element.attributes.get("name", "").strip() or f"transmission_{len(found)}")
        if "DifferentialTransmission" in kind:
            try:
                own = _differential(element, joints, prefix)
            except ModelError as cause:
                notes.add(f"The transmission {name!r} is ignored: {cause}".removesuffix("."))
                continue
            if own not in found.values():  # A file for both ROS versions has it twice.
                found[f"{name}_{len(found)}" if name in found else name] = own
        elif len(element.all("joint")) > 1:
            notes.add("Transmissions with several joints are ignored, unless they are differentials", name)
    return found


def _differential(element: Element, joints: Mapping[str, Joint], prefix: str) -> TransmissionSettings:
    """motor = its reduction × (first joint × its reduction ± second joint × its reduction)."""
    sides, actuators = (_by_role(element.all(tag)) for tag in ("joint", "actuator"))
    names = tuple(prefix + side.required("name") for side in sides)
    if len(set(names)) != 2 or len(names) != 2 or len(actuators) != 2:
        raise element.error("a differential has two <joint> and two <actuator>.")
    for name in names:
        if name not in joints or joints[name].dof_count != 1:
            raise element.error(f"{name!r} is no joint with one DoF.")
    first, second = map(_reduction, sides)
    rows = zip(map(_reduction, actuators), (1, -1), strict=True)
    return TransmissionSettings.ideal(names, tuple((own * first, own * side * second) for own, side in rows))


def _by_role(elements: list[Element]) -> list[Element]:
    """Roles are numbered. Without them, the file's order counts."""
    roles = [each.attributes.get("role", each.optional("role").text).strip()[-1:] for each in elements]
    return elements[::-1] if roles == ["2", "1"] else elements


def _reduction(element: Element) -> float:
    given = element.first("mechanicalReduction") or element.optional("mechanical_reduction")
    (value,) = given.parse(given.text, f"<{given.tag}>", 1) if given.text.strip() else (1.0,)
    if not value:
        raise given.error(f"<{given.tag}> is zero.")
    return value
