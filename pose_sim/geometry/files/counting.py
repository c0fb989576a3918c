"""The limit on triangles, which each reader applies before its slow work."""

from pose_sim.errors import ModelError
from pose_sim.model.limits import MAX_TRIANGLES


def check_count(triangles: int) -> None:
    if triangles > MAX_TRIANGLES:
        raise ModelError(f"the mesh has more triangles than the limit of {MAX_TRIANGLES:,}. Simplify it.")
