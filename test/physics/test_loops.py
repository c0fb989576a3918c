"""Extra joints, against Pinocchio's constrained dynamics and closed forms."""

import numpy as np
import pytest
import yaml
from physics import cases
from physics.cases import PASSIVE
from physics.robots import joint, link, robot
from scipy.spatial.transform import Rotation
from support.files import REFERENCE

from pose_sim import ConfigError, Simulator

FOLDER = REFERENCE / "loops"
FOUR_BAR = cases.load("loops", "four_bar")
TRACES = [
    (name, index)
    for name in cases.names("loops")
    for index in range(len(cases.load("loops", name)["traces"]))
]


def trace_error(case, trace, time_step):
    """The largest error in a joint, or in the position or quaternion of a free body."""
    ours, theirs = cases.run_loop(case, trace, time_step)[1][0], cases.trace_positions(trace)[1:]
    errors = np.abs(ours - theirs)
    if "free_body" in trace:
        a, b = (Rotation.from_rotvec(rows[:, -3:]).as_quat() for rows in (ours, theirs))
        errors = np.hstack([errors[:, :-3], np.abs(a - b * np.sign((a * b).sum(axis=1, keepdims=True)))])
    return errors.max()


@pytest.mark.parametrize(("name", "index"), TRACES)
def test_has_the_error_of_a_first_order_method_which_falls_with_the_step(name, index):
    case = cases.load("loops", name)
    trace = case["traces"][index]
    coarse, fine = (trace_error(case, trace, time_step) for time_step in (1e-3, 0.25e-3))

    # The figures are another first-order solver's errors, so ours are the same to a few per cent.
    assert fine < 1.05 * trace["checks"]["first_order_error_dt_0p25ms"]
    assert fine < coarse / 3
    # A crank left to swing far magnifies any difference between two solvers: there, only convergence counts.
    if not (trace["name"] == "passive" and "q" in case.get("closed_form", {})):
        assert coarse < 1.05 * trace["checks"]["first_order_error_dt_1ms"]


@pytest.mark.parametrize(("name", "index"), TRACES)
def test_has_the_reference_acceleration_all_along_the_trace(name, index):
    case = cases.load("loops", name)
    trace, count = case["traces"][index], len(case["joint_names"])
    sim = cases.loop_simulator(case, trace["drives"], time_step=1e-7)
    body = trace.get("free_body", {})
    velocities = np.hstack([trace["qd"], *(body[key] for key in body if "velocity" in key)])
    for row in range(0, len(trace["t"]), 20):
        sim.set_state(cases.trace_positions(trace)[row], velocities[row])
        targets, speeds = sim.positions, np.zeros(sim.num_dofs)
        for drive in trace["drives"]:
            targets[0, sim.dofs(drive["joint"])], speeds[sim.dofs(drive["joint"])] = (
                drive["target_q"],
                drive["target_qd"],
            )
        # The first step takes up what rounding left of the gap and its rate.
        run = sim.rollout(np.repeat(targets, 3, axis=0), velocities=np.tile(speeds, (3, 1)))
        acceleration = (run.velocities[0, 2] - run.velocities[0, 1]) / 1e-7
        assert acceleration[:count] == pytest.approx(trace["qdd"][row], abs=0.5, rel=2e-3)


@pytest.mark.parametrize("name", ["four_bar", "slider_crank", "swinging_cylinder", "spatial_loop"])
def test_a_driven_crank_puts_the_other_joints_where_the_closed_form_does(name):
    case = cases.load("loops", name)
    expected = np.array(case["closed_form"]["q"])
    sim = cases.loop_simulator(case, [{"joint": case["joint_names"][0], "ke": 1e9, "kd": 0}])
    angles = np.arange(1, 24 * 100 + 1)[:, None] * np.radians(15) / 100 * np.ones(sim.num_dofs)

    assert sim.rollout(angles).positions[0, 99:-1:100] == pytest.approx(expected[1:], abs=1e-6)


def period(angles, time_step):
    rising = np.flatnonzero((angles[:-1] < 0) & (angles[1:] >= 0))
    return np.diff(rising + angles[rising] / (angles[rising] - angles[rising + 1])).mean() * time_step


