"""Which joints follow which, by <mimic> and by <ros2_control>."""

import math
from collections.abc import Mapping
from contextlib import suppress

from pose_sim.errors import ModelError
from pose_sim.model.description import Joint, Mimic
from pose_sim.model.notes import Notes
from pose_sim.model.urdf.markup import Element
from pose_sim.model.urdf.ros2_control import Listing


def read_mimics(
    joints: Mapping[str, Joint],
    elements: Mapping[str, Element],
    listings: Mapping[str, Listing],
    prefix: str,
    notes: Notes,
) -> dict[str, Mimic]:
    """Each follower's relation to the leader at the head of its chain."""
    direct = {}
    for name, joint in joints.items():
        element, listing = elements[name].first("mimic"), listings.get(name, Listing())
        if joint.dof_count != 1:
            if element:
                notes.add("<mimic> is ignored on joints that are fixed or have several DoFs", name)
        elif mimic := _declared(name, element, listing, prefix, notes):
            if mimic.leader in joints and joints[mimic.leader].dof_count == 1:
                direct[name] = mimic
            else:
                notes.add(
                    "Joints whose <mimic> leader is missing or fixed move on their own",
                    f"{name} ({mimic.leader})",
                )
    return {name: _from_head(name, direct, elements[name]) for name in direct}


def _declared(
    name: str, element: Element | None, listing: Listing, prefix: str, notes: Notes
) -> Mimic | None:
    """<mimic> goes before Humble's parameters, which later distributions do not read."""
    if listing.mimics is False:
        if element:
            notes.add(
                'Joints with mimic="false" in <ros2_control> move on their own, despite their <mimic>', name
            )
        return None
    if element is None:
        if mimic := listing.mimic(prefix):
            notes.add(
                "Joints with no <mimic> follow the parameter mimic of <ros2_control>, as on Humble", name
            )
        elif listing.mimics:
            notes.add('Joints with mimic="true" in <ros2_control> and no <mimic> move on their own', name)
        return mimic
    leader = prefix + element.attributes.get("joint", "").strip()
    mimic = Mimic(leader, element.number("multiplier", 1.0), element.number("offset", 0.0))
    with suppress(ModelError):
        if (other := listing.mimic(prefix)) and (other.leader, other.multiplier) != (
            leader,
            mimic.multiplier,
        ):
            notes.add(
                "Joints follow their <mimic>, where the parameters in <ros2_control> differ from it", name
            )
    return mimic


def _from_head(name: str, direct: Mapping[str, Mimic], element: Element) -> Mimic:
    mimic, chain = direct[name], {name: None}
    while link := direct.get(mimic.leader):
        if mimic.leader in chain:
            raise element.error(f"<mimic> goes in a cycle: {' -> '.join([*chain, mimic.leader])}.")
        chain[mimic.leader] = None
        offset = mimic.position(link.offset)
        mimic = Mimic(link.leader, mimic.multiplier * link.multiplier, offset)
    if not math.isfinite(mimic.multiplier + mimic.offset):
        raise element.error("the multipliers of its chain of <mimic> overflow.")
    return mimic
