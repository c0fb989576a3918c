"""solve_ik, held against Pinocchio's forward kinematics and against arms that can be solved by hand."""

import math

import numpy as np
import pinocchio as pin
import pytest
from physics.robots import joint, link, robot
from physics.trees import Reference, random_parts, urdf
from support.files import EXAMPLE_ROBOTS, PANDA, ROOT, UR5

from pose_sim import CommandError, Simulator


def limit(lower, upper):
    return f'<limit lower="{lower}" upper="{upper}" effort="100" velocity="10"/>'


def two_links(shoulder="", elbow=""):
    """Each a metre long, in the plane z = 0."""
    return robot(
        link("upper", 1.0),
        link("lower", 1.0),
        link("tip"),
        joint(
            "shoulder", "base", "upper", "revolute" if shoulder else "continuous", "0 0 0", "0 0 1", shoulder
        ),
        joint("elbow", "upper", "lower", "revolute" if elbow else "continuous", "1 0 0", "0 0 1", elbow),
        joint("end", "lower", "tip", "fixed", "1 0 0"),
    )


def tip(shoulder, elbow):
    place = np.exp(1j * shoulder) + np.exp(1j * (shoulder + elbow))
    return [place.real, place.imag, 0.0]


class Arm:
    def __init__(self, path, name):
        self.sim, self.name, self.model = Simulator(path), name, pin.buildModelFromUrdf(str(path))
        self.lower, self.upper = self.model.lowerPositionLimit, self.model.upperPositionLimit
        self._data, self._frame = self.model.createData(), self.model.getFrameId(name)

    def draw(self, count):
        return np.random.default_rng(0).uniform(self.lower, self.upper, (count, self.model.nq))

    def pose(self, positions):
        pin.framesForwardKinematics(self.model, self._data, positions)
        return pin.SE3ToXYZQUAT(self._data.oMf[self._frame])

    def poses(self, rows):
        return np.array([self.pose(positions) for positions in rows])


def misses(poses, targets):
    """Distances, and angles to first order."""
    turns = np.minimum(*(np.linalg.norm(poses[:, 3:] + sign * targets[:, 3:], axis=1) for sign in (1, -1)))
    return np.linalg.norm(poses[:, :3] - targets[:, :3], axis=1), 2 * turns


@pytest.fixture(scope="module")
def franka():
    return Arm(PANDA, "panda_hand")


@pytest.mark.parametrize(("path", "name"), [(PANDA, "panda_hand"), (UR5, "tool0")])
def test_it_finds_the_poses_of_real_arms_within_their_limits(path, name):
    arm = Arm(path, name)
    targets = arm.poses(arm.draw(2000))
    found = arm.sim.solve_ik({name: targets})
    distances, angles = misses(arm.poses(found.positions), targets)

    assert found.reached.mean() >= 0.999
    assert (found.reached == ((distances <= 1e-4) & (angles <= 1e-3))).all()
    assert np.percentile(distances, 99) < 1e-9
    assert found.position_errors[:, 0] == pytest.approx(distances, abs=1e-10)  # Right angles are made exact.
    assert ((arm.lower <= found.positions) & (found.positions <= arm.upper)).all()


def test_it_stays_by_a_seed_that_is_near_and_leaves_other_joints_there(franka):
    solutions = franka.draw(300)
    seeds = solutions + np.random.default_rng(1).normal(0, 0.03, solutions.shape)
    seeds[:, 7:] = 0.013
    found = franka.sim.solve_ik({"panda_hand": franka.poses(solutions)}, seeds)
    ours, known = (np.linalg.norm((each - seeds)[:, :7], axis=1) for each in (found.positions, solutions))

    assert found.reached.all()
    assert (ours < known + 0.02).mean() > 0.98  # Beside a singular pose, a descent may end on its far side.
    assert (found.positions[:, 7:] == 0.013).all()


def test_a_far_solution_is_drawn_towards_the_seed_along_the_arms_self_motion(franka):
    solutions, seed = franka.draw(300), franka.sim.positions
    found = franka.sim.solve_ik({"panda_hand": franka.poses(solutions)})
    ours, known = (np.linalg.norm((each - seed)[:, :7], axis=1) for each in (found.positions, solutions))

    assert (ours < known + 0.02).mean() > 0.9  # Eight restarts may miss the nearest branch.


