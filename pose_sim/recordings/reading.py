"""Reads a log of any kind. A file's kind is told by its first bytes, whatever its name."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pose_sim.model import Model, load_model
from pose_sim.recordings.log import Log, LogError
from pose_sim.recordings.storage import is_bag

LogLike = Log | str | os.PathLike[str]


def read_log(
    path: str | os.PathLike[str],
    start: float | None = None,
    end: float | None = None,
    *,
    robot: str | os.PathLike[str] | Model | None = None,
    measured_topic: str | None = None,
    command_topic: str | None = None,
    command_joints: Sequence[str] | None = None,
) -> Log:
    """A recording of a robot's joints.

    Args:
        path: A CSV file, a bag's folder, or one of its files.
        start: From where it is used, in seconds from its beginning.
        end: And up to where.
        robot: Only its joints are read, so that nothing else in the file can be in the way.
        measured_topic: A bag's topic of measurements, where several could be meant.
        command_topic: Likewise, its topic of commands.
        command_joints: The joints of a forward controller, in its order. By default they are recognised.
    """
    if not isinstance(path, str | os.PathLike):
        raise LogError(f"A log is a path or a Log, not a {type(path).__name__}. See Log.from_arrays.")
    path = Path(path)
    model = robot if robot is None or isinstance(robot, Model) else load_model(robot)
    if path.name == "metadata.yaml":
        path = path.parent
    # Each reader's libraries are slow to import.
    if is_bag(path):
        from pose_sim.recordings.bag_log import Choices, read_bag

        topics = [name and "/" + name.lstrip("/") for name in (measured_topic, command_topic)]
        log = read_bag(path, model, Choices(topics[0], topics[1], command_joints), end)
    else:
        from pose_sim.recordings.csv_log import read_csv

        log = read_csv(path, model, command_joints)
    return replace(log, path=path.absolute()).between(start, end)
