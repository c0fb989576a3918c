"""The node's health, once a second on /diagnostics. Warnings also go to the log, once each."""

import logging
import re
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import LONGEST_CATCH_UP, Loop
from pose_sim.ros.node.messages import to_stamp
from pose_sim.simulator.diagnostics import CUT

logger = logging.getLogger(__name__)

_PERIOD = 1.0  # Seconds of wall time.


class Health:
    def __init__(self, node: Node, loop: Loop, inbox: Inbox) -> None:
        self._loop, self._inbox = loop, inbox
        self._name = node.get_fully_qualified_name().lstrip("/")
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._since: tuple[float, float] | None = None
        self._counts = {
            "overruns": 0,
            "lockstep_timeouts": 0,
            "refused_commands": 0,
            "skipped_commands": 0,
            "unconverged_steps": 0,
            "cut_steps": 0,
        }
        self._logged: set[str] = set()
        loop.on_tick.append(self._on_tick)

    def _on_tick(self) -> None:
        now = time.monotonic()
        self._since = self._since or (now, self._loop.commander.time)
        if now - self._since[0] >= _PERIOD:
            simulated = self._loop.commander.time
            factor = (simulated - self._since[1]) / (now - self._since[0])
            self._since = now, simulated
            message = DiagnosticArray(status=[self._status(factor)])
            message.header.stamp = to_stamp(self._loop.stamp())
            self._publisher.publish(message)

    def _status(self, real_time_factor: float) -> DiagnosticStatus:
        loop, inbox, sim = self._loop, self._inbox, self._loop.commander.sim
        report, earlier = sim.diagnostics(), self._counts
        self._counts = {
            "overruns": loop.overruns,
            "lockstep_timeouts": loop.lockstep.timeouts,
            "refused_commands": inbox.refused,
            "skipped_commands": inbox.skipped,
            "unconverged_steps": report.unconverged_steps,
            "cut_steps": report.cut_steps,
        }
        grown = {name for name, count in self._counts.items() if count > earlier[name]}
        overloaded = ", ".join(report.overloaded_joints)
        conditions = {
            f"The loop fell more than {LONGEST_CATCH_UP} s behind, and gave that time up.": "overruns"
            in grown,
            "Commands came faster than they can be read; older ones were skipped.": "skipped_commands"
            in grown,
            "No command came within lockstep_timeout, so the node stepped on.": "lockstep_timeouts" in grown,
            "Some steps did not converge.": "unconverged_steps" in grown,
            f"Link gains take {overloaded} past the effort limit.": bool(overloaded),
        }
        warnings = [
            *(text for text in report.warnings if text != CUT or "cut_steps" in grown),
            *(text for text, holds in conditions.items() if holds),
        ]
        self._log(warnings)
        if "refused_commands" in grown:
            warnings.append(f"Refused {inbox.last_refusal}")

        values = {
            "real_time_factor": f"{real_time_factor:.3f}",
            "simulation_time": f"{loop.commander.time:.3f}",
            **self._counts,
            "saturated_joints": ", ".join(report.saturated_joints),
            "overloaded_joints": overloaded,
            "braked_joints": ", ".join(report.braked_joints),
            "weak_joints": ", ".join(report.weak_joints),
            "falling_joints": ", ".join(report.falling_joints),
            **{f"unreached/{link}": cause for link, cause in report.unreached_links.items()},
            **{f"gap/{name}": f"{gap:.3g}" for name, gap in report.gaps.items()},
        }
        level = DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR if report.halted_worlds else level,
            name=f"{self._name}: simulation",
            message=" ".join(warnings)
            or ("Paused" if loop.paused else "In lockstep" if loop.lockstep.engaged else "Running"),
            hardware_id=sim.model.name,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )

    def _log(self, warnings: list[str]) -> None:
        """A warning that lasts is logged when it starts, however its figures change."""
        kinds = {re.sub(r"[-+.e\d]*\d", "", warning): warning for warning in warnings}
        for kind in kinds.keys() - self._logged:
            logger.warning(kinds[kind])
        self._logged = set(kinds)
