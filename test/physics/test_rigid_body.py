"""The tree's kinematics and dynamics, against Pinocchio's on random robots with every type of joint."""

import numpy as np
import pytest
from physics.cases import PASSIVE
from physics.trees import EVERY_TYPE, Reference, random_parts, urdf
from scipy.spatial.transform import Rotation

from pose_sim import Simulator
from pose_sim.dynamics.fields import VELOCITIES
from pose_sim.dynamics.interpreter import Interpreter


def random_case(seed, parts=None):
    parts = parts or random_parts(seed, EVERY_TYPE * (1 + seed % 2))
    sim = Simulator(urdf(parts), {"joints": {"*": PASSIVE}})
    q, v = np.random.default_rng(seed).uniform(-1.5, 1.5, (2, sim.num_dofs))
    return sim, Reference(parts), q, v


@pytest.mark.parametrize("seed", range(12))
def test_mass_matrix_bias_and_link_poses_equal_pinocchios(seed):
    sim, reference, q, v = random_case(seed)

    assert sim.mass_matrix(q)[0] == pytest.approx(reference.mass_matrix(q), abs=1e-9)
    assert sim.inverse_dynamics(q, v)[0] == pytest.approx(reference.bias(q, v), abs=1e-9)
    for index, pose in enumerate(sim.link_poses(positions=q)[0]):
        expected = reference.link_pose(index, q)
        assert pose[:3] == pytest.approx(expected.translation, abs=1e-9)
        assert Rotation.from_quat(pose[3:]).as_matrix() == pytest.approx(expected.rotation, abs=1e-9)


def assert_steps_like_pinocchio(sim, reference, q, v):
    sim.set_state(q, v)
    sim.step()
    momentum = reference.mass_matrix(q) @ (sim.velocities[0] - v)
    assert momentum / sim.time_step == pytest.approx(
        -reference.bias(q, v), abs=1e-9 * np.abs(momentum).max() / 1e-3
    )


@pytest.mark.parametrize("seed", [0, 2])
def test_the_compiled_step_has_pinocchios_acceleration(seed):
    assert_steps_like_pinocchio(*random_case(seed))


@pytest.mark.parametrize("misalignment", [0, 1e-13, 1e-9, 4e-6, 1e-2, 1])
@pytest.mark.parametrize("seed", range(4))
def test_so_has_the_step_on_floats_however_nearly_axes_are_parallel_or_meet(seed, misalignment):
    rng, parts = np.random.default_rng(seed), random_parts(seed, ("revolute",) * 7 + EVERY_TYPE[2:5])
    for part in parts:
        part.rpy = rng.integers(-2, 3, 3) * np.pi / 2 + misalignment * rng.normal(size=3)
        part.xyz = part.xyz * rng.integers(0, 2, 3) + misalignment * 0.1 * rng.normal(size=3)
        part.axis = part.axis if part.type == "planar" else np.eye(3)[rng.integers(3)] * rng.choice([-1, 1])
    sim, reference, q, v = random_case(seed, parts)
    sim.set_state(q, v)
    engine = sim._batch.engine
    floats = Interpreter(engine.routine.run, {field: engine[field][0].tolist() for field in engine.layout})
    floats.step()

    momentum = reference.mass_matrix(q) @ (np.array(floats[VELOCITIES], float) - v)
    assert momentum / sim.time_step == pytest.approx(-reference.bias(q, v), abs=1e-7)


def test_so_has_that_of_a_long_chain():
    assert_steps_like_pinocchio(*random_case(0, random_parts(0, ("revolute",) * 20 + EVERY_TYPE, chain=True)))


def test_link_jacobian_is_the_derivative_of_the_pose():
    sim, reference, q, v = random_case(
        1, random_parts(1, ("revolute", "prismatic", "planar", "fixed"), chain=True)
    )
    after, before = (reference.link_pose(4, q + side * 1e-6 * v) for side in (1, -1))
    turn = Rotation.from_matrix(after.rotation @ before.rotation.T).as_rotvec()

    expected = np.concatenate([after.translation - before.translation, turn]) / 2e-6
    assert sim.link_jacobian("link4", q)[0] @ v == pytest.approx(expected, abs=1e-8)


def test_a_payload_weighs_like_a_link_of_its_own():
    parts = random_parts(3, ("revolute", "spherical", "prismatic"), chain=True)
    payload = random_parts(4, ("fixed",) * 4, chain=True)[3]
    payload.moments, payload.center = np.zeros(3), np.zeros(3)
    sim, _, q, v = random_case(3, parts)
    sim.update({"links": {"link3": {"payload": {"mass": payload.mass, "center": payload.xyz}}}})

    assert sim.inverse_dynamics(q, v)[0] == pytest.approx(Reference([*parts, payload]).bias(q, v), abs=1e-9)
