"""From a robot and its configuration to a Model, and from a Model and some changes to the next."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pose_sim.errors import ConfigError, ModelError, suggestion
from pose_sim.model import inertia
from pose_sim.model.bodies import WORLD, MountedTree, is_fixed_to_world, is_placed, mount
from pose_sim.model.bundled import is_bundled, resolve_robot
from pose_sim.model.config.entries import assign, gather
from pose_sim.model.config.extra_joints import check_unchanged, read_extra_joint
from pose_sim.model.config.joints import configure_joints
from pose_sim.model.config.key import Table
from pose_sim.model.config.keys import BODY, EXTRA_JOINT, GENERAL
from pose_sim.model.config.objects import check_excluded, configure_objects
from pose_sim.model.config.parsing import ConfigLike, Entry, KeyRefusedError, Parsed, parsed_config
from pose_sim.model.config.sensors import configure_sensors
from pose_sim.model.config.transmissions import configure_transmissions
from pose_sim.model.description import IDENTITY, Model
from pose_sim.model.limits import MAX_BODIES, MAX_DOFS, MAX_EXTRA_JOINTS, MAX_JOINTS
from pose_sim.model.notes import Notes
from pose_sim.model.settings import ExtraJointSettings, LinkSettings, Settings
from pose_sim.model.urdf.collisions import with_contact
from pose_sim.model.urdf.published import published_urdf
from pose_sim.model.urdf.source import read_source

_SETTLED = "is settled when the simulator is built."
_UNMOUNTED: Mapping[str, object] = {"base": "fixed", "base_pose": IDENTITY, "xacro_args": {}}


def load_model(
    robot: str | os.PathLike[str],
    config: ConfigLike = None,
    *,
    worlds: int = 1,
    xacro_args: Mapping[str, str] | None = None,
    ground: bool = False,
) -> Model:
    """The world that a robot and its configuration describe, validated.

    Args:
        robot: A URDF or xacro path, URDF text, or the name of a bundled robot.
        config: A YAML path or a mapping.
        worlds: How many entries a per-world array has.
        xacro_args: Arguments that take precedence over the configuration's.
        ground: Adds a ground. The robot stands on it, unless it is bundled, its URDF fixes it to `world` or
            `base` is given.
    """
    robot, config = resolve_robot(robot, config)
    notes = Notes()
    with parsed_config(config, worlds) as parsed:
        if xacro_args:
            parsed.general.values["xacro_args"] = {
                **parsed.general.values.get("xacro_args", {}),
                **xacro_args,
            }
        for section, limit in (("bodies", MAX_BODIES), ("extra_joints", MAX_EXTRA_JOINTS)):
            if (count := len(parsed.sections[section])) > limit:
                raise KeyRefusedError((section,), f"there are {count}, and the limit is {limit}.")
        model = _assemble(robot, parsed, notes, may_stand=ground and not is_bundled(robot))
        if ground:
            parsed.general.values["ground.enabled"] = True
        elif model.standing_joints:
            parsed.general.values.setdefault("ground.enabled", True)
        extra = [read_extra_joint(model, *item, notes) for item in parsed.sections["extra_joints"].items()]
        attached = replace(model.settings, extra_joints={joint.name: ExtraJointSettings() for joint in extra})
        model = replace(model, extra_joints=tuple(extra), settings=attached)
        return _configure(model, parsed, worlds, notes, building=True)


def update_model(model: Model, config: ConfigLike, *, worlds: int = 1) -> Model:
    """The same world with the keys given changed, and no other. What is settled may only be repeated."""
    with parsed_config(config, worlds) as parsed:
        _check_settled(model, parsed)
        return _configure(model, parsed, worlds, Notes(), building=False)


def _assemble(robot: str | os.PathLike[str], parsed: Parsed, notes: Notes, *, may_stand: bool) -> Model:
    """The links and joints of all bodies, with the settings that their URDFs give."""
    source = read_source(robot, parsed.general.values.get("xacro_args", {}), notes)
    if may_stand and not is_fixed_to_world(source):
        parsed.general.values.setdefault("base", "on_ground")
    main = mount(source, "", parsed.general.values, notes)
    others: dict[str, MountedTree] = {}
    for name, entry in parsed.sections["bodies"].items():
        if "urdf" not in entry.values or not name.strip():
            raise entry.error("", "a body needs a name and a urdf.")
        try:
            source = read_source(entry.values["urdf"], entry.values.get("xacro_args", {}), notes)
            others[name] = mount(source, f"{name}/", entry.values, notes)
        except ModelError as cause:
            raise entry.error("urdf", cause) from None
    bodies, contact_notes = (main, *others.values()), Notes()
    trees = [with_contact(body.tree, body.source, body.prefix, contact_notes) for body in bodies]
    mounts = {"": parsed.general, **parsed.sections["bodies"]}
    model = Model(
        name=main.tree.name,
        links=tuple(link for tree in trees for link in tree.links),
        joints=tuple(joint for tree in trees for joint in tree.joints),
        extra_joints=(),
        settings=Settings(
            joints={name: own for tree in trees for name, own in tree.joint_settings.items()},
            links={name: own for tree in trees for name, own in tree.link_settings.items()},
            transmissions={name: own for tree in trees for name, own in tree.transmissions.items()},
        ),
        world_frame=WORLD if is_placed(parsed.general.values) else main.tree.root,
        urdf=published_urdf(main.source),
        body_urdfs={name: published_urdf(body.source) for name, body in others.items()},
        body_names={name: body.tree.name for name, body in others.items()},
        mounts={name: {**_UNMOUNTED, **_pick(entry, BODY, settled=True)} for name, entry in mounts.items()},
        contact_notes=tuple(contact_notes),
        standing_joints=tuple(name for body in bodies for name in body.standing_joints),
    )
    _check_whole(model, main.source.robot.source, len(trees))
    return model


def _check_whole(model: Model, source: str, bodies: int) -> None:
    if model.num_dofs > MAX_DOFS:
        raise ModelError(f"{source}: the joints have {model.num_dofs} DoFs, and the limit is {MAX_DOFS}.")
    if (count := len(model.joints) - bodies) > MAX_JOINTS:
        raise ModelError(f"{source}: the bodies have {count} joints, and the limit is {MAX_JOINTS}.")
    for noun, parts in (("link", model.links), ("joint", model.joints)):
        ((name, count),) = Counter(part.name for part in parts).most_common(1)
        if count > 1:
            raise ConfigError(f"bodies: two bodies have a {noun} named {name!r}. Rename the body.")


def _check_settled(model: Model, parsed: Parsed) -> None:
    for name, entry in (("", parsed.general), *parsed.sections["bodies"].items()):
        if name not in model.mounts or (entry.path and not name):
            raise entry.error("", f"which bodies exist {_SETTLED}")
        for key, value in _pick(entry, BODY, settled=True).items():
            built = model.mounts[name][key]
            if not (value.items() <= built.items() if key == "xacro_args" else value == built):
                raise entry.error(key, f"this {_SETTLED}")
    joints = {joint.name: joint for joint in model.extra_joints}
    for name, entry in parsed.sections["extra_joints"].items():
        if name not in joints:
            cause = f"no extra joint is named {name!r}, and which exist {_SETTLED} {suggestion(name, joints)}"
            raise entry.error("", cause)
        check_unchanged(model, joints[name], entry)


def _configure(model: Model, parsed: Parsed, worlds: int, notes: Notes, *, building: bool) -> Model:
    extra = dict(model.settings.extra_joints)
    for name, entry in parsed.sections["extra_joints"].items():
        extra[name] = assign(extra[name], _pick(entry, EXTRA_JOINT, settled=False))
    sections = {
        "joints": configure_joints(model, parsed.sections["joints"], worlds, notes, building=building),
        "links": _configure_links(model, parsed.sections["links"]),
        "extra_joints": extra,
        "objects": configure_objects(model.settings, parsed.sections["objects"]),
        "transmissions": configure_transmissions(
            model, parsed.sections["transmissions"], worlds, building=building
        ),
        "sensors": configure_sensors(model.settings, parsed.sections["sensors"], building=building),
    }
    settings = assign(model.settings, _pick(parsed.general, GENERAL, settled=False) | sections)
    check_excluded(settings, parsed.general)
    if settings.controller.mode == "explicit":
        _check_no_link_gains(settings, parsed)
    fit = parsed.general.values.get("fit", model.fit)
    for name in fit.residuals.keys() - model.joint.keys():
        raise parsed.general.error("fit", f"no joint is named {name!r}. {suggestion(name, model.joint)}")
    return replace(model, settings=settings, notes=tuple(dict.fromkeys((*model.notes, *notes))), fit=fit)


def _configure_links(model: Model, entries: Mapping[str, Entry]) -> dict[str, LinkSettings]:
    links = dict(model.settings.links)
    for name, changes in gather(entries, links, "link").items():
        links[name] = assign(links[name], changes.values)
        if "inertia" in changes.values:
            matrices = inertia.to_matrix(np.stack(np.broadcast_arrays(*links[name].inertia), axis=-1))
            if inertia.is_indefinite(matrices):
                raise changes.error(f"the inertia of {name!r} has a negative principal moment.", "inertia")
        if (frame := links[name].friction_frame) is not None and frame not in links:
            raise changes.error(f"no link is named {frame!r}. {suggestion(frame, links)}", "friction_frame")
        if links[name].friction_across is not None and links[name].friction_direction is None:
            cause = f"{name!r} has a friction_across, which needs a friction_direction."
            raise changes.error(cause, "friction_across", "friction_direction")
    return links


def _check_no_link_gains(settings: Settings, parsed: Parsed) -> None:
    for name, link in settings.links.items():
        gains = (
            link.position.stiffness,
            link.position.damping,
            link.rotation.stiffness,
            link.rotation.damping,
        )
        if any(gain.any() if isinstance(gain, np.ndarray) else gain for gain in gains):
            cause = (
                f"the link {name!r} has gains, which exist in implicit mode only, and the mode is explicit."
            )
            if "controller.mode" in parsed.general.values:
                raise parsed.general.error("controller.mode", cause)
            raise KeyRefusedError(("links", name), cause)


def _pick(entry: Entry, table: Table, *, settled: bool) -> dict[str, Any]:
    return {
        key: value for key, value in entry.values.items() if key in table and table[key].settled == settled
    }
