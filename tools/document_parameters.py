"""Rewrites the parameter table of docs/ros.md from the node's declarations."""

import re
from collections.abc import Iterator
from pathlib import Path

from pose_sim.ros.node.options import OPTIONS

PAGE = Path(__file__).resolve().parents[1] / "docs" / "ros.md"


def table() -> Iterator[str]:
    yield "\n| Parameter | Meaning | Default | Live |\n|---|---|---|---|\n"
    for name, option in OPTIONS.items():
        live = "yes" if option.live else ""
        yield f"| `{name}` | {option.doc} | {str(option.default).lower()} | {live} |\n"


def updated_page() -> str:
    before, _, after = re.split(
        r"(?s)(?<=document_parameters.py -->\n)(.*)(?=<!-- end)", PAGE.read_text("utf-8")
    )
    return "".join((before, *table(), "\n", after))


if __name__ == "__main__":
    PAGE.write_text(updated_page(), "utf-8")
