"""What a package's own launch file tells MoveItConfigsBuilder. The file is parsed, and never run."""

from __future__ import annotations

import ast
from pathlib import Path

from pose_sim.errors import ConfigError
from pose_sim.model.limits import MAX_CONFIG_BYTES
from pose_sim.model.text import read_text

BUILDER = "MoveItConfigsBuilder"


def builder_arguments(root: Path) -> dict[str, str]:
    """The robot's name under `BUILDER`, and each file under the method that gets it, if written as text."""
    for name in ("demo.launch.py", "move_group.launch.py"):
        try:
            tree = ast.parse(read_text(root / "launch" / name, MAX_CONFIG_BYTES, ConfigError))
        except (ConfigError, SyntaxError, ValueError, RecursionError):
            continue
        calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
        return {_called(call): text for call in calls if (text := _first_text(call))}
    return {}


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", "") or getattr(call.func, "id", "")


def _first_text(call: ast.Call) -> str | None:
    named = [keyword.value for keyword in call.keywords if keyword.arg in ("file_path", "robot_name")]
    match [*call.args, *named]:
        case [ast.Constant(value=str(text)), *_]:
            return text
    return None
