"""URDF, xacro and configuration, as one validated and frozen Model."""

from pose_sim.model.bundled import resolve_robot
from pose_sim.model.config.data import declaration, dump_config, flatten, merge_config, read_config, unflatten
from pose_sim.model.config.objects import without_object
from pose_sim.model.config.parsing import ConfigLike
from pose_sim.model.description import Model
from pose_sim.model.loader import load_model, update_model

__all__ = [
    "ConfigLike",
    "Model",
    "declaration",
    "dump_config",
    "flatten",
    "load_model",
    "merge_config",
    "read_config",
    "resolve_robot",
    "unflatten",
    "update_model",
    "without_object",
]
