"""Text as editors save it, and numbers as people type them."""

import json
import re
from pathlib import Path

from bs4.dammit import EncodingDetector, UnicodeDammit

from pose_sim.errors import PoseSimError, nearest

DECIMAL = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
"""A number, as a regular expression. float() alone would also read 1_0 and nan."""
COMMA_ADVICE = "Write decimals with a point, not a comma."


def read_text(path: Path, limit: int, error: type[PoseSimError]) -> str:
    """A file of at most `limit` bytes, in whichever encoding it has, with plain newlines."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except FileNotFoundError:
        raise error(f"{path}: no such file.{similar_file(path)}") from None
    except (OSError, ValueError) as cause:
        raise error(f"{path}: cannot be read: {getattr(cause, 'strerror', cause)}.") from None
    if len(data) > limit:
        raise error(f"{path}: the file is larger than the limit of {limit // 2**20} MiB.")
    return plain_text(data)


def plain_text(data: bytes) -> str:
    text = decode(data) if data else ""
    return text.lstrip("\ufeff").rstrip("\x00\x1a").replace("\r\n", "\n").replace("\r", "\n")


def comma_hint(value: object) -> str:
    """Advice for a number that was typed with a comma."""
    typed = isinstance(value, str) and re.search(r"[0-9],", value)
    return f" {COMMA_ADVICE}" if typed else ""


def decode(data: bytes) -> str:
    """Unicode goes before an XML declaration, which editors leave alone when they convert a file.

    The list ends with an encoding that takes any bytes, so nothing is left to a statistical guess.
    """
    encodings = [
        json.detect_encoding(data),
        EncodingDetector.find_declared_encoding(data),
        "cp1252",
        "latin-1",
    ]
    return UnicodeDammit(data, user_encodings=list(filter(None, encodings))).unicode_markup or ""


def similar_file(path: Path) -> str:
    """Advice for a file whose name was mistyped."""
    try:
        stems = [file.stem for file in path.parent.iterdir() if path.suffix and file.suffix == path.suffix]
    except OSError:
        return ""
    near = nearest(path.stem, sorted(stems))
    return f" Did you mean {near + path.suffix!r}?" if near else ""
