"""`pose_sim check`."""

import pytest
from model.files import ARM, link, pendulum

from pose_sim.cli import main


@pytest.fixture
def check(tmp_path, capsys):
    def run(urdf, config=""):
        (tmp_path / "r.urdf").write_text(urdf)
        (tmp_path / "c.yaml").write_text(config)
        status = main(["check", str(tmp_path / "r.urdf"), "--config", str(tmp_path / "c.yaml")])
        return status, *capsys.readouterr()

    return run


def row(report, name):
    return next(line.split() for line in report.splitlines() if line.split()[:1] == [name])


def test_each_joint_has_its_limits_gains_and_drive(check):
    status, report, _ = check(ARM, "joints: {elbow: {stiffness: 400}, wrist: {damping: 0}}")
    assert status == 0
    assert row(report, "elbow")[1:7] == ["revolute", "-2", "2", "0", "3", "50"]
    assert row(report, "elbow")[-3:] == ["400", "0", "configured"]
    assert (row(report, "shoulder")[-1], row(report, "wrist")[-1]) == ("automatic", "passive")
    assert float(row(report, "shoulder")[-3]) > 0
    assert "mimics -1 * finger" in report
    assert "elbow: passive_damping=0.2, friction=0.1" in report


def test_a_repair_is_named_once(check, caplog):
    _, report, errors = check(pendulum(arm=link("arm", 1, (0, 0, 0))))
    assert (report + errors + caplog.text).count("nearest valid one: arm") == 1


def test_a_drive_is_too_weak_only_for_a_load_beyond_its_limit(check):
    assert "too weak" not in check(pendulum())[1]
    status, report, _ = check(pendulum(), "links: {arm: {payload: {mass: 10, center: [1, 0, 0]}}}")
    assert status == 0
    assert "pivot: gravity asks up to 100 N·m, and the drive has 50" in report


def test_gains_that_a_sampled_loop_cannot_hold_are_a_warning(check):
    report = check(
        pendulum(), "controller: {mode: explicit}\njoints: {pivot: {stiffness: 100, damping: 500}}"
    )[1]
    assert "pivot" in report.partition("Warnings")[2]


def test_bad_input_is_one_message_with_its_line(check):
    status, report, errors = check(ARM, "joints:\n  elbo: {stiffness: 1}")
    assert (status, report, errors.count("\n")) == (2, "", 1)
    assert "c.yaml, line 2: joints.elbo" in errors


def test_a_bundled_robot_brings_its_configuration(capsys):
    assert main(["check", "hanging_box"]) == 0
    assert "grasp: fixed from tool to box/base, attached" in capsys.readouterr().out
