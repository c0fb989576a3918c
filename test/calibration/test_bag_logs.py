"""Bags are written with rosbags, as rosbag2 would write them, and read with no ROS."""

import gzip
import random
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import zstandard
from calibration.hardware import ARM, JOINTS
from rosbags import rosbag1
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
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
    return for_robot(reading.read_log(path, robot=model, **topics), model)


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
    def write(messages, storage=StoragePlugin.MCAP, compression=None, types=TYPES):
        """From (topic, seconds at which it arrived, message)."""
        writer = Writer(tmp_path / "bag", version=9, storage_plugin=storage)
        if compression:
            writer.set_compression(compression, CompressionFormat.ZSTD)
        with writer:
            connections = {}
            for topic, time, message in sorted(messages, key=lambda each: each[1]):
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=types)
                writer.write(
                    connections[topic], EPOCH * 10**9 + round(time * 1e9), types.serialize_cdr(message, kind)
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


def test_a_trajectory_that_is_due_later_is_approached_from_when_it_came(bag, model):
    later = replace(trajectory(point([1.2], time=0.5)), header=header(EPOCH + 0.7))
    step = trajectory(point([0.1]))
    sent = [("/arm/joint_trajectory", 0.2, later), ("/arm/joint_trajectory", 2.0, step)]
    command = read_log(bag(states() + sent), model).signals["elbow", "command"]
    assert command.at(np.array([0.2, 0.7, 1.2, 1.99, 2.0])) == pytest.approx(
        [0.2, 0.7, 1.2, 1.2, 0.1], abs=1e-4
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
        (state(EPOCH + 2, ["elbow"], [np.inf]), "2.000 s in: elbow/position is inf"),
    ],
)
def test_a_bad_message_is_named(bag, model, extra, message):
    with pytest.raises(PoseSimError, match=message):
        read_log(bag([*states(), ("/robot/joint_states", 2.0, extra)]), model)


def test_a_bag_of_another_robot_is_refused(bag, model):
    with pytest.raises(PoseSimError, match=r"no message names a joint of the robot\. The bag has /js"):
        read_log(bag([("/js", 0.0, state(EPOCH, ["wheel"], [0]))]), model)


def elbow(path, model, **options):
    return read_log(path, model, **options).signals["elbow", "position"].values.tolist()


ELBOW = [row / 10 for row in range(11)]


