"""The compiled queries give one answer, however they are asked. test_rigid_body.py has Pinocchio's."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from physics.robots import ARM_INERTIA, ARM_WEIGHT, pendulum
from physics.trees import Reference, random_parts, urdf

from pose_sim import Simulator

QUERIES = {
    "link_poses": lambda sim, q: sim.link_poses(None, q),
    "link_jacobian": lambda sim, q: sim.link_jacobian("panda_leftfinger", q),
    "mass_matrix": lambda sim, q: sim.mass_matrix(q),
    "inverse_dynamics": lambda sim, q: sim.inverse_dynamics(q, 2 * np.asarray(q), q),
}


@pytest.mark.parametrize("query", QUERIES)
def test_one_row_many_rows_lists_views_and_threads_all_agree(panda, query):
    sim, ask = Simulator(panda), QUERIES[query]
    poses = np.random.default_rng(0).uniform(-1, 1, (9, 200)).T
    together = ask(sim, poses)
    with ThreadPoolExecutor(4) as pool:
        singly = np.concatenate(list(pool.map(lambda pose: ask(sim, pose), poses)))

    assert (singly == together).all()
    assert (ask(sim, poses[3].tolist()) == together[3]).all()


def test_they_follow_each_worlds_own_settings_as_those_change():
    sim = pendulum(worlds=2)
    assert sim.mass_matrix()[:, 0, 0] == pytest.approx([ARM_INERTIA] * 2)

    sim.update({"joints": {"pivot": {"armature": np.array([1.0, 2.0])}}, "gravity": [0, 0, -4.905]})
    assert sim.mass_matrix()[:, 0, 0] == pytest.approx(ARM_INERTIA + np.array([1, 2]))
    assert sim.inverse_dynamics([0.0], 0.0, [1.0])[:, 0] == pytest.approx(
        ARM_INERTIA + np.array([1, 2]) - ARM_WEIGHT / 2
    )


def test_the_mass_matrix_of_a_long_chain_is_pinocchios():
    parts = random_parts(0, ("revolute",) * 26, chain=True)
    pose = np.random.default_rng(0).uniform(-1, 1, 26)

    assert Simulator(urdf(parts)).mass_matrix(pose)[0] == pytest.approx(
        Reference(parts).mass_matrix(pose), abs=1e-9
    )
