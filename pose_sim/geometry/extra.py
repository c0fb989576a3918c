"""The libraries of the contact extra, which only meshes need."""

from importlib.util import find_spec

from pose_sim.errors import PoseSimError

_DISTRIBUTIONS = {"collada": "pycollada"}


def require(module: str, path: str) -> None:
    """Says how to get a library that this mesh needs, if it is missing."""
    try:
        found = find_spec(module) is not None
    except ImportError:
        found = False
    if not found:
        raise PoseSimError(
            f"{path}: this mesh needs {_DISTRIBUTIONS.get(module, module)}, which is not installed. "
            "Install the contact extra: in pose_sim's source folder, run pip install '.[contact]'."
        )
