"""A process that a launch file starts, described without launch."""

import atexit
import signal
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml


@dataclass(frozen=True)
class Process:
    package: str
    executable: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    arguments: Sequence[str] = ()
    name: str | None = None
    """The node's name, in place of its own."""
    essential: bool = False
    """Whether the launch ends when this process does."""
    parameter_files: Sequence[str] = ()

    def obituary(self, status: int) -> str:
        """Why the launch ends. A negative status is a signal."""
        end = f"died ({signal.strsignal(-status)})" if status < 0 else f"ended with status {status}"
        return f"{self.executable} {end}, so the launch ends. See its output above."


def yaml_file(data: object, suffix: str = ".yaml") -> str:
    """The path of a file that lasts as long as the launch."""
    with tempfile.NamedTemporaryFile("w", prefix="pose_sim-", suffix=suffix, delete=False) as file:
        # ROS's parser of parameter files knows no aliases.
        yaml.dump(data, file, _Unaliased, sort_keys=False)
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return file.name


class _Unaliased(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True
