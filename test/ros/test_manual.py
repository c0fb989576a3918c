"""docs/ros.md says what the code declares."""

import runpy

from support.files import ROOT

from pose_sim.control.commander import MAX_QUEUED
from pose_sim.ros.node.inbox import MAX_MESSAGE_BYTES
from pose_sim.ros.node.messages import MAX_POINTS

PAGE = (ROOT / "docs/ros.md").read_text("utf-8")


def test_the_parameter_table_is_that_of_the_declarations():
    updated = runpy.run_path(str(ROOT / "tools/document_parameters.py"))["updated_page"]()
    assert updated == PAGE, "Run tools/document_parameters.py."


def test_the_limits_are_stated():
    for limit in (f"{MAX_POINTS:,}", f"{MAX_QUEUED:,}", f"{MAX_MESSAGE_BYTES >> 20} MiB"):
        assert f"| {limit} |" in PAGE
