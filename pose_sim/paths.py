"""Where the package's own files, and those of ROS, were installed."""

import os
import sys
from pathlib import Path

from pose_sim.errors import PoseSimError


def bundled(*parts: str) -> Path:
    """A file or folder under the package's launch/, config/ or urdf/, however it was installed."""
    here = Path(__file__).resolve()
    source_tree = here.parents[1]
    for share in (source_tree, *(prefix / "share" / "pose_sim" for prefix in here.parents)):
        if (share / "package.xml").is_file():
            return share.joinpath(*parts)
    raise PoseSimError(f"share/pose_sim is in no folder above {here.parent}. Install the package again.")


def cache_directory() -> Path:
    """Where compiled kernels and split meshes are kept."""
    if chosen := os.environ.get("POSE_SIM_CACHE"):
        return Path(chosen)
    home = os.path.expanduser("~/.cache")  # noqa: PTH111 - Path.home() raises for a user who has none.
    parent = os.environ.get("WARP_CACHE_PATH") or os.environ.get("XDG_CACHE_HOME") or home
    return Path(parent) / "pose_sim"


def default_ament_prefix() -> None:
    """Points the ament index at this Python environment, unless a sourced ROS has set it.

    ROS from wheels has no set-up script to do so, and finds neither its middleware nor packages without.
    """
    if not os.environ.get("AMENT_PREFIX_PATH"):
        os.environ["AMENT_PREFIX_PATH"] = sys.prefix
