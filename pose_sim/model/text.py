"""Text as editors save it, and numbers as people type them."""

import codecs
import re
from pathlib import Path

from pose_sim.errors import PoseSimError, nearest

DECIMAL = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
"""A number, as a regular expression. float() alone would also read 1_0 and nan."""
COMMA_ADVICE = "Write decimals with a point, not a comma."

_MARKS = (  # UTF-32's mark begins with UTF-16's.
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DECLARED = re.compile(rb"""<\?xml[^>]{0,100}encoding\s*=\s*["']([\w.-]+)""")


def read_text(path: Path, limit: int, error: type[PoseSimError]) -> str:
    """A file of at most `limit` bytes, in whichever encoding it has, with plain newlines."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except FileNotFoundError:
        raise error(f"{path}: no such file.{_similar_file(path)}") from None
    except (OSError, ValueError) as cause:
        raise error(f"{path}: cannot be read: {getattr(cause, 'strerror', cause)}.") from None
    if len(data) > limit:
        raise error(f"{path}: the file is larger than the limit of {limit // 2**20} MiB.")
    return _decode(data).lstrip("\ufeff").rstrip("\x00\x1a").replace("\r\n", "\n").replace("\r", "\n")


def comma_hint(value: object) -> str:
    """Advice for a number that was typed with a comma."""
    typed = isinstance(value, str) and re.search(r"[0-9],", value)
    return f" {COMMA_ADVICE}" if typed else ""


def _decode(data: bytes) -> str:
    encodings = [encoding for mark, encoding in _MARKS if data.startswith(mark)]
    if b"\x00" in data[:2]:
        encodings.append("utf-16-be" if data[0] == 0 else "utf-16-le")
    # UTF-8 goes before the declaration, which editors leave alone when they convert a file.
    encodings.append("utf-8")
    if declared := _DECLARED.search(data[:1000]):
        encodings.append(declared[1].decode())
    for encoding in (*encodings, "cp1252"):
        try:
            return data.decode(encoding)
        except (ValueError, LookupError):
            continue
    return data.decode("latin-1")


def _similar_file(path: Path) -> str:
    try:
        stems = [file.stem for file in path.parent.iterdir() if path.suffix and file.suffix == path.suffix]
    except OSError:
        return ""
    near = nearest(path.stem, sorted(stems))
    return f" Did you mean {near + path.suffix!r}?" if near else ""
