"""Rewrites the reference tables of docs/configuration.md from the declared keys."""

import re
from collections.abc import Iterator
from pathlib import Path

from pose_sim.model.config.keys import GENERAL, SECTIONS

PAGE = Path(__file__).resolve().parents[1] / "docs" / "configuration.md"


def tables() -> Iterator[str]:
    sections = {f"Each of `{name}`": table for name, table in SECTIONS.items()}
    for title, table in {"Top level": GENERAL, **sections}.items():
        yield f"\n### {title}\n\n| Key | Meaning | Unit | Default | Accepts |\n|---|---|---|---|---|\n"
        for name, key in table.items():
            mark = " †" if key.settled else ""
            yield f"| `{name}`{mark} | {key.doc} | {key.unit} | {key.default} | {key.kind.accepts} |\n"


def updated_page() -> str:
    between = r"(?s)(<!-- keys[^\n]*\n).*(<!-- end of keys)"
    return re.sub(
        between, lambda marks: "".join((marks[1], *tables(), "\n", marks[2])), PAGE.read_text("utf-8")
    )


if __name__ == "__main__":
    PAGE.write_text(updated_page(), "utf-8")
