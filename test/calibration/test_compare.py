"""`simulate` and `compare`, against recordings that Pinocchio made."""

import numpy as np
import pinocchio
import pytest
from calibration.hardware import ARM, EXAMPLE, JOINTS, TYPICAL, Hardware, read_csv, without
from scipy.interpolate import CubicSpline

import pose_sim

HARDWARE = Hardware(TYPICAL)
TRUE = HARDWARE.config()
# The sensors' noise is 5e-5 rad and 0.05 N·m. The two integrators and their friction laws add about as much.
CLOSE_POSITION, CLOSE_EFFORT = 2e-4, 0.1


@pytest.fixture(scope="module")
def recording():
    return HARDWARE.record(seed=1, seconds=8.0)


def assert_close(figures):
    assert figures["position_rms"] < CLOSE_POSITION
    assert figures["effort_rms"] < CLOSE_EFFORT


def rows_of(columns, rows):
    return {name: values[rows] for name, values in columns.items()}


def test_the_true_model_leaves_little_more_than_noise(cli, recording):
    figures = cli.compare(cli.log(recording), config=TRUE)
    assert_close(figures)
    assert figures["time_offset"] == pytest.approx(0, abs=5e-4)
    assert list(figures["joints"]) == list(JOINTS)
    pooled = np.sqrt(np.mean([joint["effort_rms"] ** 2 for joint in figures["joints"].values()]))
    assert figures["effort_rms"] == pytest.approx(pooled)


@pytest.mark.parametrize("shift", [300, 10, -200])
def test_a_clock_offset_is_found_and_taken_out(cli, recording, shift):
    early, late = slice(300, -300), slice(300 - shift, len(recording["time"]) - 300 - shift)
    columns = {
        name: values[early if name == "time" or "command" in name else late]
        for name, values in recording.items()
    }
    figures = cli.compare(cli.log(columns), config=TRUE)
    assert figures["time_offset"] == pytest.approx(shift / 250, abs=5e-4)
    assert_close(figures)


def test_a_given_offset_leaves_a_lag_in_the_figures(cli, recording):
    figures = cli.compare(cli.log(recording), "--time-offset", "-0.03", config=TRUE)
    assert [joint["lag"] for joint in figures["joints"].values()] == pytest.approx([0.03] * 3, abs=1e-3)


def test_uneven_rows_nans_and_gaps_are_ordinary(cli, recording):
    random, time = np.random.default_rng(0), recording["time"]
    columns = rows_of(recording, (random.random(len(time)) < 0.8) & ((time < 2) | (time > 3)))
    for name, values in list(columns.items())[1:]:
        values[random.random(len(values)) < 0.05] = np.nan
        if "command" in name:
            values[(columns["time"] > 5) & (columns["time"] < 5.6)] = np.nan
    assert_close(cli.compare(cli.log(columns), config=TRUE))


def test_jitter_in_the_stamps_does_not_shake_a_stiff_drive(cli, recording):
    """Taken at their word, 20 µs at 1 rad/s are 5 mrad/s: 4 N·m through the shoulder's automatic damping."""
    random, output = np.random.default_rng(0), cli.path(".csv")
    cli.run("simulate", cli.log(without(recording, "position", "velocity", "effort")), "--output", output)
    columns = read_csv(output)
    columns["time"][1:] += random.normal(0, 2e-5, len(columns["time"]) - 1)
    assert cli.compare(cli.log(columns))["effort_rms"] < 0.1


def test_the_efforts_rms_does_not_hang_on_the_phase_of_a_stiff_drives_ripple():
    """Automatic gains follow the commands closely, so their mean effort is that of the commanded motion."""
    log, model = pose_sim.read_log(EXAMPLE / "run2.csv"), pinocchio.buildModelFromUrdf(str(ARM))
    results = [pose_sim.compare(ARM, log, time_offset=offset) for offset in (0.0790, 0.0794, 0.0798, 0.0802)]
    assert [result.effort_rms for result in results] == pytest.approx([results[0].effort_rms] * 4, rel=0.01)

    commands = [log.signals[joint, "command"] for joint in JOINTS]
    curve = CubicSpline(commands[0].times, np.column_stack([command.values for command in commands]))
    simulated = results[1].efforts["shoulder"].simulated.between(0, 5.9)
    states = zip(*(curve(simulated.times - 0.0794, order) for order in range(3)), strict=True)
    expected = np.array([pinocchio.rnea(model, model.createData(), *state)[1] for state in states])
    assert simulated.values == pytest.approx(expected, abs=0.1)  # Of about 10 N·m.