def test_the_parallelogram_reports_its_gap_and_swings_like_a_pendulum_for_a_minute():
    case = cases.load("loops", "parallelogram")
    sim = cases.loop_simulator(case)
    sim.set_state(case["traces"][0]["q"][0])
    angles = sim.rollout(np.zeros((60_000, 3))).positions[0, :, 0]

    assert any("0.04 m" in warning for warning in sim.diagnostics().warnings)
    assert period(angles - angles.mean(), 1e-3) == pytest.approx(
        case["closed_form"]["period_at_45_deg"], rel=1e-3
    )
    assert np.ptp(angles[-1000:]) == pytest.approx(np.pi / 2, rel=1e-3)


def test_the_sleeve_slides_and_swings_as_its_closed_form_says():
    case = cases.load("loops", "sleeve")
    sim = cases.loop_simulator(case, time_step=2.5e-4)
    sim.set_state(cases.trace_positions(case["traces"][0])[0])
    run = sim.rollout(np.zeros((12_000, 6)))

    assert np.linalg.norm(run.velocities[0, -1, :3]) == pytest.approx(
        3 * case["closed_form"]["slide_acceleration"], rel=2e-3
    )
    assert period(run.velocities[0, :, 3], 2.5e-4) == pytest.approx(
        case["closed_form"]["swing_period_at_90_deg"], rel=2e-3
    )


def four_bar_gaps(sim, positions):
    ends = [sim.link_poses([name], positions)[:, 0] for name in ("coupler", "rocker")]
    first, second = (
        e[:, :3] + Rotation.from_quat(e[:, 3:]).apply([x, 0, 0])
        for e, x in zip(ends, (0.28, 0.22), strict=True)
    )
    return np.linalg.norm(first - second, axis=1)


def test_the_four_bar_stays_closed_over_a_hundred_turns():
    sim = cases.loop_simulator(FOUR_BAR, [{"joint": "crank_joint", "ke": 0, "kd": 0.5}])
    positions = sim.rollout(np.zeros((110_000, 3)), velocities=np.full((110_000, 3), 6.0)).positions[0]

    assert positions[-1, 0] > 100 * 2 * np.pi
    assert four_bar_gaps(sim, positions).max() < 1e-9
    assert sim.diagnostics().unconverged_steps == 0


def test_the_four_bar_left_to_swing_for_a_minute_does_not_run_away():
    sim = cases.loop_simulator(FOUR_BAR)
    sim.set_state(FOUR_BAR["traces"][1]["q"][0])
    speeds = np.abs(sim.rollout(np.zeros((60_000, 3))).velocities[0, :, 0])

    assert speeds[-5000:].max() < 1.2 * speeds[:5000].max()


@pytest.mark.parametrize("time_step", [1e-3, 1 / 60])
def test_the_four_bar_stays_closed_through_a_jump_of_a_very_stiff_crank(time_step):
    sim = cases.loop_simulator(FOUR_BAR, [{"joint": "crank_joint", "ke": 1e9, "kd": 0}], time_step)
    positions = sim.rollout(np.full((100, 3), 10.0)).positions[0]

    assert positions[-1, 0] == pytest.approx(10)
    assert four_bar_gaps(sim, positions).max() < 1e-6


def four_bar(joints=None, **changes):
    (closure,) = yaml.safe_load((FOLDER / "four_bar.yaml").read_text())["extra_joints"]
    config = {
        "extra_joints": [closure | {"name": "closure"} | changes],
        "joints": {"*": PASSIVE} | (joints or {}),
    }
    return Simulator(FOLDER / "four_bar.urdf", config)


@pytest.mark.parametrize("gains", [{"stiffness": 50, "damping": 1}, PASSIVE], ids=["driven", "passive"])
def test_an_open_loop_is_closed_at_the_start_by_its_other_joints(gains):
    sim = four_bar({"crank_joint": gains | {"initial_position": np.radians(60)}})

    assert sim.positions[0] == pytest.approx(FOUR_BAR["closed_form"]["q"][4], abs=1e-8)
    assert sim.joint_targets == pytest.approx(sim.positions)


def test_a_linkage_too_short_to_close_is_reported_and_gains_no_energy():
    sim = four_bar(link2_name="world", translation_in_link2=[0.5, 0, 0])
    taut = sim.positions[0, :2]
    run = sim.rollout(np.zeros((10_000, 3)))

    assert any("0.12 m" in warning for warning in sim.diagnostics().warnings)
    assert np.abs(run.positions[0, :, :2] - taut).max() < 0.05  # It sags, as a taut rope must.
    assert np.abs(run.velocities[0, 100:, :2]).max() < 1e-6


