"""What a robot cannot have measured is left out or refused, and nothing else is touched."""

import numpy as np
import pytest
from calibration.hardware import ARM, JOINTS, TYPICAL, Hardware

from pose_sim import Log, LogError, compare
from pose_sim.model import load_model
from pose_sim.recordings.checks import for_robot

HARDWARE = Hardware(TYPICAL)


@pytest.fixture(scope="module")
def recording():
    return HARDWARE.record(seed=1, seconds=4.0)


def spoilt(recording, column, rows, value):
    values = recording[column].copy()
    values[rows] = value(values[rows]) if callable(value) else value
    return Log.from_arrays(recording["time"], recording | {column: values})


def checked(log, config=None):
    return for_robot(log, load_model(ARM, config))


def lost_rows(log, recording):
    """By column."""
    kept = {"/".join(key): signal.times for key, signal in log.signals.items()}
    lost = {name: ~np.isin(recording["time"], kept.get(name, [])) for name in recording if name != "time"}
    return {name: np.flatnonzero(rows).tolist() for name, rows in lost.items() if rows.any()}


@pytest.mark.parametrize(
    ("column", "rows", "value"),
    [
        ("shoulder/effort", range(1001), 0.0),  # frankaemika/franka_ros#334
        ("waist/effort", range(1001), 2.5),
        ("elbow/effort", range(300, 700), 0.0),
        ("elbow/effort", [500], 4000.0),
        ("waist/velocity", range(1001), 0.0),
        ("waist/velocity", range(1001), np.degrees),
        ("waist/velocity", range(1001), np.negative),
        ("waist/velocity", [400], 300.0),
        ("waist/position", [500], 57.0),
        ("waist/position", [1000], lambda values: values + 0.3),
        ("waist/position", range(500, 505), lambda values: values + 0.3),
    ],
)
def test_what_cannot_be_real_is_left_out_with_its_place(recording, column, rows, value):
    log = checked(spoilt(recording, column, rows, value))
    assert lost_rows(log, recording) == {column: list(rows)}
    (remark,) = log.left_out
    assert remark.startswith(f"arrays, {rows[0] / 250:.3f} s in: {column} is")


@pytest.mark.parametrize("rows", [range(60), range(400, 600)])
def test_zeros_from_a_driver_that_has_no_positions_are_left_out(recording, rows):
    lifted = recording | {"waist/position": recording["waist/position"] + 1.5}
    assert lost_rows(checked(spoilt(lifted, "waist/position", rows, 0.0)), lifted) == {
        "waist/position": list(rows)
    }


def test_of_a_position_that_froze_only_the_first_sample_is_kept():
    time = np.arange(500) / 250
    recording = {"time": time, "waist/position": time - 0.9}
    log = checked(spoilt(recording, "waist/position", range(100, 300), lambda values: values[0]))
    assert lost_rows(log, recording) == {"waist/position": list(range(101, 300))}


@pytest.mark.parametrize(
    ("column", "rows", "value", "message"),
    [
        (
            "waist/position",
            range(500, 1001),
            lambda q: q + 0.8,
            "2.000 s in: waist/position .* cannot have jumped",
        ),
        ("waist/position", range(1001), np.degrees, "waist/position .* degrees"),
        ("waist/position", range(1001), 0.0, "waist/velocity .* the position never changes"),
    ],
)
def test_what_leaves_the_motion_in_doubt_is_refused(recording, column, rows, value, message):
    with pytest.raises(LogError, match=message):
        checked(spoilt(recording, column, rows, value))


def test_time_in_minutes_is_refused(recording):
    with pytest.raises(LogError, match="time is not in seconds"):
        checked(Log.from_arrays(recording["time"] / 120, recording))


def test_at_rest_an_effort_of_zero_is_real_only_where_gravity_asks_for_none():
    time = np.arange(100) / 100
    columns = {f"{joint}/{quantity}": 0 * time for joint in JOINTS for quantity in ("position", "effort")}
    assert list(checked(Log.from_arrays(time, columns)).quantity("effort")) == ["waist"]


@pytest.mark.parametrize(
    ("column", "change", "config"),
    [
        ("shoulder/effort", lambda efforts: np.clip(efforts, -10, 10), None),
        ("elbow/effort", lambda efforts: np.round(efforts / 2) * 2, None),
        ("elbow/effort", lambda efforts: efforts * 1000, None),
        ("elbow/effort", lambda efforts: efforts * 0, {"joints": {"elbow": {"stiffness": 0, "damping": 0}}}),
        ("waist/position", lambda positions: np.round(positions, 2), None),
        ("waist/position", np.array, {"joints": {"waist": {"velocity_limit": 0.01}}}),
    ],
    ids=["saturated", "coarse effort", "milliamperes", "no motor", "coarse position", "careless limit"],
)
def test_what_only_looks_odd_is_kept(recording, column, change, config):
    assert not checked(spoilt(recording, column, slice(None), change), config).left_out


def test_a_joint_whose_efforts_are_zeros_does_not_spoil_the_comparison(cli, recording):
    sound = compare(ARM, Log.from_arrays(recording["time"], recording), HARDWARE.config())
    path = cli.log(recording | {"shoulder/effort": 0 * recording["time"]})
    figures = cli.compare(path, config=HARDWARE.config())
    assert figures["joints"]["shoulder"]["effort_rms"] is None
    assert figures["joints"]["elbow"]["effort_rms"] == pytest.approx(sound.efforts["elbow"].rms, rel=1e-4)
    assert "line 2: shoulder/effort is 0" in figures["left_out"][0]
