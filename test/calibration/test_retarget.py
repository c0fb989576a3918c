"""`retarget`, checked by stepping both controllers."""

import re

import numpy as np
import pytest
from calibration.hardware import ARM, JOINTS, TYPICAL, Hardware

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


@pytest.mark.parametrize(("rate", "delay"), [(500, 0.002), (50, 0.04)])
def test_the_nearest_gains_to_automatic_ones_are_stable_and_as_far_off_as_is_said(cli, rate, delay):
    config, printed = cli.configuration("retarget", "--rate", rate, "--delay", delay, "--nearest")
    assert "These are the nearest" in printed
    assert gain_margin(pose_sim.Simulator(ARM, config).model, JOINTS) >= 1.3

    ours, wanted = (step_response(each, [0.1, 0.1, 0.1]) for each in (config, None))
    said = max(float(line.split()[-1]) for line in printed.splitlines() if line.split()[0] in JOINTS)
    assert 0.05 < np.abs(ours - wanted)[:1000].max() / 0.1 <= 1.02 * said / 100
    assert np.ptp(ours[-500:], axis=0).max() < np.ptp(ours[:1000], axis=0).max() / 2
