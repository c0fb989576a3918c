"""The robots that come with the package."""

import os
from pathlib import Path

from pose_sim.errors import ModelError
from pose_sim.model.config.parsing import ConfigLike
from pose_sim.paths import bundled

BUNDLED_ROBOTS = {  # Each name's file in urdf/, and its configuration in config/.
    "arm": ("arm.urdf", None),
    "four_arms": ("four_arms.urdf", "four_arms.yaml"),
    "four_bar": ("four_bar.urdf", "four_bar.yaml"),
    "linkage_gripper": ("linkage_gripper.urdf", "linkage_gripper.yaml"),
    "hanging_box": ("arm.urdf", "hanging_box.yaml"),
    "backlash_arm": ("backlash_arm.urdf", "backlash_arm.yaml"),
    "rover": ("rover.urdf", "rover.yaml"),
    "quadruped": ("quadruped.urdf.xacro", "quadruped.yaml"),
}
_MOBILE = ("rover", "quadruped")


def resolve_robot(
    robot: str | os.PathLike[str], config: ConfigLike = None
) -> tuple[str | os.PathLike[str], ConfigLike]:
    """A bundled name as its file, with its configuration unless one is given. Anything else is unchanged."""
    if not (isinstance(robot, str) and robot.isidentifier() and len(robot) < 50) or Path(robot).is_file():
        return robot, config
    if robot not in BUNDLED_ROBOTS:
        raise ModelError(f"{robot}: no such file, and the bundled robots are {', '.join(BUNDLED_ROBOTS)}.")
    urdf, own = BUNDLED_ROBOTS[robot]
    if own and (config is None or config == {}):
        config = bundled("config", own)
    return bundled("urdf", urdf), config


def bundled_controllers(robot: str) -> str:
    """The file of controllers that a bundled name comes with. Empty if there is none."""
    if robot not in BUNDLED_ROBOTS or Path(robot).is_file():
        return ""
    path = bundled("config") / f"{robot}_controllers.yaml"
    return str(path) if path.is_file() else ""


def is_bundled(robot: str | os.PathLike[str]) -> bool:
    """Whether it is the file that one of those names resolves to, and is bolted down."""
    return isinstance(robot, Path) and any(
        robot == bundled("urdf", urdf) for name, (urdf, _) in BUNDLED_ROBOTS.items() if name not in _MOBILE
    )
