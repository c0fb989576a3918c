"""The robots that come with the package."""

import os
import site
import sys
from functools import cache
from pathlib import Path

from pose_sim.errors import ModelError
from pose_sim.model.parsing import ConfigLike
from pose_sim.model.source import is_text


@cache
def share_folder() -> Path:
    """The folder that holds urdf/, config/ and launch/: the source tree, or share/pose_sim once installed."""
    above = Path(__file__).resolve().parents
    prefixes = (*above[2:7], Path(sys.prefix), Path(site.getuserbase()))
    candidates = (above[2], *(prefix / "share" / "pose_sim" for prefix in prefixes))
    return next((folder for folder in candidates if (folder / "urdf" / "arm.urdf").is_file()), above[2])


def bundled_robots() -> dict[str, tuple[Path, Path | None]]:
    """Each bundled robot's description and configuration, by name."""
    share = share_folder()
    robots: dict[str, tuple[Path, Path | None]] = {}
    for urdf in sorted((share / "urdf").glob("*.urdf")):
        config = share / "config" / f"{urdf.stem}.yaml"
        robots[urdf.stem] = urdf, config if config.is_file() else None
    robots["hanging_box"] = share / "urdf" / "arm.urdf", share / "config" / "hanging_box.yaml"
    robots.pop("box", None)  # What hanging_box picks up.
    return robots


def resolve_robot(
    robot: str | os.PathLike[str], config: ConfigLike = None
) -> tuple[str | os.PathLike[str], ConfigLike]:
    """A bundled name as its file, with its configuration unless one is given. Anything else is unchanged."""
    if not isinstance(robot, str) or is_text(robot) or not robot.isidentifier() or os.path.isfile(robot):
        return robot, config
    robots = bundled_robots()
    if robot not in robots:
        raise ModelError(f"{robot}: no such file, and the bundled robots are {', '.join(sorted(robots))}.")
    urdf, own = robots[robot]
    return urdf, own if config is None else config