@both_storages
@pytest.mark.parametrize("compression", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
def test_a_bag_is_read_however_it_is_compressed_or_named(bag, model, storage, compression):
    folder = bag(states(), storage, compression)
    file = data_file(folder)
    assert elbow(folder, model) == elbow(file, model) == ELBOW
    renamed = file.rename(folder / "run #2 at 50%?.DAT")
    assert elbow(folder, model) == elbow(renamed, model) == ELBOW
    (folder / "metadata.yaml").write_text("")
    assert elbow(folder, model) == ELBOW
    if not compression:
        renamed.write_bytes(gzip.compress(renamed.read_bytes()))
        assert elbow(renamed, model) == ELBOW
    assert len(list(folder.iterdir())) == 2


@pytest.mark.parametrize("compression", [None, CompressionMode.STORAGE])
def test_an_mcap_is_read_wherever_it_was_cut_after_its_last_message(bag, model, compression, caplog):
    """ros2/rosbag2#2003"""
    folder = bag(states(), compression=compression)
    (folder / "metadata.yaml").unlink()
    whole, outcomes = data_file(folder).read_bytes(), []
    for size in range(len(whole), 8, -7):
        data_file(folder).write_bytes(whole[:size])
        try:
            outcomes.append(elbow(folder, model) == ELBOW)
        except PoseSimError:
            outcomes.append(None)
    chunk = whole.index(b"\x06", 9 + int.from_bytes(whole[9:17], "little") + 8)
    chunk_end = chunk + 9 + int.from_bytes(whole[chunk + 1 : chunk + 9], "little")
    assert outcomes == [size >= chunk_end or None for size in range(len(whole), 8, -7)]
    assert "not closed by its recorder" in caplog.text


def test_what_a_killed_recorder_left_in_sqlites_journal_is_read(bag, model, tmp_path):
    file, killed = data_file(bag(states(), StoragePlugin.SQLITE3)), tmp_path / "killed"
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        rows = database.execute("SELECT * FROM messages WHERE id > 3").fetchall()
        database.execute("DELETE FROM messages WHERE id > 3")
        database.execute("PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        shutil.copytree(file.parent, killed, ignore=shutil.ignore_patterns("*.yaml"))
    before = {path: path.read_bytes() for path in killed.iterdir()}
    assert elbow(killed, model) == ELBOW
    assert {path: path.read_bytes() for path in killed.iterdir()} == before


def test_a_split_bag_is_read_in_order_and_up_to_its_damage(bag, model, tmp_path):
    folder = tmp_path / "split"
    folder.mkdir()
    for number, rows in ((9, slice(0, 4)), (10, slice(4, 8)), (11, slice(8, 11))):
        file = data_file(bag(states()[rows])).rename(folder / f"run_{number}.mcap")
        shutil.rmtree(tmp_path / "bag")
    (folder / "run_9.mcap.zstd").write_bytes(zstandard.compress((folder / "run_9.mcap").read_bytes()))
    assert elbow(folder, model) == ELBOW
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(
        PoseSimError, match=r"run_11\.mcap: the bag is truncated .* whole up to --end 0\.(69|70)"
    ):
        elbow(folder, model)
    assert elbow(folder, model, end=0.65) == ELBOW[:7]
    file.rename(folder / "other.mcap")
    with pytest.raises(PoseSimError, match="several recordings"):
        elbow(folder, model)


def test_a_ros_1_bag_is_read(model, tmp_path):
    types, path = get_typestore(Stores.ROS1_NOETIC), tmp_path / "run.bag"
    with rosbag1.Writer(path) as writer:
        connection = writer.add_connection("/joint_states", "sensor_msgs/msg/JointState", typestore=types)
        for _, time, message in states():
            stamped = types.types["std_msgs/msg/Header"](0, message.header.stamp, "")
            data = types.serialize_ros1(replace(message, header=stamped), connection.msgtype)
            writer.write(connection, round((EPOCH + time) * 1e9), data)
    assert elbow(path, model) == ELBOW
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(PoseSimError, match="ROS 1 bag"):
        elbow(path, model)


@pytest.mark.parametrize("points", [("desired", "actual", "error"), (*POINTS, "desired", "actual")])
def test_the_state_of_humbles_controller_is_read(bag, model, points):
    types = get_typestore(Stores.ROS2_HUMBLE)
    fields = "".join(f"trajectory_msgs/JointTrajectoryPoint {name}\n" for name in points)
    types.register(
        get_types_from_msg(f"std_msgs/Header header\nstring[] joint_names\n{fields}", CONTROLLER_STATE)
    )
    reports = []
    for time in (0.0, 0.5):
        filled = {"desired": [time + 1], "actual": [time]}
        rows = (point(filled.get(name, [])) for name in points)
        reports.append(
            ("/arm/state", time, types.types[CONTROLLER_STATE](header(EPOCH + time), ["elbow"], *rows))
        )
    signals = read_log(bag(reports, types=types), model).signals
    assert signals["elbow", "command"].values.tolist() == [1, 1.5]
    assert signals["elbow", "position"].values.tolist() == [0, 0.5]


def forward(topic, sent, measured):
    """Two seconds, from functions of time. Those measured are of the waist, the shoulder and the elbow."""
    layout = make("std_msgs/msg/MultiArrayLayout", [], 0)
    return [
        message
        for time in np.arange(100) / 50
        for message in (
            (topic, time, make("std_msgs/msg/Float64MultiArray", layout, np.array(sent(time), float))),
            ("/joint_states", time, state(EPOCH + time, list(JOINTS), measured(time))),
        )
    ]


@pytest.mark.parametrize(
    ("topic", "sent", "quantity"),
    [
        ("/forward_position_controller/commands", lambda t: [t * t / 4, np.sin(t)], "command"),
        ("/arm_controller/commands", lambda t: [t * t / 4, np.sin(t)], "command"),
        ("/arm_controller/commands", lambda t: [t / 2, np.cos(t)], "velocity_command"),
    ],
)
def test_a_forward_controllers_joints_are_told_by_their_motion(bag, model, topic, sent, quantity):
    log = read_log(bag(forward(topic, sent, lambda t: [np.sin(t - 0.03), 0.4, t * t / 4 - 0.02])), model)
    last = {key: signal.values[-1] for key, signal in log.signals.items() if key[1] != "position"}
    assert last == {("elbow", quantity): sent(1.98)[0], ("waist", quantity): sent(1.98)[1]}


def test_a_forward_controllers_joints_can_be_given_where_they_cannot_be_told(bag, model, caplog):
    folder = bag(
        forward("/position_controller/commands", lambda t: [t, t + 0.01], lambda t: [t - 0.05, -1, t - 0.06])
    )
    assert not read_log(folder, model).has_commands
    assert "move too much alike to tell theirs apart. Give their order with --command-joints" in caplog.text
    assert (
        read_log(folder, model, command_joints=["elbow", "waist"]).signals["waist", "command"].values[0]
        == 0.01
    )
    with pytest.raises(PoseSimError, match="for 2 joints, not for elbow"):
        read_log(folder, model, command_joints=["elbow"])


def test_commands_that_are_sent_now_and_then_stand_until_the_next(bag, model):
    sent = [("/joint_commands", time, state(0, ["elbow"], [time])) for time in (0.1, 0.5, 0.9)]
    command = read_log(bag(states() + sent), model).signals["elbow", "command"]
    assert command.at(np.array([0.49, 0.51, 0.89, 0.91])) == pytest.approx([0.1, 0.5, 0.5, 0.9])


def test_stamps_too_coarse_for_their_messages_are_refused(bag, model):
    sent = [
        ("/joint_states", row / 100, state(EPOCH + row // 10 / 10, ["elbow"], [row / 100]))
        for row in range(50)
    ]
    with pytest.raises(PoseSimError, match=r"/joint_states, message 2: 45 of 50 samples .* too coarse"):
        read_log(bag(sent), model)


@both_storages
def test_a_truncated_bag_is_named(bag, model, storage):
    folder = bag(states(count=25) * 40, storage)
    file = data_file(folder)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    with pytest.raises(PoseSimError, match="the bag is truncated"):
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
