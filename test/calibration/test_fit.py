"""`fit`, on recordings of an arm whose parameters only Pinocchio was told."""

import re

import numpy as np
import pytest
from calibration.hardware import EXAMPLE, JOINTS, TYPICAL, Hardware, read_csv, without


def assert_found(config, hardware, keys=TYPICAL, within=0.1):
    for key in keys:
        assert [config["joints"][joint][key] for joint in JOINTS] == pytest.approx(
            hardware.values[key], rel=within
        ), key


@pytest.mark.parametrize(
    ("seed", "loop"),
    [
        (1, {"rate": 1000, "delay": 0.008}),
        (2, {"rate": 250, "delay": 0.03}),
        (3, {"rate": 500, "delay": 0.015, "feedforward": True}),
        (4, {"rate": 1000, "delay": 0.01, "stepwise": True}),
    ],
)
def test_hidden_parameters_are_found_and_hold_for_another_motion(cli, seed, loop):
    hardware = Hardware.drawn(seed, **loop)
    config, _ = cli.configuration("fit", cli.log(hardware.record(seed)))
    assert_found(config, hardware)
    assert config["controller"]["mode"] == "explicit"
    assert config["controller"]["velocity_feedforward"] == hardware.feedforward
    assert config["controller"]["delay"] == pytest.approx(hardware.delay, abs=0.003)
    assert "links" not in config
    other = cli.log(hardware.record(seed + 100, seconds=5.0))
    assert cli.compare(other, config=config)["position_rms"] < cli.compare(other)["position_rms"] / 10


def test_the_example_goes_as_the_manual_says(cli):
    config, printed = cli.configuration("fit", EXAMPLE / "run1.csv", "--validate", EXAMPLE / "run2.csv")
    assert_found(config, Hardware(TYPICAL), within=0.05)
    assert "links" not in config
    assert re.search(r"joints\.elbow\.friction +0\.\d+ +± 0\.0", printed)
    before, after = re.search(r"run2.csv \(validation\) +(\S+) +(\S+)", printed).groups()
    assert float(after) < float(before) / 10


def test_positions_alone_reveal_gains_and_friction(cli):
    hardware = Hardware.drawn(5, feedforward=True)
    config, _ = cli.configuration("fit", cli.log(without(hardware.record(5), "effort", "velocity")))
    assert_found(config, hardware, ("stiffness", "damping", "friction"))


def test_with_no_commands_the_mechanics_and_a_payload_are_found(cli):
    hardware = Hardware(TYPICAL, payload=0.8)
    columns = without(hardware.record(6), "command")
    columns["waist/effort"] += 0.7
    config, _ = cli.configuration("fit", cli.log(columns))
    assert_found(config, hardware, ("friction",), within=0.2)
    assert config["joints"]["waist"]["effort_sensor"]["offset"] == pytest.approx(0.7, abs=0.05)
    assert config["links"]["forearm"]["payload"]["mass"] == pytest.approx(0.8, rel=0.1)
    assert "stiffness" not in config["joints"]["waist"]


def test_efforts_in_amperes_get_a_scale(cli):
    hardware = Hardware(TYPICAL)
    columns = hardware.record(7)
    for joint in JOINTS:
        columns[f"{joint}/effort"] *= 0.1
    config, _ = cli.configuration("fit", cli.log(columns))
    assert [config["joints"][joint]["effort_sensor"]["scale"] for joint in JOINTS] == pytest.approx(
        [0.1] * 3, rel=0.05
    )
    assert_found(config, hardware, ("stiffness", "damping"))


def test_a_joint_that_never_moves_is_left_alone_and_named(cli):
    config, printed = cli.configuration(
        "fit", cli.log(Hardware(TYPICAL).record(8, seconds=6.0, size=np.array([0, 0.3, 0.3])))
    )
    assert not {"armature", "friction", "passive_damping"} & config["joints"].get("waist", {}).keys()
    assert "joints.waist.armature" in printed.partition("Not revealed")[2]
    assert "joints.elbow.armature" not in printed.partition("Not revealed")[2]


def test_backlash_is_found(cli):
    """Pinocchio has no end stops, so this recording is the simulator's own."""
    true, recording = Hardware(TYPICAL).config(), cli.path(".csv")
    true["joints"]["waist"] |= {"backlash": 0.003, "encoder": {"side": "output"}}
    commands = without(Hardware(TYPICAL).record(9, seconds=6.0), "position", "velocity", "effort")
    cli.run("simulate", cli.log(commands), "--output", recording, config=true)
    columns, random = read_csv(recording), np.random.default_rng(0)
    for joint in JOINTS:
        columns[f"{joint}/position"] += random.normal(0, 5e-5, len(columns["time"]))
        columns[f"{joint}/effort"] += random.normal(0, 0.05, len(columns["time"]))
    config, _ = cli.configuration("fit", cli.log(columns))
    assert config["joints"]["waist"]["backlash"] == pytest.approx(0.003, rel=0.1)
    assert config["joints"]["waist"]["encoder"]["side"] == "output"


def test_a_given_configuration_keeps_its_choices_and_limits_give_way(cli):
    given = {
        "controller": {"mode": "implicit"},
        "joints": {"elbow": {"velocity_limit": 0.5}, "*": {"saturation": -1}},
    }
    recording = Hardware(TYPICAL).record(10, seconds=5.0)
    config, _ = cli.configuration("fit", cli.log(recording), config=given)
    assert config["controller"]["mode"] == "implicit"
    assert config["joints"]["*"] == {"saturation": -1}
    assert config["joints"]["elbow"]["velocity_limit"] > np.abs(recording["elbow/velocity"]).max()
    assert cli.compare(cli.log(recording), config=config)["position_rms"] < 5e-4


def test_a_clock_offset_stays_out_of_the_configuration(cli):
    hardware = Hardware(TYPICAL)
    late = {
        name: values[250:] if name == "time" or "command" in name else values[:-250]
        for name, values in hardware.record(11, seconds=6.0).items()
    }
    config, printed = cli.configuration("fit", cli.log(late), cli.log(hardware.record(12, seconds=5.0)))
    assert config["controller"]["delay"] == pytest.approx(hardware.delay, abs=0.003)
    assert float(re.search(r"a further (\S+) s", printed)[1]) == pytest.approx(1.0, abs=0.001)
    assert_found(config, hardware)
