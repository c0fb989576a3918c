"""Bad input raises an error that names its cause, and changes nothing."""

import pickle

import numpy as np
import pytest
from compiler.variants import ARM
from physics.robots import pendulum

from pose_sim import PoseControllerParams, PoseSimError, Simulator, TrackingParams

POSE = [0, 0, 0, 0, 0, 0, 1]
ROWS = np.zeros((5, 3))


def set_params(sim, **parts):
    sim.controller_params = PoseControllerParams(**parts)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda sim: sim.set_joint_targets([1, 2]), r"shape \(2,\), and must have \(3,\) or \(2, 3\)"),
        (lambda sim: sim.set_joint_targets(np.zeros((3, 3))), "shape"),
        (lambda sim: sim.reset_joint_targets([0, np.nan, 0]), r"targets\[1\] is nan"),
        (lambda sim: sim.set_joint_targets("up"), "real numbers"),
        (lambda sim: sim.set_joint_targets(None), "real numbers"),
        (lambda sim: sim.set_joint_targets([[1, 2, 3], [1]]), "array of numbers"),
        (lambda sim: sim.set_state([1, 1, 1], [0, 0, np.inf]), r"velocities\[2\] is inf"),
        (lambda sim: sim.set_feedforward([1j, 0, 0]), "real numbers"),
        (lambda sim: sim.set_link_targets({"upper": POSE, "lowr": POSE}), "Did you mean 'lower'"),
        (
            lambda sim: sim.reset_link_targets({"upper": POSE, "lower": [0] * 7}),
            "'lower' has a zero quaternion",
        ),
        (lambda sim: sim.set_link_targets([POSE]), "mapping"),
        (lambda sim: sim.link_pose(None), "no link None"),
        (lambda sim: sim.link_jacobian("lowr"), "Did you mean 'lower'"),
        (lambda sim: sim.mass_matrix(np.array([0, np.nan, 0])), r"positions\[1\] is nan"),
        (lambda sim: sim.inverse_dynamics(np.zeros(3), np.full(3, np.inf)), r"velocities\[0\] is inf"),
        (lambda sim: sim.imu("lowr"), "Did you mean 'lower'"),
        (lambda sim: sim.joint_wrench("elbw"), "Did you mean 'elbow'"),
        (lambda sim: sim.set_wrench("lowr", np.ones(6)), "Did you mean 'lower'"),
        (lambda sim: sim.set_wrench("lower", [1, 1, np.nan, 0, 0, 0]), "wrench on 'lower'.* is nan"),
        (lambda sim: sim.set_wrench("lower", [1, 1, 1]), "wrench on 'lower' has shape"),
        (lambda sim: sim.set_wrench("lower", np.ones(6), worlds=[2]), "worlds"),
        (lambda sim: sim.reset(worlds=[True]), "worlds"),
        (lambda sim: sim.dofs("elbw"), "Did you mean 'elbow'"),
        (lambda sim: sim.step(-1), "count"),
        (lambda sim: sim.step(1.5), "count"),
        (lambda sim: sim.rollout([1, 2, 3]), r"\(steps, 3\)"),
        (lambda sim: sim.rollout(ROWS, velocities=ROWS[:4]), r"velocities has shape \(4, 3\)"),
        (lambda sim: sim.rollout(ROWS, link_targets={"lower": np.zeros((5, 7))}), "zero quaternion"),
        (lambda sim: sim.rollout(ROWS, record=["position"]), "Did you mean 'positions'"),
        (lambda sim: sim.update({"gravity": [0, 0, 0], "joints": {"elbow": {"stiffness": -1}}}), "stiffness"),
        (lambda sim: sim.update({"joints": {"elbow": {"damping": np.ones(3)}}}), "damping"),
        (lambda sim: sim.enable_extra_joint("grasp"), "no extra joint 'grasp'"),
        (lambda sim: set_params(sim, joint=[TrackingParams()] * 2), "0, 1 or 4"),
        (lambda sim: set_params(sim, link_position=[TrackingParams(-5)]), "stiffness"),
        (lambda sim: set_params(sim, joint=[(1, 2)]), "TrackingParams"),
        (lambda sim: sim.restore(pendulum(worlds=2).snapshot()), "another robot"),
        (lambda sim: sim.restore(b"state"), "snapshot"),
    ],
)
def test_a_bad_call_changes_nothing(call, message):
    sim = Simulator(ARM, worlds=2)
    before = pickle.dumps((sim.snapshot().image, sim.model.settings, sim.time))

    with pytest.raises(PoseSimError, match=message):
        call(sim)
    assert pickle.dumps((sim.snapshot().image, sim.model.settings, sim.time)) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"worlds": 0}, "worlds"),
        ({"worlds": 2.5}, "worlds"),
        ({"device": "gpu"}, "cuda"),
        ({"precision": "half"}, "float32"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(PoseSimError, match=message):
        Simulator(ARM, **options)
