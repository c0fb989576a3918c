"""What both formats need of XML."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element as Node

import numpy as np

from pose_sim.errors import ConfigError


@dataclass(frozen=True)
class Export:
    root: Node
    left_out: Sequence[str]
    """What was configured, and is not in the file."""
    notes: Sequence[str]
    """What a user of the file must know."""
    preamble: Sequence[Node] = ()

    def summary(self) -> str:
        lines = []
        for title, items in (
            ("Left out, since the format cannot hold it:", self.left_out),
            ("Notes:", self.notes),
        ):
            lines += [title, *(f"  {printable(item)}" for item in items)] if items else []
        return "\n".join(lines)

    def text(self) -> str:
        ElementTree.indent(self.root)
        # Two hyphens would end the comment.
        comment = f"\nExported by pose_sim.\n{self.summary()}\n".replace("--", "-\\x2d")
        nodes: list[Node[Any]] = [ElementTree.Comment(comment), *self.preamble, self.root]
        lines = (ElementTree.tostring(node, encoding="unicode") for node in nodes)
        return "\n".join(('<?xml version="1.0" encoding="utf-8"?>', *lines, ""))


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def spelled(value: object) -> str:
    """Text as it is, and numbers with all of their digits."""
    if isinstance(value, str):
        if any((char < " " and char not in "\t\n\r") or char in "\ufffe\uffff" for char in value):
            raise ConfigError(f"{value!r} has a control character, which XML cannot hold. Rename it.")
        return value
    if isinstance(value, bool):
        return str(value).lower()
    return " ".join(repr(each + 0).removesuffix(".0") for each in np.ravel(np.asarray(value)).tolist())


def assign(node: Node, **attributes: object) -> Node:
    """Sets those that are not None."""
    node.attrib |= {name: spelled(value) for name, value in attributes.items() if value is not None}
    return node


def add(parent: Node, tag: str, **attributes: object) -> Node:
    return assign(ElementTree.SubElement(parent, tag), **attributes)


def child(parent: Node, tag: str) -> Node:
    """The first of that tag, which is made if there is none."""
    found = parent.find(tag)
    return add(parent, tag) if found is None else found


def listed(what: str, names: Iterable[str]) -> list[str]:
    """One line, or none if there are no names."""
    names = ", ".join(dict.fromkeys(names))
    return [f"{what}: {names}"] if names else []
