"""From an address or text to a rigid body."""

import os
from pathlib import Path

from pose_sim.errors import ModelError
from pose_sim.model.limits import MAX_CONFIG_BYTES, MAX_PARTS
from pose_sim.model.packages import Packages
from pose_sim.model.rigid.body import FormatError, NoResourceError, RigidBody, UnsupportedAssetError, is_local
from pose_sim.model.rigid.sdf import from_sdf
from pose_sim.model.rigid.urdf import from_urdf
from pose_sim.model.text import read_text, similar_file
from pose_sim.model.urdf.markup import parse_xml, tidy
from pose_sim.model.urdf.source import Source, locate


def read_rigid_body(address: str, text: str) -> RigidBody:
    """From the local file at the address, or if that is empty, from the text."""
    name, folder = "the resource", Path.cwd()
    if address:
        path = _file(address)
        name, folder, text = address, path.parent, read_text(path, MAX_CONFIG_BYTES, ModelError)
    elif not text.strip():
        raise NoResourceError("Neither a uri nor a resource_string was given.")
    elif len(text) > MAX_CONFIG_BYTES:
        raise ModelError(f"{name} is larger than the limit of {MAX_CONFIG_BYTES // 2**20} MiB.")
    if not (text := tidy(text)).lstrip().startswith("<"):
        raise FormatError(f"{name} is neither URDF nor SDF.")
    root = parse_xml(text, name)
    if root.tag not in ("robot", "sdf"):
        raise FormatError(f"{name} is neither URDF nor SDF: its root is <{root.tag}>.")
    if any(element.tag.startswith("xacro:") for element in root.walk()):
        raise FormatError(
            f"{name} is xacro, which is a program, and is not run for a message. Expand it first."
        )
    body = (from_urdf if root.tag == "robot" else from_sdf)(Source(text, root, Packages(folder)))
    if not body.shapes:
        raise root.error("it has no <collision> shape, so it would touch nothing.")
    if len(body.shapes) > MAX_PARTS:
        raise UnsupportedAssetError(f"{name} has {len(body.shapes)} shapes, and the limit is {MAX_PARTS}.")
    return body


def _file(address: str) -> Path:
    if not is_local(address) or address.startswith("model://"):
        raise FormatError(f"{address!r:.200} is no path, file:// or package://, and nothing is downloaded.")
    path = locate(address, Path.cwd())
    if not os.path.isfile(path):  # noqa: PTH113 - pathlib raises for a long name.
        raise NoResourceError(f"{address!r:.200} is no file.{similar_file(path)}")
    return path