def test_peaks_are_not_those_of_the_replays_start(recording):
    """A stiff model starts where the soft robot sags, and jumps to its target with all its strength."""
    log = pose_sim.Log.from_arrays(recording["time"], recording)
    whole, late = (pose_sim.compare(ARM, log.between(start, None), time_offset=0.08) for start in (0, 3))
    for joint in JOINTS:
        in_motion = whole.efforts[joint].residual[whole.efforts[joint].measured.times > 3.2]
        assert late.joints[joint]["effort_peak"] == pytest.approx(np.abs(in_motion).max(), rel=0.05)
    assert late.joints["shoulder"]["effort_peak"] < 8


def test_python_gives_the_figures_of_the_command(cli, recording):
    path = cli.log(recording)
    expected = cli.compare(path, "--start", "2", "--end", "6.5", config=TRUE)
    result = pose_sim.compare(ARM, pose_sim.read_log(path, start=2.0, end=6.5), TRUE)
    assert {key: getattr(result, key) for key in expected} == expected
    assert result.positions["elbow"].measured.times[[0, -1]] == pytest.approx([2.2, 6.5], abs=0.005)

    from_arrays = pose_sim.compare(ARM, pose_sim.Log.from_arrays(recording["time"] + 100, recording), TRUE)
    assert from_arrays.effort_rms == pytest.approx(pose_sim.compare(ARM, path, TRUE).effort_rms, rel=1e-3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pose_sim.Log.from_arrays([0, 1], {"elbow/position": [1]}), "has 1 values for 2 times"),
        (lambda: pose_sim.Log.from_arrays([1, 0], {"elbow/position": [1, 2]}), "row 1: time runs backwards"),
        (lambda: pose_sim.Log.from_arrays([0, 1], {"elbow/postion": [1, 2]}), "Did you mean 'position'"),
        (lambda: pose_sim.Log.from_arrays([0, 1], {"elbow/position": [[1], [2]]}), "a row of numbers"),
        (lambda: pose_sim.Log.from_arrays([0, 1], {"elbo/position": [1, 2]}), "Did you mean 'elbow'"),
        (lambda: pose_sim.read_log(EXAMPLE / "run2.csv", start=7), "It ends at 6 s"),
        (lambda: pose_sim.read_log(EXAMPLE / "run2.csv", start=3, end=2), "leave nothing"),
        (lambda: {"time": [0, 1]}, "not a dict"),
    ],
)
def test_a_log_that_cannot_be_made_says_why(make, message):
    with pytest.raises(pose_sim.LogError, match=message):
        pose_sim.compare(ARM, make())


def test_a_part_of_a_log_keeps_the_command_that_stands():
    log = pose_sim.Log.from_arrays([0, 1, 2, 3], {"elbow/command": [0.3, np.nan, np.nan, 0.5]})
    command = log.between(1.5, 2.5).signals["elbow", "command"]
    assert (command.times.tolist(), command.values.tolist()) == ([1.5], [0.3])


def test_a_command_stands_while_its_sender_is_silent(cli):
    time = np.arange(751) / 250
    steps, output = {"time": time, "elbow/command": np.where(time < 2, 0.2, 0.5)}, cli.path(".csv")
    cli.run("simulate", cli.log(steps), "--output", output, config=TRUE)
    columns = {name: values for name, values in read_csv(output).items() if name == "time" or "elbow" in name}
    columns["elbow/command"][(time > 0.5) & (time < 2)] = np.nan
    assert cli.compare(cli.log(columns), config=TRUE)["position_rms"] < 1e-6


def test_with_no_commands_efforts_are_compared_along_the_motion(cli, recording):
    log = cli.log(without(recording, "command", "velocity"))
    figures = cli.compare(log, config=TRUE)
    assert figures["position_rms"] is None
    assert figures["effort_rms"] < 0.35  # Accelerations come from noisy positions.
    assert cli.compare(log)["effort_rms"] > 1
    assert "no comparison of positions" in cli.run("compare", log, "--max-position-rms", "1", status=2).err


def test_along_a_motion_stribeck_friction_and_an_unknown_payload_count(cli):
    config = {
        "joints": {"waist": {"friction": 1.0, "stribeck": {"friction": 3.0, "speed": 0.1}}},
        "links": {"forearm": {"payload": {"mass": 2.0, "known": False}}},
    }
    time = np.arange(501) / 250
    model = pinocchio.buildModelFromUrdf(str(ARM))
    plain = pinocchio.rnea(model, model.createData(), np.zeros(3), np.array([0.1, 0, 0]), np.zeros(3))
    lever = model.jointPlacements[3].translation[0]
    efforts = np.add(plain, [1 + 2 * np.exp(-1), -2 * 9.81 * lever, 0])
    columns = {"time": time}
    for joint, speed, effort in zip(JOINTS, (0.1, 0, 0), efforts, strict=True):
        columns |= {f"{joint}/position": speed * time, f"{joint}/effort": effort + 0 * time}
    config["joints"] = {"*": {"passive_damping": 0, "friction": 0}} | config["joints"]

    assert cli.compare(cli.log(columns), config=config)["effort_rms"] < 0.01


