"""Where sensors are, what their broadcasters make of them, and their errors."""

import math

import numpy as np
import pytest
from pytest import approx
from sensors.bench import FORCE_TORQUE, IMU, broadcaster, gazebo, on_bench

from pose_sim import PoseSimError, rotations
from pose_sim.control.setpoints.spline import Spline

X_DOWN = {"joints": {"drop": {"stiffness": 0, "damping": 0}, "wrist": {"initial_position": -math.pi / 2}}}
QUARTER = math.pi / 2


@pytest.mark.parametrize(
    ("reference", "pose", "inside", "expected"),
    [
        ("cell", "", "", [9.81, 0, 0, 0, 0.981, 0]),
        ("cell", "", "<measure_direction>parent_to_child</measure_direction>", [-9.81, 0, 0, 0, -0.981, 0]),
        ("cell", f"<pose>0 0 0.04 0 0 {QUARTER}</pose>", "", [9.81, 0, 0, 0, 0.5886, 0]),
        (
            "cell",
            '<pose degrees="true">0 0 0.04 0 0 90</pose>',
            "<frame>sensor</frame>",
            [0, -9.81, 0, 0.5886, 0, 0],
        ),
        (
            "tool",
            '<pose rotation_format="quat_xyzw">0 0 0 0 0 1 1</pose>',
            "<frame>sensor</frame>",
            [0, -9.81, 0, 0.981, 0, 0],
        ),
        ("wrist", "", "<frame>parent</frame>", [0, 0, -19.62, 0, 0.981, 0]),
    ],
)
def test_a_gazebo_force_sensor_reads_about_its_pose_and_in_its_frame(reference, pose, inside, expected):
    tags = gazebo(reference, "force_torque", pose, inside)
    rig = on_bench(broadcaster(FORCE_TORQUE, "no_link"), tags=tags, **X_DOWN)
    rig.run(0.1)

    assert rig.controller.read() == approx(expected, abs=1e-6)


def test_a_gazebo_imu_feels_the_lever_of_its_pose():
    tags = gazebo("table", "imu", f"<pose>0 0.25 0 0 0 {QUARTER}</pose>")
    rig = on_bench(broadcaster(IMU, "table"), tags=tags)
    speeding_up = Spline.through([0, 2], np.array([[0.0], [6.0]]), np.array([[0.0], [6.0]]))  # At 3 rad/s².
    rig.commander.follow(rig.commander.dofs(["turn"]), speeding_up)
    rig.run(1)
    orientation, angular_velocity, acceleration = rig.controller.sensor.read()

    assert rotations.log(orientation) == approx([0, 0, 1.5 + QUARTER], abs=0.005)
    # The acceleration is the last step's, and the speed that of half a step ago.
    assert angular_velocity == approx([0, 0, 3], abs=0.003)
    assert acceleration == approx([-9 * 0.25, 3 * 0.25, 9.81], abs=0.005)
    assert "in axes that are 90° from table's" in rig.manager.warnings[0]


def test_a_rotation_offset_turns_an_imu_that_is_mounted_askew_back():
    angles, variances = {"roll": 0.3, "pitch": -0.5, "yaw": 2.0}, [1.0, 0, 0, 0, 2.0, 0, 0, 0, 3.0]
    offset = {f"rotation_offset__{name}": angle for name, angle in angles.items()}
    imu = broadcaster(IMU, "rim", static_covariance_angular_velocity=variances, **offset)
    rig = on_bench(imu, tags=gazebo("rim", "imu", "<pose>0 0 0 0.3 -0.5 2.0</pose>"))
    orientation, _, acceleration = rig.controller.sensor.read()

    assert (orientation, acceleration) == (approx([0, 0, 0, 1]), approx([0, 0, 9.81]))
    assert not rig.manager.warnings
    chips_x = [math.cos(2) * math.cos(0.5), math.sin(2) * math.cos(0.5), math.sin(0.5)]
    assert rig.controller.covariances["angular_velocity"].reshape(3, 3) @ chips_x == approx(chips_x)


def test_named_interfaces_are_offset_and_then_multiplied_and_the_rest_are_nan():
    names = {"interface_names__force__x": "cell/force.z", "interface_names__force__z": "cell/fz"}
    cell = broadcaster(
        FORCE_TORQUE, "tool", sensor_name="", offset__force__z=-1.0, multiplier__force__z=-2, **names
    )

    expected = [9.81, math.nan, -17.62, *[math.nan] * 3]
    assert on_bench(cell).controller.read() == approx(expected, nan_ok=True)


def test_a_link_stands_in_for_a_frame_that_only_a_driver_knows():
    by_name = on_bench(broadcaster(FORCE_TORQUE, "tool_controller"))
    configured = on_bench(broadcaster(FORCE_TORQUE, "nowhere"), sensors={"sensor": {"link": "flange"}})

    assert (by_name.controller.read()[2], configured.controller.read()[2]) == approx((9.81, 19.62))
    assert "takes tool for tool_controller" in by_name.manager.warnings[0]


