"""SetpointHold and RotationHold against exact polynomials and arcs."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.files import REFERENCE

from pose_sim import PoseSimError, RotationHold, SetpointHold

FILES = sorted((REFERENCE / "holds").glob("*.json"))
CASES = [
    pytest.param(path.stem, case["ops"], id=f"{path.stem}-{case['name']}")
    for path in FILES
    for case in json.loads(path.read_text())["cases"]
]


@pytest.mark.parametrize(("name", "ops"), CASES)
def test_holds_give_the_exact_curve(name, ops):
    kind, _, mode = name.partition("_")
    turning = kind == "rotation"
    hold = (RotationHold if turning else SetpointHold)(mode)
    ours = (lambda wxyz: np.roll(wxyz, -1)) if turning else np.array
    for op in ops:
        exact = [(query["s"], query["exact"]) for query in op["queries"] if query["exact"]]
        if not exact:
            continue
        if op["op"] == "set":
            hold.set(ours(op["value"]), op["s"])
        elif op["op"] == "reset":
            hold.reset(op["s"])
        elif op["op"] == "override":
            hold.override(ours(op["value"]), op["d1"], op["d2"])
        for time, expected in exact:
            value, d1, d2 = hold.evaluate(time)
            sign = np.sign(value @ ours(expected["value"])) if turning else 1
            np.testing.assert_allclose(sign * value, ours(expected["value"]), rtol=0, atol=1e-8)
            np.testing.assert_allclose(d1, expected["d1"], rtol=0, atol=1e-8)
            np.testing.assert_allclose(d2, expected["d2"], rtol=0, atol=1e-8)


def test_every_reference_file_is_there():
    assert len(FILES) == 5


@pytest.mark.parametrize("time", [0.05, 0.3, 0.3001, 0.9])
def test_second_order_rotation_rates_are_the_derivatives_of_its_value(time):
    hold = RotationHold("second_order")
    samples = Rotation.from_rotvec([[0.1, 0.2, 0], [0.4, 0, 0.3], [0.5, -0.6, 0.2]])
    for when, sample in zip([0, 0.2, 0.3], samples, strict=True):
        hold.set(sample.as_quat(), when)

    h = 1e-5  # Central differences then err by about 1e-7.
    before, now, after = (hold.evaluate(time + offset) for offset in (-h, 0, h))
    turn = Rotation.from_quat(before[0]).inv() * Rotation.from_quat(after[0])
    np.testing.assert_allclose(now[1], turn.as_rotvec() / (2 * h), atol=1e-5)
    np.testing.assert_allclose(now[2], (after[1] - before[1]) / (2 * h), atol=1e-4)
    assert Rotation.from_quat(hold.evaluate(0)[0]).approx_equal(samples[0])


def test_a_number_in_gives_numbers_out():
    hold = SetpointHold()
    hold.set(1, 0)
    hold.set(2, 0.5)

    assert hold.evaluate(1.0) == (3.0, 2.0, 0.0)
    assert all(isinstance(part, float) for part in hold.evaluate(1.0))


def test_an_override_lasts_until_the_next_sample():
    hold = SetpointHold()
    hold.override([1, 2], [3, 4], [5, 6])
    hold.evaluate(0)[0][:] = 0  # What comes out is the caller's to change.
    np.testing.assert_array_equal(hold.evaluate(7), [[1, 2], [3, 4], [5, 6]])

    hold.set([8, 9], 1)
    np.testing.assert_array_equal(hold.evaluate(7), [[8, 9], [0, 0], [0, 0]])


@pytest.mark.parametrize(
    ("value", "time", "cause"),
    [
        ([1, 0, 0, 0], 0.5, "earlier"),
        ([0, 0, 0, 0], 2, "zero quaternion"),
        ([0, 0, np.nan, 1], 2, "finite"),
        ([0, 0, 1], 2, "shape"),
        ("up", 2, "numeric"),
        ([1, 0, 0, 0], np.inf, "finite"),
    ],
)
def test_a_bad_sample_is_refused_and_changes_nothing(value, time, cause):
    hold = RotationHold()
    hold.set([0, 0, 0, 2], 1)

    with pytest.raises(PoseSimError, match=cause):
        hold.set(value, time)
    np.testing.assert_array_equal(hold.evaluate(3)[0], [0, 0, 0, 1])


def test_an_unknown_mode_is_met_with_the_nearest():
    with pytest.raises(PoseSimError, match="second_order"):
        SetpointHold("second")