def test_motor_current_is_compared_given_a_scale_and_offset(cli, recording):
    """UniversalRobots/Universal_Robots_ROS2_Driver#794"""
    sensors = dict(zip(JOINTS, [(0.09, 0.2), (-0.08, -0.1), (0.1, 0.05)], strict=True))
    amperes = {
        f"{joint}/effort": scale * recording[f"{joint}/effort"] + offset
        for joint, (scale, offset) in sensors.items()
    }
    joints = {
        joint: {**TRUE["joints"][joint], "effort_sensor": {"scale": scale, "offset": offset}}
        for joint, (scale, offset) in sensors.items()
    }
    log = cli.log(recording | amperes)
    assert cli.compare(log, config={**TRUE, "joints": joints})["effort_rms"] < 0.1 * CLOSE_EFFORT
    assert cli.compare(log, config=TRUE)["effort_rms"] > 1


def test_thresholds_set_the_exit_status(cli, recording):
    log = cli.log(recording)
    cli.run("compare", log, "--max-position-rms", "1e-3", "--max-effort-rms", "0.2", config=TRUE)
    assert "position RMS" in cli.run("compare", log, "--max-position-rms", "1e-3", status=1).err
    assert "effort RMS" in cli.run("compare", log, "--max-effort-rms", "0.01", config=TRUE, status=1).err


@pytest.mark.parametrize("config", [TRUE, None])
def test_simulate_writes_a_log_that_compare_finds_no_fault_with(cli, recording, config):
    output = cli.path(".csv")
    cli.run(
        "simulate",
        cli.log(without(recording, "position", "velocity", "effort")),
        "--output",
        output,
        config=config,
    )
    figures = cli.compare(output, config=config)
    assert figures["time_offset"] == 0
    assert max(figures["position_rms"], figures["effort_rms"]) < 1e-8


@pytest.mark.parametrize("hold", ["zero_order", "first_order"])
def test_simulate_interpolates_with_the_configured_hold(cli, hold):
    config, output = {"hold": hold, "joints": {"*": {"stiffness": 300, "damping": 20}}}, cli.path(".csv")
    log = cli.log({"time": [0, 0.5, 1], "elbow/command": [0, 0.4, 0.1]})
    cli.run("simulate", log, "--output", output, "--rate", "1000", config=config)

    ends, targets, sim = np.arange(1, 1001) / 1000, np.zeros((1000, 3)), pose_sim.Simulator(ARM, config)
    speeds = targets.copy()
    if hold == "first_order":
        targets[:, 2] = np.interp(ends, [0, 0.5, 1], [0, 0.4, 0.1])
        speeds[:, 2] = np.diff(targets[:, 2], prepend=0) * 1000
    else:
        targets[:, 2] = np.select([ends < 0.5, ends < 1], [0, 0.4], 0.1)
    expected = sim.rollout(targets, velocities=speeds)
    simulated = np.genfromtxt(output, delimiter=",", names=True)["elbowposition"]
    assert simulated[1:] == pytest.approx(expected.positions[0, :, 2], abs=1e-9)


def test_a_velocity_or_an_effort_alone_turns_the_spring_off(cli):
    config = {"gravity": [0, 0, 0], "joints": {"*": {"stiffness": 300, "damping": 20, "passive_damping": 2}}}
    time, output = np.linspace(0, 2, 21), cli.path(".csv")
    log = cli.log(
        {"time": time, "waist/velocity_command": 0 * time + 0.55, "elbow/effort_command": 0 * time + 0.1}
    )
    cli.run("simulate", log, "--output", output, config=config)
    result = read_csv(output)
    assert result["waist/velocity"][-1] == pytest.approx(0.55 * 20 / (20 + 2), rel=1e-2)
    assert result["elbow/velocity"][-1] == pytest.approx(0.1 / 2, rel=0.1)


def test_no_output_replaces_an_input(cli, recording):
    log = cli.log(recording)
    before = log.read_bytes()
    for command, option in (("simulate", "--output"), ("compare", "--report"), ("fit", "--output")):
        assert "would change the input" in cli.run(command, log, option, log, status=2).err
    with pytest.raises(pose_sim.CommandError, match="would change the input"):
        pose_sim.compare(ARM, log, TRUE, time_offset=0).write_report(log)
    assert log.read_bytes() == before


@pytest.mark.parametrize(
    ("dropped", "message"),
    [(("position",), "no measured positions"), (("command", "effort"), "neither commands nor efforts")],
)
def test_a_log_that_lacks_what_is_needed_is_refused(cli, recording, dropped, message):
    assert message in cli.run("compare", cli.log(without(recording, *dropped)), status=2).err
