"""Reads a log of any kind."""

import os
from pathlib import Path

from pose_sim.recordings.csv_log import read_csv
from pose_sim.recordings.log import Log, LogError

LogLike = Log | str | os.PathLike[str]


def read_log(
    path: str | os.PathLike[str],
    start: float | None = None,
    end: float | None = None,
    *,
    measured_topic: str | None = None,
    command_topic: str | None = None,
) -> Log:
    """A recording of a robot's joints.

    Args:
        path: A CSV file, a bag's folder, or one of its files.
        start, end: The part to use, in seconds from its beginning.
        measured_topic, command_topic: A bag's topics, where several could be meant.
    """
    path = Path(path)
    if path.name == "metadata.yaml":
        path = path.parent
    if path.is_dir() and not (path / "metadata.yaml").exists():
        raise LogError(f"{path}: no metadata.yaml, so not a whole bag. Name one of its .mcap or .db3 files.")
    if path.is_dir() or (path.suffix.lower() in (".mcap", ".db3") and path.exists()):
        from pose_sim.recordings.bag_log import read_bag  # rosbags is slow to import.

        topics = (name and "/" + name.lstrip("/") for name in (measured_topic, command_topic))
        return read_bag(path, *topics).between(start, end)
    return read_csv(path).between(start, end)
