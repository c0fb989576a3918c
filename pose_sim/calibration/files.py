"""Writing results: whole or not at all, and never over an input."""

import os
from collections.abc import Iterable
from pathlib import Path

from pose_sim.errors import CommandError


def check_output(output: Path, inputs: Iterable[str | os.PathLike[str] | None]) -> None:
    """Refuses a path that could not be written, before the work that would fill it."""
    for source in (Path(name) for name in inputs if name):
        same = output.exists() and source.exists() and output.samefile(source)
        if same or source.resolve() in output.resolve().parents:
            raise CommandError(f"{output}: writing there would change the input {source}. Name another file.")
    if output.is_dir():
        raise CommandError(f"{output} is a folder. Name a file.")
    if not output.parent.is_dir():
        raise CommandError(f"{output}: there is no folder {output.parent}.")
    if not os.access(output.parent, os.W_OK):
        raise CommandError(f"{output}: the folder {output.parent} is read-only.")


def write_atomically(path: Path, text: str) -> None:
    if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        path.write_text(text, encoding="utf-8")
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
