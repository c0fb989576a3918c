"""The parameters of `compare_node`, and what compare.launch.py makes of its arguments."""

from collections.abc import Mapping

from pose_sim.model.values import Real
from pose_sim.ros.options import OPTIONS, Option

_AMOUNT = Real(">= 0", per_world=False)

COMPARE_OPTIONS: Mapping[str, Option] = {
    **{name: OPTIONS[name] for name in ("robot", "robot_description", "config", "xacro_args")},
    "position_tolerance": Option(_AMOUNT, 0.01, "The error to accept, in rad or m", live=True),
    "effort_tolerance": Option(_AMOUNT, 0.5, "The same in N·m or N, on top of 3% of the effort", live=True),
    "timing_tolerance": Option(_AMOUNT, 0.02, "Seconds by which the two may be out of step", live=True),
}
