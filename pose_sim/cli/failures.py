"""How a command ends when it cannot do its job: one message, status 2, and no traceback."""

import os
import signal
import sys
from collections.abc import Callable

from pose_sim.errors import PoseSimError

BAD_INPUT = 2

_EXTRAS = {
    "calibration": ("mcap", "pandas", "plotly", "rosbags", "scipy", "tqdm", "xopen", "zstandard"),
    "view": ("trimesh", "viser"),
}


def exit_status(command: Callable[[], int | None]) -> int:
    """Runs a command. What the user can put right becomes a message; a fault of ours keeps its traceback."""
    try:
        status = command()
        sys.stdout.flush()
    except PoseSimError as error:
        return _refuse(str(error))
    except ModuleNotFoundError as error:
        remedy = _remedy((error.name or "").partition(".")[0])
        if remedy is None:
            raise
        return _refuse(f"{error}. {remedy}")
    except BrokenPipeError:  # As in `pose_sim check ROBOT | head`. Python flushes once more on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status or 0


def _refuse(message: str) -> int:
    print(f"pose_sim: error: {message}", file=sys.stderr)
    return BAD_INPUT


def _remedy(missing: str) -> str | None:
    """How to get an optional module; None for any other."""
    for extra, modules in _EXTRAS.items():
        if missing in modules:
            return f"Install the {extra} extra: in pose_sim's source folder, run pip install '.[{extra}]'."
    if missing == "warp":
        return "Install Warp into this Python environment: pip install warp-lang."
    if missing == "rclpy" or missing.endswith(("_msgs", "_srvs", "_interfaces")):
        return "Source a ROS 2 installation that has it, or run `make env` in pose_sim's source folder."
    return None
