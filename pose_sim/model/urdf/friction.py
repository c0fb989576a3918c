"""The friction that a URDF's <gazebo> tags give its links. What cannot be used is noted."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from pose_sim import rotations
from pose_sim.errors import ModelError
from pose_sim.model.config.key import FRICTION
from pose_sim.model.description import Link
from pose_sim.model.notes import Notes
from pose_sim.model.settings import LinkSettings
from pose_sim.model.urdf.markup import Element

_TAGS = {"mu": "mu1", "mu1": "mu1", "mu2": "mu2", "fdir1": "fdir1"}
_GAZEBO_DEFAULT = 1.0


def with_friction(
    settings: Mapping[str, LinkSettings], links: Mapping[str, Link], robot: Element, prefix: str, notes: Notes
) -> dict[str, LinkSettings]:
    """Of several values for one link, the last holds."""
    given = defaultdict[str, list[Element]](list)
    for gazebo in robot.all("gazebo"):
        if reference := gazebo.attributes.get("reference", "").strip():
            given[prefix + reference] += _friction_tags(gazebo)
    changed = dict(settings)
    for name, elements in given.items():
        if name in links:
            changed[name] = _LinkReader(links, name, prefix, notes).read(settings[name], elements)
        elif elements:
            notes.add("Friction in a <gazebo> tag whose reference is no link is ignored", name)
    return changed


def _friction_tags(gazebo: Element) -> Iterator[Element]:
    """Those in the tag itself, and those of SDF's <collision><surface><friction><ode>."""
    for element in gazebo.walk():
        parent = element.parent
        if element.tag in _TAGS and parent and (parent is gazebo or parent.tag == "ode"):
            is_torsional = parent.parent is not None and parent.parent.tag == "torsional"
            if not is_torsional:
                yield element


class _LinkReader:
    def __init__(self, links: Mapping[str, Link], name: str, prefix: str, notes: Notes) -> None:
        self._links, self._name, self._prefix, self._notes = links, name, prefix, notes

    def read(self, own: LinkSettings, elements: list[Element]) -> LinkSettings:
        mu = {
            _TAGS[element.tag]: value
            for element in elements
            if element.tag != "fdir1" and (value := self._coefficient(element)) is not None
        }
        own = replace(own, friction=mu.get("mu1"))
        along, across = (mu.get(key, _GAZEBO_DEFAULT) for key in ("mu1", "mu2"))
        directions = [element for element in elements if element.tag == "fdir1"]
        if along != across and directions and (found := self._direction(directions[-1])):
            direction, frame = found
            return replace(
                own,
                friction=along,
                friction_across=across,
                friction_direction=direction,
                friction_frame=frame,
            )
        if "mu2" in mu and mu["mu2"] != own.friction:
            self._notes.add("A <gazebo> mu2 unlike mu1 is not used without the direction fdir1", self._name)
        return own

    def _coefficient(self, element: Element) -> float | None:
        (value,) = _numbers(element, 1) or (-1.0,)
        if value < 0:
            self._ignore("friction that is no number >= 0", element)
            return None
        if value > FRICTION.most:
            self._notes.add(f"<gazebo> friction above {FRICTION.most:,.0f} is taken as that", self._name)
        return min(value, FRICTION.most)

    def _direction(self, element: Element) -> tuple[tuple[float, ...], str | None] | None:
        """It is in the link that `expressed_in` names, and else in the frame of the link's <collision>."""
        if not (numbers := _numbers(element, 3)):
            self._ignore("fdir1 that is not three numbers", element)
        if not (direction := rotations.unit(numbers)):
            return None
        for key, value in element.attributes.items():
            if key.rpartition(":")[2] == "expressed_in":
                if (frame := self._prefix + value.strip()) in self._links:
                    return direction, frame
                self._notes.add(
                    "<gazebo> fdir1 that is expressed in no link is ignored", f"{self._name} ({frame})"
                )
                return None
        shapes = self._links[self._name].collisions
        turned = [tuple(rotations.rotate(shape.link_from_shape[3:], direction).tolist()) for shape in shapes]
        if len(set(turned)) > 1:
            self._notes.add(
                "<gazebo> fdir1 is taken in the frame of the link's first <collision>", self._name
            )
        return (turned[0] if turned else direction), None

    def _ignore(self, what: str, element: Element) -> None:
        self._notes.add(
            f"<gazebo> {what} is ignored", f"{self._name} ({element.tag} {_text(element)[:40]!r})"
        )


def _text(element: Element) -> str:
    return element.attributes.get("value", element.text).strip()


def _numbers(element: Element, count: int) -> tuple[float, ...]:
    try:
        return element.parse(_text(element), "", count, limit=count == 1)
    except ModelError:
        return ()
