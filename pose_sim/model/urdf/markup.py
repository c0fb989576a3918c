"""XML, read within limits, into elements that know where they came from."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from pose_sim.errors import ModelError
from pose_sim.model.limits import MAX_NESTING, MAX_XML_ELEMENTS
from pose_sim.model.text import DECIMAL, comma_hint

LARGEST = 1e30
"""Beyond this, a limit is no limit, and any other number is a mistake whose products would overflow."""

NUMBER = re.compile(rf"{DECIMAL}|[-+]?inf(?:inity)?", re.IGNORECASE)
_DECLARATION = re.compile(r"<\?xml\s[^>]{0,200}\?>")
_OTHER_ENCODING = re.compile(r"""encoding\s*=\s*["'](?!utf-8)""", re.IGNORECASE)


@dataclass(slots=True, eq=False)
class Element:
    tag: str
    attributes: dict[str, str]
    source: str
    line: int
    parent: Element | None = field(repr=False)
    children: list[Element] = field(default_factory=list)
    text: str = ""

    def all(self, tag: str) -> list[Element]:
        return [child for child in self.children if child.tag == tag]

    def first(self, tag: str) -> Element | None:
        return next((child for child in self.children if child.tag == tag), None)

    def optional(self, tag: str) -> Element:
        """The first such child, or else an empty one, whose attributes all take their defaults."""
        return self.first(tag) or Element(tag, {}, self.source, self.line, self)

    def walk(self) -> Iterator[Element]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def owner(self) -> str:
        """The link or joint that this element belongs to, if any."""
        owner: Element | None = self
        while owner and not (owner.tag in ("link", "joint") and "name" in owner.attributes):
            owner = owner.parent
        return f"{owner.tag} {owner.attributes['name']!r}" if owner else ""

    def error(self, cause: str) -> ModelError:
        """An error that names the file, the line and the owner."""
        return ModelError(": ".join(filter(None, (f"{self.source}, line {self.line}", self.owner, cause))))

    def required(self, attribute: str) -> str:
        if value := self.attributes.get(attribute, "").strip():
            return value
        raise self.error(f"<{self.tag} {attribute}=...> is missing.")

    def number(self, attribute: str, default: float | None = None, *, limit: bool = False) -> float:
        return self.numbers(attribute, 1, None if default is None else (default,), limit=limit)[0]

    def numbers(
        self, attribute: str, count: int, default: tuple[float, ...] | None = None, *, limit: bool = False
    ) -> tuple[float, ...]:
        """An attribute's finite numbers; a limit may be infinite. With no default, it is required."""
        if default is not None and not self.attributes.get(attribute, "").strip():
            return default
        text = self.required(attribute)
        return self.parse(text, f'<{self.tag} {attribute}="{text[:80]}">', count, limit=limit)

    def parse(self, text: str, quote: str, count: int, *, limit: bool = False) -> tuple[float, ...]:
        words = text.split()
        if len(words) == count and all(map(NUMBER.fullmatch, words)):
            values = [float(word) for word in words]
            if limit or max(map(abs, values)) < LARGEST:
                return tuple(x if abs(x) < LARGEST else math.copysign(math.inf, x) for x in values)
        expected = "a finite number" if count == 1 else f"{count} finite numbers, separated by spaces"
        raise self.error(f"{quote} must be {expected}.{comma_hint(text)}")


def tidy(text: str) -> str:
    """Decoded XML, less a declaration that is misplaced or no longer true. Lines keep their numbers."""
    text = text.lstrip("\ufeff")
    found = _DECLARATION.search(text)
    if found and (found.start() > 0 or _OTHER_ENCODING.search(found[0])):
        return text[: found.start()] + "\n" * found[0].count("\n") + text[found.end() :]
    return text


def parse_xml(text: str, source: str) -> Element:
    """The root element. Prefixes are part of a tag, so that undeclared ones of vendors do no harm."""
    parser = expat.ParserCreate()
    parser.buffer_text, parser.buffer_size = True, 2**20
    document = Element("", {}, source, 0, None)
    stack, count = [document], 0

    def refuse(cause: str) -> ModelError:
        return ModelError(f"{source}, line {parser.CurrentLineNumber}: {cause}")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        count += 1
        if count > MAX_XML_ELEMENTS:
            raise refuse(f"more elements than the limit of {MAX_XML_ELEMENTS}.")
        if len(stack) > MAX_NESTING:
            raise refuse(f"elements are nested deeper than the limit of {MAX_NESTING}.")
        element = Element(tag, attributes, source, parser.CurrentLineNumber, stack[-1])
        stack[-1].children.append(element)
        stack.append(element)

    def characters(data: str) -> None:
        if not data.isspace() and not stack[-1].children:
            stack[-1].text += data

    def entity(name: str, *_: object) -> None:
        raise refuse(f"XML entities are not expanded. Replace {name!r} with a xacro property.")

    def attribute_default(tag: str, name: str, kind: str, default: str | None, required: int) -> None:
        if default is not None:  # Each element would get a copy.
            raise refuse(f"defaults of a DTD are not expanded. Write {name!r} in each <{tag}>.")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = characters
    parser.EntityDeclHandler = entity
    parser.AttlistDeclHandler = attribute_default
    try:
        parser.Parse(text.encode(errors="replace").decode(), True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        if len(stack) > 1 and cause in ("no element found", "unclosed token"):
            cause = f"the file is cut short, inside <{stack[-1].tag}>"
        elif not text.strip():
            cause = "the file is empty"
        raise ModelError(f"{source}, line {error.lineno}: not well-formed XML: {cause}.") from None
    return document.children[0]
