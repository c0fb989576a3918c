"""One run of xacro, in a process of its own, to which this one serves packages and files."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import IO, Literal, cast

from pose_sim.errors import ModelError
from pose_sim.model.limits import MAX_ROBOT_BYTES, MAX_XACRO_MEMORY_BYTES, MAX_XACRO_SECONDS
from pose_sim.model.packages import Packages
from pose_sim.model.text import read_text
from pose_sim.model.urdf.markup import parse_xml, tidy

_WORKER = Path(__file__).with_name("worker.py")


@dataclass(frozen=True)
class Attempt:
    """The expanded text, or else where xacro stopped, and why."""

    file: str
    macro: str | None = None
    arguments: Mapping[str, str] = field(default_factory=dict)
    """Those that the description declares or reads."""
    text: str | None = None
    exceeded: Literal["seconds", "memory", "length", "depth"] | None = None
    missing: str | None = None
    """A file that does not exist."""
    unset: str | None = None
    """An argument that has no value."""
    error: str = ""


class Expansion:
    """A xacro file, which can be expanded with any arguments."""

    def __init__(self, text: str, path: Path, packages: Packages) -> None:
        self.path, self.packages = path, packages
        self.absent_packages: dict[str, None] = {}
        self.included: list[Path] = []
        """The other files that it has read."""
        self._text = text

    def run(self, arguments: Mapping[str, str]) -> Attempt:
        job = {
            "text": self._text,
            "path": str(self.path),
            "arguments": dict(arguments),
            "seconds": MAX_XACRO_SECONDS,
            "memory": MAX_XACRO_MEMORY_BYTES,
            "length": MAX_ROBOT_BYTES,
        }
        with subprocess.Popen(
            [sys.executable, "-P", _WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is for this process, which then ends that one.
        ) as worker:
            try:
                attempt = self._serve(job, cast(IO[bytes], worker.stdout), cast(IO[bytes], worker.stdin))
            except BaseException:
                worker.kill()
                raise
        if attempt:
            return attempt
        if worker.returncode == -signal.SIGKILL:  # In a loop that never returned to the interpreter.
            return Attempt(str(self.path), exceeded="seconds")
        return Attempt(str(self.path), error=f"it ended with the status {worker.returncode}")

    def _serve(self, job: object, requests: IO[bytes], replies: IO[bytes]) -> Attempt | None:
        services = {"find": cache(self._find), "include": cache(self._include), "read": cache(self._read)}
        _send(job, replies)
        for line in requests:
            try:
                request, subject = json.loads(line)
            except ValueError:  # It was stopped in mid-sentence.
                return None
            if request == "done":
                return Attempt(**subject)
            _send(services[request](subject), replies)
        return None

    def _find(self, package: str) -> str:
        # Many only name a mesh or a Gazebo plugin's file; one that is needed fails when it is opened.
        if folder := self.packages.find(package):
            return str(folder)
        self.absent_packages[package] = None
        return f"package://{package}"

    def _include(self, name: str) -> str | None:
        if (text := self._read(name)) is None:
            return None
        parse_xml(text := tidy(text), os.path.normpath(name))
        return text

    def _read(self, name: str) -> str | None:
        self.included.append(path := self.packages.in_source(Path(name)))
        return read_text(path, MAX_ROBOT_BYTES, ModelError) if os.path.isfile(path) else None  # noqa: PTH113


def _send(message: object, pipe: IO[bytes]) -> None:
    """Past the pipe's buffer, which would raise again on closing if the worker has ended."""
    with suppress(BrokenPipeError), open(pipe.fileno(), "wb", closefd=False) as file:
        file.write(json.dumps(message).encode() + b"\n")
