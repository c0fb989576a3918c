"""`retarget`, checked by stepping both controllers, and `excite`."""

import re

import numpy as np
import pinocchio
import pytest
from calibration.hardware import ARM, JOINTS, TYPICAL, Hardware, read_csv

import pose_sim
from pose_sim.analysis.stability import gain_margin

IMPLICIT = {"joints": Hardware(TYPICAL).config()["joints"]}


def step_response(config, step):
    sim = pose_sim.Simulator(ARM, config)
    sim.reset_joint_targets(step)
    return sim.rollout(np.tile(step, (3000, 1))).positions[0]


@pytest.mark.parametrize(("rate", "delay"), [(1000, 0), (500, 0.002), (250, 0)])
def test_retargeted_gains_follow_the_implicit_response(cli, rate, delay):
    config, printed = cli.configuration("retarget", "--rate", rate, "--delay", delay, config=IMPLICIT)
    assert (config["controller"]["mode"], config["controller"]["rate"]) == ("explicit", rate)
    assert config["joints"]["elbow"]["encoder"]["delay"] == delay
    assert float(re.search(r"factor of (\S+)\.", printed)[1]) >= 1.3
    for step in ([0.1, 0.1, 0.1], [0, -0.1, 0]):
        assert np.abs(step_response(config, step) - step_response(IMPLICIT, step)).max() < 0.05 * 0.1


def test_a_loop_too_slow_for_the_gains_is_explained(cli):
    output = cli.path(".yaml")
    printed = cli.run(
        "retarget", "--rate", 50, "--delay", 0.04, "--output", output, config=IMPLICIT, status=2
    )
    assert "would need higher gains than are stable" in printed.err
    assert not output.exists()


def test_link_slices_are_said_to_have_no_mapping(cli):
    sliced = {**IMPLICIT, "links": {"forearm": {"position": {"stiffness": 500, "damping": 20}}}}
    config, printed = cli.configuration("retarget", "--rate", 1000, config=sliced)
    assert "Link slices have no mapping" in printed
    assert config["links"]["forearm"]["position"] == {"stiffness": 0, "damping": 0}


@pytest.mark.parametrize(("samples", "bound"), [(0, 2.0), (1, 1.0), (2, 0.618)])
def test_the_margin_of_a_damper_is_that_of_theory(samples, bound):
    """v' = v - g v[-n] is stable up to g = 2 sin(π / (4 n + 2)), where g = damping period / inertia."""
    waist = {"stiffness": 0, "damping": 1e5, "armature": 1e4, "encoder": {"delay": samples / 100}}
    sim = pose_sim.Simulator(
        ARM, {"controller": {"mode": "explicit", "rate": 100}, "joints": {"waist": waist}}
    )
    assert gain_margin(sim.model, ["waist"]) == pytest.approx(bound / 0.1, rel=0.02)


def test_an_excitation_rests_at_its_ends_and_keeps_within_the_limits(cli):
    limits = {
        "waist": {"upper_limit": 0.0},
        "shoulder": {"effort_limit": 13},
        "elbow": {"velocity_limit": 0.4},
    }
    output = cli.path(".csv")
    cli.run("excite", "--output", output, "--duration", 12, config={"joints": limits})
    columns = read_csv(output)
    q = np.column_stack([columns[f"{joint}/command"] for joint in JOINTS])
    v = np.gradient(q, columns["time"], axis=0)
    assert np.abs([q[0], q[-1], v[0], v[-1]]).max() < 1e-4
    assert q[:, 0].max() <= 0
    assert np.abs(v[:, 2]).max() <= 0.2
    assert np.ptp(q, axis=0).min() > 0.02
    model = pinocchio.buildModelFromUrdf(str(ARM))
    data, states = model.createData(), zip(q, v, np.gradient(v, columns["time"], axis=0), strict=True)
    assert max(abs(pinocchio.rnea(model, data, *state)[1]) for state in states) < 13
