"""The live comparison without ROS: a recording's rows, handed over as they would arrive."""

import numpy as np
import pytest
from calibration.hardware import ARM, JOINTS, TYPICAL, Hardware

from pose_sim import Log, LogError, compare
from pose_sim.calibration.compare.divergence import Divergence
from pose_sim.calibration.compare.feed import Command
from pose_sim.calibration.compare.shadow import Shadow
from pose_sim.calibration.simulate import simulate
from pose_sim.model import load_model
from pose_sim.recordings.messages import JOINT_STATE

HARDWARE = Hardware(TYPICAL)
FITTED = HARDWARE.config() | {"fit": {"residuals": {j: {"position": 7e-5, "effort": 0.06} for j in JOINTS}}}
EPOCH = 1_800_000_000 * 10**9


@pytest.fixture(scope="module")
def recording():
    """From the middle of a motion."""
    columns = {name: values[250:] for name, values in HARDWARE.record(seed=1, seconds=5.0).items()}
    return columns | {"time": columns["time"] - 1}


class Live:
    def __init__(self, columns, config=FITTED, stamped=True, lateness=None):
        model = load_model(ARM, config)
        self.shadow, self.divergence = Shadow(model), Divergence(model)
        self.times, self.errors, self.parted = [], [], []
        for row, time in enumerate(columns["time"]):
            stamp = EPOCH + round(time * 1e9)
            arrival = stamp + (0 if lateness is None else round(lateness[row] * 1e9))
            values = {tuple(name.split("/")): each[row] for name, each in columns.items() if name != "time"}
            if commands := {key: value for key, value in values.items() if "command" in key[1]}:
                self.shadow.feed.commands.append(Command(stamp * stamped, arrival, JOINT_STATE, commands))
            self.shadow.feed.measure(
                {key: values[key] for key in values.keys() - commands}, stamp, arrival + 1
            )
            if row % 20 == 0:
                self._tick(arrival + 1)
        self._tick(arrival + 10**9)
        self.times, self.errors, self.parted = map(np.array, (self.times, self.errors, self.parted))

    def _tick(self, now):
        for sample in self.shadow.catch_up(now, 0.02):
            self.divergence.add(sample, 0.02)
            self.times.append((sample.stamp - EPOCH) / 1e9)
            self.errors.append(sample.error)
            self.parted.append(self.divergence.parted.copy())

    def assert_agrees_with(self, expected):
        positions, _, efforts = np.sqrt(np.mean(self.errors**2, axis=(0, 2)))
        assert [positions, efforts] == pytest.approx([expected.position_rms, expected.effort_rms], rel=0.2)
        assert not self.parted.any()


def compared(columns):
    return compare(ARM, Log.from_arrays(columns["time"], columns), FITTED)


def test_it_leaves_the_residuals_of_compare_up_to_the_last_command(recording):
    stiff = {"joints": {"*": {"stiffness": 1e4, "damping": 300}}}
    commands = {
        name: values[:400] for name, values in recording.items() if name.endswith(("time", "command"))
    }
    log = simulate(load_model(ARM, stiff), Log.from_arrays(commands["time"], commands))
    columns = {"/".join(key): signal.values[100:300] for key, signal in log.signals.items()}
    live = Live(columns | {"time": commands["time"][:200]}, stiff)
    assert live.times[-1] == pytest.approx(199 / 250)
    assert np.abs(live.errors[:, 2]).max() < 0.5


def test_commands_with_no_stamps_may_come_late_and_in_bursts(recording):
    random, time = np.random.default_rng(0), recording["time"]
    stalls = np.where(np.arange(len(time)) % 130 == 70, 0.03, 0.0)
    lateness = np.maximum.accumulate(time + stalls + random.exponential(2e-4, len(time))) - time
    Live(recording, stamped=False, lateness=lateness).assert_agrees_with(compared(recording))


def test_clocks_that_are_far_apart_are_matched(recording):
    columns = {
        name: values[150:] if "command" in name else values[:-150] for name, values in recording.items()
    }
    live = Live(columns)
    assert live.shadow.offset.value == pytest.approx(0.6, abs=5e-4)
    live.assert_agrees_with(compared(columns))


def test_a_warning_goes_by_the_fits_residuals_and_lasts_as_long_as_its_cause(recording):
    time = recording["time"]
    faulty = recording | {"elbow/effort": recording["elbow/effort"] + 0.7 * ((time > 1) & (time < 2.7))}
    faulty["waist/effort"] = recording["waist/effort"] + 200.0 * (np.arange(len(time)) == 150)  # No cause.
    live = Live(faulty)
    warned = live.times[live.parted[:, 1, 2]]
    assert 1.0 < warned[0] < 1.4
    assert 2.7 < warned[-1] < 3.6
    assert np.diff(warned).max() < 0.005
    assert live.parted.sum() == len(warned)
    assert live.divergence.tolerances[:, 2] == pytest.approx([0.001 + 4 * 7e-5, 0.1 + 4 * 0.06])
    live.divergence.allow(None, 2.0)
    assert live.divergence.tolerances[:, 2] == pytest.approx([0.001 + 4 * 7e-5, 2.0])


def test_what_cannot_be_real_is_left_out_or_refused_as_in_a_log(recording):
    columns = {name: values[:300].copy() for name, values in recording.items()}
    columns["shoulder/effort"][:] = 0
    columns["waist/position"][150] = 57.0
    live = Live(columns)
    assert not live.parted.any()
    assert np.isnan(live.errors[:, 2, 1]).all()
    assert np.nanmax(np.abs(live.errors[:, 0])) < 1e-3
    assert "shoulder/effort is 0" in " ".join(live.shadow.remarks)
    with pytest.raises(LogError, match="degrees"):
        Live(columns | {"elbow/position": np.degrees(columns["elbow/position"] + 1)})


def test_a_joint_that_moves_with_no_commands_is_led_and_not_compared(recording):
    live = Live({name: values[:300] for name, values in recording.items() if name != "waist/command"})
    assert np.isnan(live.errors[:, :, 0]).all()
    assert np.abs(live.errors[:, 0, 1:]).max() < 1e-3
    assert "No commands have come for waist" in live.shadow.remarks[0]
