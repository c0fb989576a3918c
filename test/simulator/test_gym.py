"""The Gymnasium environments, under Gymnasium's own checks and beside its own vector environment."""

import gymnasium
import numpy as np
import pytest
from compiler.variants import ARM, VARIANTS
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics
from physics.robots import ARM_INERTIA, PENDULUM

from pose_sim import PoseSimError
from pose_sim.gym import Env, VectorEnv

TASK = {
    "reward": lambda sim: -np.abs(sim.positions[:, 0] - 0.1),
    "done": lambda sim: sim.positions[:, 0] > 0.6,
    "max_steps": 7,
}


def scatter(sim, worlds, random):
    sim.set_state(random.uniform(-0.1, 0.1, (len(worlds), sim.num_dofs)), worlds=worlds)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("variant", ["plain", "explicit"])
def test_gymnasiums_checks_pass_with_no_warning(variant):
    spec = gymnasium.envs.registration.EnvSpec(
        "Arm-v0", lambda: Env(ARM, VARIANTS[variant], start=scatter, **TASK)
    )

    check_env(gymnasium.make(spec).unwrapped)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_it_resets_by_itself_as_gymnasiums_own_vector_of_single_ones_does(mode):
    ours = VectorEnv(ARM, None, 5, **TASK, autoreset_mode=mode)
    theirs = SyncVectorEnv([lambda: Env(ARM, **TASK)] * 5, autoreset_mode=mode)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    ours, theirs = (DictInfoToList(env) for env in (ours, theirs))
    assert np.array_equal(ours.reset(seed=0)[0], theirs.reset(seed=0)[0])
    ours.action_space.seed(0)
    ends = np.zeros(2)

    for _ in range(40):
        actions = ours.action_space.sample()
        (*found, info), (*expected, their_info) = ours.step(actions), theirs.step(actions)
        assert found[0] in ours.observation_space
        for own, other in zip(found, expected, strict=True):
            assert (own.dtype, own) == (other.dtype, pytest.approx(other, abs=1e-5))
        for own, other in zip(info, their_info, strict=True):
            assert own.keys() == other.keys()
            assert own.get("final_obs") == pytest.approx(other.get("final_obs"), abs=1e-5)
        ends += np.sum(found[2:], axis=1)
    assert ends.min() > 2


def test_a_seed_repeats_a_run_and_a_mask_resets_only_its_worlds():
    env = RecordEpisodeStatistics(VectorEnv(ARM, VARIANTS["explicit"], 3, start=scatter, max_steps=2))
    runs = [np.array([env.reset(seed=seed)[0], env.step(np.ones((3, 2)))[0]]) for seed in (4, 5, 4)]
    some, _ = env.reset(options={"reset_mask": np.array([False, True, False])})

    assert np.array_equal(runs[0], runs[2])
    assert (runs[0] != runs[1]).any(axis=2).all()
    assert (some != runs[2][1]).any(axis=1).tolist() == [False, True, False]
    assert env.step(np.ones((3, 2)))[3].tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("control", "pivot", "reading", "expected"),
    [
        ("position", {"lower_limit": -1, "upper_limit": 2}, "joint_targets", [-1, 1.25, 2]),
        ("position", {}, "joint_targets", [-np.pi, np.pi / 2, np.pi]),
        ("velocity", {"velocity_limit": 5, "upper_limit": 0.08}, "joint_targets", [-0.1, 0.05, 0.08]),
        (
            "effort",
            {"stiffness": 0, "damping": 0, "effort_limit": ARM_INERTIA},
            "velocities",
            [-0.02, 0.01, 0.02],
        ),
    ],
)
def test_an_action_spans_the_joints_limits(control, pivot, reading, expected):
    env = VectorEnv(PENDULUM, {"gravity": [0, 0, 0], "joints": {"pivot": pivot}}, 3, control=control)
    env.reset()
    env.step([[-1], [0.5], [7]])

    assert getattr(env.sim, reading)[:, 0] == pytest.approx(expected)


def test_a_world_that_halts_is_truncated_and_starts_again():
    env = VectorEnv(ARM, None, 3, observe=lambda sim: sim.positions)
    env.reset()
    env.sim.set_feedforward(np.outer([0, 1e200, 0], [1, 0, 0]))

    assert env.step(np.zeros((3, 2)))[3].tolist() == [False, True, False]
    env.step(np.zeros((3, 2)))
    assert env.sim.diagnostics().halted_worlds == ()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"control": "torque"}, "control is 'torque'.*position, velocity, effort"),
        ({"control": "velocity"}, "'shoulder' needs a finite velocity_limit"),
        (
            {"control": "effort", "config": {"joints": {"*": {"effort_limit": 9}}}},
            "'shoulder' has automatic gains",
        ),
        ({"joints": ["elbw"]}, "Did you mean 'elbow'"),
        ({"joints": ["follower"]}, "follows no other"),
        (
            {"joints": ["elbow"], "config": {"joints": {"elbow": {"stiffness": 0}}}},
            "'elbow' has no stiffness",
        ),
        ({"reward": 1.0}, "reward must be a function"),
        ({"reward": lambda sim: sim.positions}, r"reward gave the shape \(3, 3\)"),
        ({"reward": lambda sim: np.full(3, np.nan)}, "reward gave.* is nan"),
        ({"observe": lambda sim: np.zeros(3)}, r"observe gave the shape \(3,\)"),
        ({"max_steps": 0}, "max_steps"),
        ({"autoreset_mode": "always"}, "autoreset_mode"),
        ({"joints": ["elbow"]}, r"actions has shape \(3, 2\)"),
    ],
)
def test_bad_input_is_refused_by_name(keys, message):
    with pytest.raises(PoseSimError, match=message):
        VectorEnv(ARM, worlds=3, **keys).step(np.zeros((3, 2)))