def readings(count, stride=1, **config):
    rig = on_bench(broadcaster(FORCE_TORQUE, "tool"), **config)
    rows = []
    for _ in range(count):
        rig.commander.advance(stride)
        rows.append(rig.controller.read())
    return np.array(rows)


def test_noise_has_its_deviation_and_follows_from_the_seed_and_the_step():
    errors = {"sensor": {"force": {"noise": [0.1, 0.2, 0], "bias": 1}, "torque": {"noise": 0.01}}}
    noisy = readings(1000, sensors=errors)

    # Four standard errors of 1,000 samples.
    assert noisy.std(axis=0) == approx([0.1, 0.2, 0, 0.01, 0.01, 0.01], rel=0.09, abs=1e-9)
    assert noisy.mean(axis=0) == approx([1, 1, 10.81, 0, 0, 0], abs=0.026)
    assert np.abs(np.corrcoef(noisy[1:, 0], noisy[:-1, 0])[0, 1]) < 0.13
    assert (readings(5, stride=2, sensors=errors) == noisy[1:10:2]).all()
    assert (readings(5, sensors=errors, seed=1)[:, 0] != noisy[:5, 0]).all()


@pytest.mark.parametrize(
    "noise",
    [
        "<linear_acceleration><x><noise type='gaussian'>{}</noise></x></linear_acceleration>",
        "<noise><type>gaussian</type><accel>{}</accel></noise>",
    ],
)
def test_gazebos_noise_is_the_default(noise):
    figures = "<mean>1</mean><stddev>0.01</stddev><bias_mean>0.5</bias_mean><precision>0.1</precision>"
    tags, imu = gazebo("rim", "imu", inside=noise.format(figures)), broadcaster(IMU, "rim")
    rig = on_bench(imu, tags=tags)
    error = abs(rig.controller.sensor.read()[2][0] - 1)
    assert 0 < abs(error - 0.5) < 0.05
    assert "leaves out the <gazebo> sensor's precision" in rig.manager.warnings[0]

    exact = {"linear_acceleration": {"noise": 0, "bias": 0}, "orientation": {"bias": [0, 0, 0.1]}}
    orientation, _, acceleration = on_bench(
        imu, tags=tags, sensors={"sensor": exact}
    ).controller.sensor.read()
    assert (rotations.log(orientation), acceleration) == (approx([0, 0, 0.1]), approx([0, 0, 9.81]))


@pytest.mark.parametrize(
    ("declaration", "tags", "cause"),
    [
        (broadcaster(FORCE_TORQUE, "tol"), "", "'tol', is no link. Did you mean 'tool'?"),
        (broadcaster(FORCE_TORQUE, "tool", sensor_name=""), "", "either sensor_name or interface_names"),
        (broadcaster(FORCE_TORQUE, "tool", offset__force__x="a"), "", "offset.force.x must be a number"),
        (broadcaster(IMU, "rim", static_covariance_orientation=[1.0]), "", "must be a list of 9"),
        (broadcaster(IMU, "rim"), gazebo("rimm", "imu"), "no link or joint 'rimm'"),
        (
            broadcaster(IMU, "rim"),
            gazebo("rim", "imu", "<pose>0 0,5</pose>"),
            "<pose> must be 6 finite numbers",
        ),
        (
            broadcaster(IMU, "rim"),
            gazebo("rim", "imu", "<pose relative_to='base'/>"),
            "not relative to 'base'",
        ),
        (
            broadcaster(FORCE_TORQUE, "tool"),
            gazebo("cell", "force_torque", "", "<frame>chlid</frame>"),
            "Did you mean 'child'",
        ),
    ],
)
def test_a_bad_sensor_is_named_and_the_others_run(declaration, tags, cause):
    manager = on_bench(declaration, broadcaster(IMU, "base", "other", sensor_name="other"), tags=tags).manager

    assert list(manager.controllers) == ["other"]
    assert cause in manager.warnings[0]


def test_a_sensor_that_can_feel_nothing_and_settings_that_nothing_reads_are_named():
    rig = on_bench(broadcaster(FORCE_TORQUE, "rim"), sensors={"senzor": {"force": {"noise": 1}}})

    assert "in rim_mount, beyond which nothing has a mass or a shape" in rig.manager.warnings[0]
    assert (
        "sensors.senzor is configured, and no controller reads it. Did you mean 'sensor'?"
        in rig.manager.warnings[1]
    )


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"link": "tol"}, "sensors.sensor.link: no link is named 'tol'"),
        ({"link": "tool"}, "settled"),
        ({"force": {"noise": -1}}, "sensors.sensor.force.noise: must be a number from 0"),
        ({"force": {"bias": [1, 2]}}, "one number or three"),
    ],
)
def test_bad_settings_are_refused(keys, cause):
    with pytest.raises(PoseSimError, match=cause):
        on_bench().sim.update({"sensors": {"sensor": keys}})
