"""Bags are written with rosbags, as rosbag2 would write them, and read with no ROS."""

import random

import numpy as np
import pytest
from calibration.hardware import ARM
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pose_sim import PoseSimError
from pose_sim.model import load_model
from pose_sim.recordings import reading
from pose_sim.recordings.checks import for_robot

EPOCH = 1_800_000_000
CONTROLLER_STATE = "control_msgs/msg/JointTrajectoryControllerState"
POINTS = ("reference", "feedback", "error", "output")
TYPES = get_typestore(Stores.LATEST)
TYPES.register(
    get_types_from_msg(
        "std_msgs/Header header\nstring[] joint_names\n"
        + "".join(f"trajectory_msgs/JointTrajectoryPoint {name}\n" for name in POINTS),
        CONTROLLER_STATE,
    )
)
both_storages = pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])


def read_log(path, model, **topics):
    return for_robot(reading.read_log(path, **topics), model)


def make(name, *fields):
    return TYPES.types[name](*fields)


def header(stamp):
    return make(
        "std_msgs/msg/Header",
        make("builtin_interfaces/msg/Time", *divmod(round(stamp * 1e6) * 1000, 10**9)),
        "",
    )


def state(stamp, names, positions, efforts=()):
    arrays = (np.array(values, float) for values in (positions, (), efforts))
    return make("sensor_msgs/msg/JointState", header(stamp), names, *arrays)


def point(positions, velocities=(), time=0.0):
    arrays = (np.array(values, float) for values in (positions, velocities, (), ()))
    duration = make("builtin_interfaces/msg/Duration", *divmod(round(time * 1e9), 10**9))
    return make("trajectory_msgs/msg/JointTrajectoryPoint", *arrays, duration)


def trajectory(*points):
    return make("trajectory_msgs/msg/JointTrajectory", header(0), ["elbow"], list(points))


def states(topic="/robot/joint_states", count=11, clock=EPOCH):
    """The elbow at its time in radians, every 0.1 s."""
    return [(topic, row / 10, state(clock + row / 10, ["elbow"], [row / 10])) for row in range(count)]


@pytest.fixture
def bag(tmp_path):
    def write(messages, storage=StoragePlugin.MCAP):
        """From (topic, seconds at which it arrived, message)."""
        with Writer(tmp_path / "bag", version=9, storage_plugin=storage) as writer:
            connections = {}
            for topic, time, message in sorted(messages, key=lambda each: each[1]):
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=TYPES)
                writer.write(
                    connections[topic], EPOCH * 10**9 + round(time * 1e9), TYPES.serialize_cdr(message, kind)
                )
        return tmp_path / "bag"

    return write


@pytest.fixture(scope="module")
def model():
    return load_model(ARM)


def data_file(folder):
    return next(path for path in folder.iterdir() if path.suffix != ".yaml")


@both_storages
def test_joints_are_found_by_name_in_every_message(bag, model, storage):
    folder = bag(
        [
            ("/js", 0.0, state(EPOCH, ["waist", "elbow"], [0.1, 0.2], [1, 2])),
            ("/js", 0.1, state(EPOCH + 0.1, ["elbow", "gripper", "waist"], [0.4, 9, 0.3], [np.nan, 9, 3])),
            ("/js", 0.2, state(EPOCH + 0.2, ["elbow"], [0.6])),
            ("/chatter", 0.1, make("std_msgs/msg/String", "hello")),
        ],
        storage,
    )
    for path in (folder, data_file(folder), folder / "metadata.yaml"):
        signals = read_log(path, model).signals
        assert {key: signal.values.tolist() for key, signal in signals.items()} == {
            ("waist", "position"): [0.1, 0.3],
            ("elbow", "position"): [0.2, 0.4, 0.6],
            ("waist", "effort"): [1, 3],
            ("elbow", "effort"): [2],
        }
        assert signals["elbow", "position"].times == pytest.approx([0, 0.1, 0.2])