def test_an_answer_does_not_depend_on_the_other_poses_or_on_earlier_calls(franka):
    targets = franka.poses(franka.draw(600))
    targets[::50, :3] *= 4
    together = franka.sim.solve_ik({"panda_hand": targets})
    worlds = Simulator(PANDA, worlds=3).solve_ik({"panda_hand": targets[[599, 50, 7]]})

    assert (worlds.positions == together.positions[[599, 50, 7]]).all()
    for row in range(0, 600, 25):
        assert (franka.sim.solve_ik({"panda_hand": targets[row]}).positions == together.positions[row]).all()


def test_of_elbow_up_and_elbow_down_it_takes_the_nearer_and_the_nearest_turn():
    sim, turns = Simulator(two_links()), np.array([3, -2]) * math.tau
    seeds = [[0.2, 0.5], [1.0, -0.5], turns + 2.5]
    found = sim.solve_ik({"tip": tip(0.3, 1.0)}, seeds)

    assert found.positions == pytest.approx(
        np.array([[0.3, 1.0], [1.3, -1.0], np.add([0.3, 1.0], turns)]), abs=1e-8
    )


def test_it_goes_the_long_way_round_where_a_limit_bars_the_short_one():
    sim = Simulator(two_links(limit(-6, 3), limit(0.1, 3)))

    assert sim.solve_ik({"tip": tip(3.3, 1.0)}, [2.9, 1.0]).positions[0] == pytest.approx(
        [3.3 - math.tau, 1.0]
    )


def test_it_leaves_a_stretched_pose_in_which_no_joint_leads_downhill():
    found = Simulator(two_links()).solve_ik({"tip": [1.0, 0, 0]})

    assert found.reached[0]
    assert abs(found.positions[0]) == pytest.approx([math.pi / 3, 2 * math.pi / 3])


def test_each_world_has_its_own_limits_as_they_change():
    sim = Simulator(two_links(elbow=limit(-3, 3)), worlds=2)
    assert sim.solve_ik({"tip": tip(0, 1.0)}, [0, 0.5]).positions[:, 1] == pytest.approx([1.0, 1.0])

    sim.update({"joints": {"elbow": {"upper_limit": np.array([3.0, 0.6])}}})
    assert sim.solve_ik({"tip": tip(0, 1.0)}, [0, 0.5]).positions[:, 1] == pytest.approx([1.0, -1.0])


