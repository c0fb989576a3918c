"""Every force has a name: Pinocchio's inverse dynamics balances them, and agrees with the sensors."""

from dataclasses import replace

import numpy as np
import pinocchio as pin
import pytest
from physics.cases import PASSIVE
from physics.robots import ARM_INERTIA, ARM_WEIGHT, joint, link, pendulum, robot
from physics.trees import GRAVITY, Reference, random_parts, urdf
from scipy.spatial.transform import Rotation

from pose_sim import Simulator

TYPES = ("revolute",) * 5 + ("prismatic", "continuous", "spherical", "fixed", "fixed")
MULTIPLIER = -0.7


class Case:
    """A random tree with tight limits, friction, a mimic follower, a loop and pushes."""

    def __init__(self, seed, types=TYPES, gains=None):
        self.rng, self.parts = np.random.default_rng(seed), random_parts(seed, types)
        leader, follower, *_ = (part for part in self.parts if part.type == "revolute")
        follower.limit += f'<mimic joint="joint{leader.index}" multiplier="{MULTIPLIER}"/>'
        # With a hinge in place of each fixed joint, Pinocchio tells the wrench there too.
        self.reference = Reference(
            [replace(p, type="revolute") if p.type == "fixed" else p for p in self.parts]
        )
        sizes = [len(Reference([replace(p, index=1, parent=0)]).order) for p in self.parts]
        self.movable = np.concatenate([[size > 0] * max(size, 1) for size in sizes])
        self.ends = len(self.parts), 1
        first, second = (self.reference.link_pose(end, np.zeros(len(self.movable))) for end in self.ends)
        loop = {
            "name": "loop",
            "joint_type": "ball",
            "translation_in_link2": second.actInv(first.translation),
        }
        loop |= {"link1_name": f"link{self.ends[0]}", "link2_name": f"link{self.ends[1]}"}
        everywhere = {"friction": 0.3, "passive_damping": 0.2, "armature": 0.02}
        tight = {"lower_limit": -0.08, "upper_limit": 0.08, "velocity_limit": 0.8, "effort_limit": 15}
        joints = {"*": everywhere | (gains or {"stiffness": 60, "damping": 1})}
        joints |= {f"joint{p.index}": tight for p in self.parts if p.type == "revolute" and p is not follower}
        belt = {"joints": [f"joint{leader.index}", f"joint{follower.index}"], "matrix": [[1, 0.3]]}
        belt |= {"friction": 0.2, "passive_damping": 0.1}
        self.sim = Simulator(
            urdf(self.parts), {"joints": joints, "extra_joints": [loop], "transmissions": {"belt": belt}}
        )
        self.coupling = np.eye(self.sim.num_dofs)
        leading, following = (self.sim.dofs(f"joint{part.index}").start for part in (leader, follower))
        self.coupling[leading, following], self.coupling[following, following] = MULTIPLIER, 0

    def push(self):
        self.pushes = [(part.index, self.rng.normal(0, 3, 6)) for part in self.parts]
        for index, wrench in self.pushes:
            self.sim.set_wrench(f"link{index}", wrench)

    def widened(self, values):
        everywhere = np.zeros(len(self.movable))
        everywhere[self.movable] = values
        return everywhere

    def step_and_check(self):
        sim, reference = self.sim, self.reference
        q, v = self.widened(sim.positions[0]), self.widened(sim.velocities[0])
        sim.step()
        first, second = (reference.link_pose(end, q) for end in self.ends)
        held = second.act(pin.Force(sim.joint_wrench("loop")[0]))
        on_ends = [pin.SE3(np.eye(3), end.translation).actInv(held).vector for end in (first, second)]
        pushes = [*self.pushes, (self.ends[0], on_ends[0]), (self.ends[1], -on_ends[1])]
        needed = reference.inverse_dynamics(q, v, self.widened(sim.accelerations[0]), pushes)[self.movable]

        rotors = sim.accelerations[0] * sim.model.per_dof("armature")
        named = (sim.efforts + sim.limit_efforts + sim.friction_efforts)[0]
        assert named == pytest.approx(self.coupling @ (needed + rotors), abs=1e-8)
        for part in self.parts:
            own = reference.frames[part.index][0]
            felt = pin.getClassicalAcceleration(reference.model, reference.data, own).linear
            felt -= reference.data.oMi[own].rotation.T @ GRAVITY
            assert sim.joint_wrench(f"joint{part.index}")[0] == pytest.approx(
                -reference.data.f[own].vector, abs=1e-8
            )
            assert sim.imu(f"link{part.index}").linear_acceleration[0] == pytest.approx(felt, abs=1e-8)

    def check_attitudes(self):
        sim, reference = self.sim, self.reference
        v = self.widened(sim.velocities[0])
        reference.inverse_dynamics(self.widened(sim.positions[0]), v, 0 * v, [])
        for part in self.parts:
            own, imu = reference.frames[part.index][0], sim.imu(f"link{part.index}")
            rotation = Rotation.from_quat(imu.orientation[0]).as_matrix()
            assert rotation == pytest.approx(reference.data.oMi[own].rotation, abs=1e-12)
            assert imu.angular_velocity[0] == pytest.approx(reference.data.v[own].angular, abs=1e-12)