def test_a_controllers_reference_is_preferred_to_what_it_was_sent(bag, model):
    reports = [
        (
            "/arm/controller_state",
            time,
            make(CONTROLLER_STATE, header(EPOCH + time), ["elbow"], *(point([time + k]) for k in range(4))),
        )
        for time in (0.0, 0.5)
    ]
    log = read_log(
        bag([*states(), *reports, ("/arm/joint_trajectory", 0.0, trajectory(point([2], time=1)))]), model
    )
    assert log.signals["elbow", "command"].values.tolist() == [0, 0.5]
    assert len(log.signals["elbow", "position"].values) == 11


@pytest.mark.parametrize("command_clock", [None, EPOCH])
def test_commands_meet_measurements_whose_clock_counts_from_boot(bag, model, command_clock):
    commands = [
        ("/joint_commands", time, state(command_clock + time if command_clock else 0, ["elbow"], [1]))
        for time in (0.25, 0.75)
    ]
    log = read_log(bag(states(clock=500) + commands), model)
    assert log.signals["elbow", "command"].times == pytest.approx([0.25, 0.75], abs=1e-6)


def test_trajectories_start_from_the_setpoint_and_replace_each_other(bag, model):
    sent = [
        ("/arm/joint_trajectory", 0.2, trajectory(point([1.2], time=1))),  # A ramp from the measured 0.2.
        ("/arm/joint_trajectory", 0.7, trajectory(point([0.5], time=0.2))),  # Cuts it off at 0.7.
        ("/arm/joint_trajectory", 2.0, trajectory(point([1.5], [0], time=1))),  # A cubic, from rest to rest.
    ]
    command = read_log(bag(states() + sent), model).signals["elbow", "command"]
    times = np.array([0.2, 0.45, 0.7, 0.8, 0.9, 1.5, 2.0, 2.25, 2.5, 3.0])
    assert command.at(times) == pytest.approx(
        [0.2, 0.45, 0.7, 0.6, 0.5, 0.5, 0.5, 0.65625, 1.0, 1.5], abs=1e-4
    )


def test_two_likely_topics_are_named_and_one_can_be_chosen(bag, model):
    folder = bag(states("/left/joint_states") + states("/right/joint_states", count=5))
    with pytest.raises(PoseSimError, match=r"/left/joint_states and /right/joint_states .* --measured-topic"):
        read_log(folder, model)
    assert (
        len(read_log(folder, model, measured_topic="right/joint_states").signals["elbow", "position"].times)
        == 5
    )
    with pytest.raises(PoseSimError, match="Did you mean '/left/joint_states'"):
        read_log(folder, model, measured_topic="/lef/joint_states")


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (
            state(EPOCH + 0.5, ["elbow"], [0]),
            "/robot/joint_states, message 12: time runs backwards, by 0.5 s",
        ),
        (state(EPOCH + 2, ["elbow"], [0, 1]), "message 12: The message has 2 values of position for 1 names"),
        (state(EPOCH + 2, ["elbow"], [90]), "2.000 s in: elbow/position is 90, .* degrees"),
    ],
)
def test_a_bad_message_is_named(bag, model, extra, message):
    with pytest.raises(PoseSimError, match=message):
        read_log(bag([*states(), ("/robot/joint_states", 2.0, extra)]), model)


def test_a_bag_of_another_robot_is_refused(bag, model):
    with pytest.raises(PoseSimError, match=r"no values for any joint of the robot"):
        read_log(bag([("/js", 0.0, state(EPOCH, ["wheel"], [0]))]), model)


@both_storages
def test_a_truncated_bag_is_named(bag, model, storage):
    folder = bag(states(count=25) * 40, storage)
    file = data_file(folder)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    with pytest.raises(PoseSimError, match="bag: the bag is truncated"):
        read_log(folder, model)


@both_storages
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_damaged_bags_are_read_or_refused(bag, model, storage):
    file = data_file(
        bag([*states(), ("/arm/joint_trajectory", 0.2, trajectory(point([1], [0], time=1)))], storage)
    )
    whole, generator, refused = file.read_bytes(), random.Random(0), 0
    used = [index for index, byte in enumerate(whole) if byte]
    for _ in range(150):
        data = bytearray(whole)
        for _ in range(generator.randint(1, 5)):
            data[generator.choice(used)] = generator.randrange(256)
        file.write_bytes(data)
        try:
            assert all(np.isfinite(signal.values).all() for signal in read_log(file, model).signals.values())
        except PoseSimError:
            refused += 1
    assert 0 < refused < 150
