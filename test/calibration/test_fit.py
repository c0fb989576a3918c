"""`fit`, on recordings of an arm whose parameters only Pinocchio was told."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from calibration.hardware import ARM, EXAMPLE, JOINTS, TYPICAL, Hardware, misses, read_csv, without

import pose_sim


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
    assert not {"stiffness", "damping", "stribeck"} & config["joints"].get("waist", {}).keys()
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
    logs, report = [cli.log(late), cli.log(hardware.record(12, seconds=5.0))], cli.path(".html")
    config, printed = cli.configuration("fit", *logs, "--json", "--report", report, "--start", 0.1)
    figures = json.loads(printed)
    assert figures["config"] == config
    assert [log["start"] for log in config["fit"]["logs"]] == pytest.approx([0.1, 0.1], abs=0.005)
    assert "<html" in report.read_text()
    assert config["controller"]["delay"] == pytest.approx(hardware.delay, abs=0.003)
    assert figures["clock_offsets"] == pytest.approx({str(logs[0]): 1.0}, abs=0.001)
    assert_found(config, hardware)


def fitted_to(columns, config=None, **options):
    columns = dict(columns)
    return pose_sim.fit(ARM, [pose_sim.Log.from_arrays(columns.pop("time"), columns)], config, **options)


@pytest.fixture(scope="module")
def example():
    return pose_sim.fit(ARM, [EXAMPLE / "run1.csv"], validate=EXAMPLE / "run2.csv")


def test_the_result_says_where_it_came_from_and_how_well_it_is_known(example, tmp_path):
    example.save(tmp_path / "fitted.yaml")
    model = pose_sim.Simulator(ARM, tmp_path / "fitted.yaml").model
    assert model.settings == pose_sim.Simulator(ARM, example.config).model.settings
    assert [(Path(log.source).name, log.start, log.end) for log in model.fit.logs] == [("run1.csv", 0, 10)]
    assert model.fit.uncertainty == example.uncertainty
    assert example.uncertainty.keys() == example.values.keys()
    for key, row in TYPICAL.items():
        for joint, true in zip(JOINTS, row, strict=True):
            name = f"joints.{joint}.{key}"
            assert abs(example.values[name] - true) < 2 * example.uncertainty[name] < 0.15 * true, name
    for own in model.fit.residuals.values():  # The sensors' noise, and little more.
        assert (own.position, own.effort) == pytest.approx((5e-5, 0.05), rel=0.5)
    assert example.after.figures() == pose_sim.compare(ARM, EXAMPLE / "run2.csv", example.config).figures()
    assert example.after.effort_rms < example.before.effort_rms / 10


def test_a_close_choice_is_said_to_be_close_and_a_clear_one_is_not(example):
    """Gravity does not load the waist, so its log cannot tell whether that is compensated."""
    columns = Hardware(TYPICAL).record(14, seconds=4.0, size=np.array([0.3, 0, 0]))
    waist = fitted_to(
        {name: values for name, values in columns.items() if name.startswith(("time", "waist"))}
    )
    assert any(note.startswith("A close choice: controller.gravity_compensation") for note in waist.notes)
    assert waist.config["fit"]["notes"] == waist.notes
    assert not example.notes


@pytest.mark.parametrize("write", ["save", "write_report"])
def test_no_input_is_written_over(example, write, monkeypatch):
    monkeypatch.setattr("os.replace", None)  # Were the guard to fail, the example would still be whole.
    monkeypatch.setattr("pathlib.Path.replace", None)
    for path in (ARM, EXAMPLE / "run1.csv", EXAMPLE / "run2.csv"):
        with pytest.raises(pose_sim.CommandError, match="would change the input"):
            getattr(example, write)(path)


def test_a_few_bad_samples_do_not_steer_the_fit(example):
    """Spikes in every signal, each too small to be impossible, and a knock of a quarter of a second."""
    columns, random = read_csv(EXAMPLE / "run1.csv", title=1), np.random.default_rng(0)
    for joint in JOINTS:
        for quantity, size in (("effort", 20.0), ("position", 0.015), ("command", 0.05)):
            columns[f"{joint}/{quantity}"][random.integers(0, 1000, 5)] += size
    columns["shoulder/effort"][500:525] += 8.0
    spoilt = fitted_to(columns)
    assert spoilt.values == pytest.approx(example.values, rel=0.01, abs=2e-4)
    assert "5 of elbow/effort" in spoilt.notes[0]


@pytest.mark.parametrize("spoilt", [JOINTS, ["elbow"]])
def test_commands_that_explain_nothing_are_refused_and_nothing_is_written(cli, spoilt):
    columns, output = read_csv(EXAMPLE / "run2.csv", title=1), cli.path(".yaml")
    for joint in spoilt:
        columns[f"{joint}/command"] /= 57.3
    printed = cli.run("fit", cli.log(columns), "--output", output, status=2)
    assert re.search(r"no fit explains this log.*elbow is off by", printed.err)
    assert not output.exists()


def test_efforts_that_explain_nothing_are_refused():
    columns = without(read_csv(EXAMPLE / "run2.csv", title=1), "command")
    for joint in JOINTS:
        np.random.default_rng(0).shuffle(columns[f"{joint}/effort"])
    with pytest.raises(pose_sim.LogError, match="no fit explains its efforts"):
        fitted_to(columns)


@pytest.mark.parametrize("dead", [JOINTS, ["shoulder"]])
def test_efforts_that_were_published_as_zeros_leave_the_gains_right(dead):
    columns = read_csv(EXAMPLE / "run2.csv", title=1)
    for joint in dead:
        columns[f"{joint}/effort"][:] = 0.0
    result = fitted_to(columns)
    assert_found(result.config, Hardware(TYPICAL), ("stiffness", "damping"))
    assert "shoulder/effort is 0" in " ".join(result.config["fit"]["notes"])


def test_a_transmission_given_only_its_gearing_has_the_rest_fitted_and_so_has_stribeck_friction():
    motor = {"armature": [0.04, 0.02], "passive_damping": [0.4, 0.2], "friction": [0.3, 0.15]}
    own = TYPICAL | {key: [TYPICAL[key][0], 0.0, 0.0] for key in motor}
    hardware = Hardware(own, coupling={"matrix": [[0, 1, 1], [0, 1, -1]], **motor}, stribeck=(1.6, 0.15))
    wrist = {"joints": ["shoulder", "elbow"], "matrix": [[1, 1], [1, -1]]}
    result = fitted_to(hardware.record(13, seconds=6.0), {"transmissions": {"wrist": wrist}})
    for key, true in motor.items():
        assert result.config["transmissions"]["wrist"][key] == pytest.approx(true, rel=0.05), key
    assert_found(result.config, hardware, ("stiffness", "damping"))
    # Pinocchio's friction rounds off at rest, which flattens the curve.
    curve = {"friction": 1.6 * TYPICAL["friction"][0], "speed": 0.15}
    assert result.config["joints"]["waist"]["stribeck"] == pytest.approx(curve, rel=0.15)


def test_the_truth_is_within_two_uncertainties_although_the_model_is_not_exact():
    """bench/fit_uncertainty.py does this for 20 seeds."""
    errors, stated = np.abs([miss for seed in (0, 1) for miss in misses(seed, seconds=6.0).values()]).T
    assert len(errors) == 32
    assert np.mean(errors < 2 * stated) >= 0.85
    assert np.median(stated) < 4 * np.median(errors)  # Nor are they so wide as to say nothing.