def test_a_parallelogram_is_driven_through_its_flat_poses_without_a_kick():
    sim = cases.loop_simulator(
        cases.load("loops", "parallelogram"), [{"joint": "left_joint", "ke": 0, "kd": 0.5}]
    )
    run = sim.rollout(np.zeros((30_000, 3)), velocities=np.full((30_000, 3), 6.0))

    assert run.positions[0, -1, 0] > 170
    assert run.positions[0, :, 2] == pytest.approx(run.positions[0, :, 0], abs=0.01)
    assert np.abs(run.velocities).max() < 15


def test_a_planar_loop_whose_axes_were_rounded_is_not_locked():
    rounded = (FOLDER / "four_bar.urdf").read_text().replace('rpy="0.0 -1.68', 'rpy="0.00001 -1.68')
    config = yaml.safe_load((FOLDER / "four_bar.yaml").read_text())
    sim = Simulator(rounded, config | {"joints": {"coupler_joint": PASSIVE, "rocker_joint": PASSIVE}})
    run = sim.rollout(np.arange(2000)[:, None] * np.full(3, 0.006))

    assert run.positions[0, -1, 0] == pytest.approx(12, abs=0.01)
    assert np.abs(run.efforts[0, 200:]).max() < 1


def test_a_loop_holds_against_a_limit_and_follows_a_link_slice():
    sim = four_bar({"*": {"stiffness": 0, "damping": 0.05}, "rocker_joint": {"upper_limit": 0.2}})
    sim.update({"links": {"crank": {"rotation": {"stiffness": 200, "damping": 2}}}})
    for angle in (np.radians(45), -1.5):
        sim.reset_link_targets({"crank": sim.link_poses(["crank"], [angle, 0, 0])[0, 0]})
        sim.step(2000)
        assert four_bar_gaps(sim, sim.positions)[0] < 1e-6
        assert sim.positions[0, 2] == pytest.approx(
            0.2 if angle < 0 else FOUR_BAR["closed_form"]["q"][3][2], abs=2e-3
        )


def test_more_automatic_drives_than_freedoms_are_refused_by_name():
    with pytest.raises(ConfigError, match=r"crank_joint, coupler_joint, rocker_joint.* 1 freedom"):
        Simulator(FOLDER / "four_bar.urdf", FOLDER / "four_bar.yaml")


@pytest.mark.parametrize("tilt", [0.0, 2.0, np.pi])
def test_a_box_is_picked_up_across_a_gap_at_a_bounded_speed_and_released(tilt):
    box = {"urdf": str(FOLDER / "hanging_box_box.urdf"), "base": "floating"}
    box["base_pose"] = [1.0, 0.2, 0.1, *Rotation.from_rotvec([tilt, 0, 0]).as_quat()]
    grasp = {
        "name": "grasp",
        "enabled": False,
        "joint_type": "fixed",
        "link1_name": "arm",
        "link2_name": "box/box",
    }
    arm = robot(link("arm", 2.0, "0.5 0 0"), joint("pivot", "base", "arm"))
    sim = Simulator(
        arm, {"bodies": {"box": box}, "extra_joints": [grasp | {"translation_in_link1": [1, 0, 0]}]}
    )
    sim.enable_extra_joint("grasp")
    run = sim.rollout(np.zeros((4000, 7)))

    assert np.linalg.norm(run.velocities[0, :, 1:4], axis=1).max() < 0.6
    assert np.linalg.norm(run.velocities[0, :, 4:], axis=1).max() < 2.2
    assert sim.link_pose("box/box")[0] == pytest.approx([1, 0, 0, 0, 0, 0, 1], abs=1e-3)
    assert sim.efforts[0, 0] == pytest.approx(-9.81 * (2.0 * 0.5 + 0.5 * 1.0), rel=1e-5)

    sim.enable_extra_joint("grasp", False)
    sim.step(1000)
    assert sim.velocities[0, 3] == pytest.approx(-9.81)
    assert sim.efforts[0, 0] == pytest.approx(-9.81 * 2.0 * 0.5, rel=1e-5)