@pytest.mark.parametrize("seed", range(2))
def test_the_forces_of_a_driven_tree_balance_and_its_sensors_read_them(seed):
    case, limited, stuck = Case(seed), 0, 0
    for _ in range(30):
        case.push()
        case.sim.reset_joint_targets(case.rng.uniform(-0.5, 0.5, case.sim.num_dofs))
        case.sim.step(int(case.rng.integers(100)))
        case.step_and_check()
        case.check_attitudes()
        limited += case.sim.limit_efforts.any()
        stuck += (case.sim.friction_efforts[case.sim.velocities == 0] != 0).any()

    assert limited > 10
    assert stuck > 0


def test_so_do_those_of_a_passive_tree_with_a_floating_joint():
    case = Case(2, ("revolute",) * 4 + ("floating", "planar", "fixed"), PASSIVE)
    for _ in range(10):
        case.push()
        case.sim.step(50)
        case.sim.set_state(case.sim.positions, case.sim.velocities)  # Under way, the bias is at a midpoint.
        case.step_and_check()
        case.check_attitudes()


def test_an_end_stop_carries_the_weight_that_rests_on_it():
    sim = pendulum(upper_limit=0.0, **PASSIVE)
    sim.step(10)

    assert (sim.efforts[0, 0], sim.limit_efforts[0, 0]) == pytest.approx((0, -ARM_WEIGHT))
    assert sim.diagnostics().braked_joints == ()


def test_a_push_stands_in_its_own_worlds_until_a_reset_and_is_no_effort():
    sim = pendulum({"gravity": [0, 0, 0]}, worlds=3, **PASSIVE)
    sim.set_wrench("arm", [[0, 0, 0, 0, 1, 0], [5, 0, 0, 0, -2, 0]], worlds=[2, 0])
    sim.step(100)

    assert sim.velocities[:, 0] == pytest.approx(np.array([-2, 0, 1]) * 0.1 / ARM_INERTIA)
    assert not sim.efforts.any()
    sim.reset(worlds=[0])
    sim.step()
    assert sim.accelerations[:, 0] == pytest.approx([0, 0, 1 / ARM_INERTIA])


def test_a_wrist_sensor_and_an_imu_read_what_a_textbook_says():
    """The sensor's z is level at zero, and points down a quarter of a turn on."""
    parts = link("wrist", 1.0), joint("tilt", "base", "wrist")
    parts += link("tool", 1.0, "0 0 0.1"), joint("sensor", "wrist", "tool", "fixed")
    sim = Simulator(robot(*parts), {"controller": {"gravity_compensation": True}}, worlds=3)
    sim.set_state([[np.pi], [np.pi / 2], [np.pi]])
    sim.set_wrench("tool", [0, 0, 20, 0, 0, 0], worlds=[2])
    sim.step()

    expected = [[0, 0, 9.81, 0, 0, 0], [9.81, 0, 0, 0, 0.981, 0], [0, 0, -10.19, 0, 0, 0]]
    assert sim.joint_wrench("sensor") == pytest.approx(np.array(expected), abs=1e-9)
    assert sim.imu("base").linear_acceleration[0] == pytest.approx([0, 0, 9.81])


def test_an_imu_at_a_point_feels_its_lever():
    sim, point = pendulum(stiffness=1e3, damping=100), np.array([0.3, 0.1, -0.2])
    sim.reset_joint_targets([0.5])
    sim.step()
    lever = sim.imu("arm", point).linear_acceleration - sim.imu("arm").linear_acceleration
    spin_rate = sim.imu("arm").angular_velocity / sim.time_step  # It was at rest.

    assert np.abs(lever).max() > 1
    assert lever == pytest.approx(np.cross(spin_rate, point), abs=1e-9)


def test_a_payload_that_is_not_known_weighs_but_is_not_compensated():
    payload = {"mass": 1.0, "center": [1, 0, 0]}
    config = {"controller": {"gravity_compensation": True}}
    known, unknown = (
        pendulum(
            config | {"links": {"arm": {"payload": payload | {"known": flag}}}}, stiffness=1e3, damping=100
        )
        for flag in (True, False)
    )
    for sim in (known, unknown):
        sim.step(3000)
    sag = unknown.positions[0, 0]

    assert known.positions[0, 0] == pytest.approx(0, abs=1e-12)
    assert 1e3 * sag == pytest.approx(9.81 * np.cos(sag))
    assert unknown.mass_matrix()[0, 0, 0] == pytest.approx(ARM_INERTIA)
    assert unknown.inverse_dynamics([0.0])[0, 0] == pytest.approx(-ARM_WEIGHT)
    assert known.inverse_dynamics([0.0])[0, 0] == pytest.approx(-ARM_WEIGHT - 9.81)
    assert np.linalg.norm(unknown.joint_wrench("pivot")[0, :3]) == pytest.approx(3 * 9.81)
