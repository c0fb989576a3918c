"""HTML from plain text. Whatever goes in stays text, and no number is broken across lines."""

import re
from collections.abc import Collection, Iterable, Sequence
from html import escape

_NUMBER = re.compile(
    r"((?<![\w./-])[-+±]?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?: (?:m?s|m?rad|N·m)\b|%)?(?![\w/-]|\.\w))"
)


def name(text: str) -> str:
    """A name or a path, which breaks at its dots and slashes if it must."""
    return re.sub(r"([./])(?=\D)", r"\1<wbr>", escape(text))


def prose(text: str) -> str:
    pieces = _NUMBER.split(text)
    return "".join(
        f"<span class=number>{each}</span>" if at % 2 else name(each) for at, each in enumerate(pieces)
    )


def paragraphs(texts: Iterable[str]) -> str:
    return "".join(f"<p>{prose(text)}</p>" for text in texts)


def table(caption: str, rows: Sequence[Sequence[str]], worst: Collection[str] = ()) -> str:
    """A header, and rows of a name and numbers. Those of some names are marked as the worst."""
    header, *body = rows
    lines = [f"<caption>{escape(caption)}</caption><tr>", *(f"<th>{escape(cell)}" for cell in header)]
    for first, *cells in body:
        mark = (" class=worst", badge("worst")) if first in worst else ("", "")
        lines += [
            f"\n<tr{mark[0]}><th scope=row>{name(first)}{mark[1]}",
            *(f"<td>{escape(c)}" for c in cells),
        ]
    return f"<div class=scrolls><table>{''.join(lines)}</table></div>"


def badge(text: str) -> str:
    return f" <mark>{escape(text)}</mark>"