@pytest.mark.parametrize("distance", [2.001, 3.0, 1000.0])
def test_out_of_reach_it_points_at_the_target_and_says_so(distance):
    found = Simulator(two_links()).solve_ik({"tip": np.multiply(tip(2.0, 0), distance / 2)}, [0.0, 1.0])

    assert not found.reached[0]
    assert found.position_errors[0, 0] == pytest.approx(distance - 2, abs=1e-4)
    assert found.positions[0] == pytest.approx([2.0, 0.0], abs=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_several_links_of_a_tree_with_every_kind_of_joint(seed):
    kinds = ("revolute", "continuous", "prismatic", "planar", "spherical", "floating", "fixed", "revolute")
    parts = random_parts(seed, kinds, chain=seed < 2)
    sim, reference, rng = Simulator(urdf(parts)), Reference(parts), np.random.default_rng(seed)
    start, solution = rng.uniform(-1, 1, (2, sim.num_dofs))
    floats = sim.dofs(next(f"joint{part.index}" for part in parts if part.type == "floating"))
    start[floats] = solution[floats] = [0.1, 0.2, 0.3, 0, math.pi / 2, 0] if seed % 2 else start[floats]
    poses = {index: pin.SE3ToXYZQUAT(reference.link_pose(index, solution)) for index in (5, 7, 8)}
    found = sim.solve_ik({"link5": poses[5][:3], "link7": poses[7], "link8": poses[8]}, start)

    assert found.reached[0]
    assert (found.positions[0, floats] == start[floats]).all()
    assert reference.link_pose(5, found.positions[0]).translation == pytest.approx(poses[5][:3], abs=1e-6)
    for index in (7, 8):
        assert reference.link_pose(index, found.positions[0]).isApprox(
            reference.link_pose(index, solution), 1e-6
        )


def test_a_follower_moves_with_its_leader():
    sim = Simulator(
        two_links(elbow=limit(-3, 3) + '<mimic joint="shoulder" multiplier="-0.5" offset="0.2"/>')
    )
    found = sim.solve_ik({"tip": tip(4.0, -1.8)})

    assert found.positions[0] == pytest.approx([4.0, -1.8])  # A turn less would leave the elbow elsewhere.


def test_a_follower_takes_along_a_leader_on_another_branch(franka):
    opened = np.append(franka.sim.positions[0, :7], [0.03, 0.03])
    targets = {name: Arm(PANDA, name).pose(opened) for name in ("panda_hand", "panda_rightfinger")}

    assert franka.sim.solve_ik(targets).positions[0, 7:] == pytest.approx([0.03, 0.03])


def test_the_rounding_in_a_five_joint_arms_file_is_not_taken_for_its_limit():
    """The SO-101 has a second posture that misses many a pose by little more than the tolerance."""
    arm = Arm(next(EXAMPLE_ROBOTS.glob("so*/urdf/so101*.urdf")), "gripper_frame_link")

    assert arm.sim.solve_ik({arm.name: arm.poses(arm.draw(2000))}).reached.mean() >= 0.999


def test_an_arm_may_hold_a_floating_body_by_an_extra_joint():
    sim = Simulator("arm", ROOT / "config/hanging_box.yaml")

    assert sim.solve_ik({"tool": [0.3, 0.2, 0.5]}).reached[0]


def test_a_link_that_no_joint_moves_is_where_it_is():
    sim = Simulator(two_links())
    found = sim.solve_ik({"base": [[0, 0, 0], [0, 0, 1]]}, [0.1, 0.2])

    assert found.reached.tolist() == [True, False]
    assert (found.positions == [0.1, 0.2]).all()
    assert sim.solve_ik({"tip": np.zeros((0, 7))}).positions.shape == (0, 2)


def test_a_loop_that_it_would_open_is_refused_by_name():
    sim = Simulator("four_bar", ROOT / "config/four_bar.yaml")
    (name,), moving = sim.model.settings.extra_joints, sim.link_names[1]
    with pytest.raises(CommandError, match=f"cannot keep the extra joint '{name}' closed"):
        sim.solve_ik({moving: [0, 0, 0]})

    sim.enable_extra_joint(name, enabled=False)
    assert sim.solve_ik({moving: [0, 0, 0]}).positions.shape == (1, sim.num_dofs)


@pytest.mark.parametrize(
    ("targets", "seed", "message"),
    [
        ({"tpi": [0, 0, 0]}, None, "no link 'tpi'"),
        ({}, None, "not an empty one"),
        ([0, 0, 0], None, "not a list"),
        ({"tip": [0] * 6}, None, r"shape \(6,\). A pose is 7 numbers, and a position alone is 3"),
        ({"tip": 1.0}, None, "A pose is 7 numbers"),
        ({"tip": [0] * 7}, None, "zero quaternion"),
        ({"tip": [0, math.nan, 0]}, None, "must be finite"),
        ({"tip": [0, 1e200, 0]}, None, "beyond the limit"),
        ({"tip": np.zeros((2, 3)), "lower": np.zeros((4, 3))}, None, r"'lower' has shape \(4, 3\)"),
        ({"tip": np.zeros((2, 3))}, np.zeros((4, 2)), r"'tip' has shape \(2, 3\)"),
        ({"tip": [0, 0, 0]}, [0, 0, 0], r"seed has shape \(3,\)"),
        ({"tip": [0, 0, 0]}, [0, math.inf], "must be finite"),
        ({"tip": [0, 0, 0]}, [0, 1e200], "seed is beyond the limit"),
    ],
)
def test_bad_input_is_named(targets, seed, message):
    with pytest.raises(CommandError, match=message):
        Simulator(two_links()).solve_ik(targets, seed)
