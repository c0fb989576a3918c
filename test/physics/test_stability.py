"""Whatever the gains and the step, the state stays finite and within every limit.

Each world of a batch is one seeded case.
"""

import numpy as np
import pytest
from physics import cases
from physics.robots import pendulum
from physics.trees import EVERY_TYPE, random_parts, urdf

from pose_sim import Simulator
from pose_sim.analysis.stability import gain_margin

WORLDS = 64
ARM = random_parts(5, ("revolute",) * 5 + ("prismatic", "continuous"), chain=True)


def spread(rng, lowest, highest, zeros=0.15):
    """Log-uniform, and sometimes zero."""
    return 10 ** rng.uniform(np.log10(lowest), np.log10(highest), WORLDS) * (rng.random(WORLDS) > zeros)


def random_gains(rng):
    return {"stiffness": spread(rng, 1e-1, 1e9), "damping": spread(rng, 1e-2, 1e9)}


def random_joint(rng):
    return random_gains(rng) | {
        "effort_limit": spread(rng, 0.1, 1e4, zeros=0),
        "velocity_limit": spread(rng, 0.1, 100, zeros=0),
        "lower_limit": -spread(rng, 0.01, 3),
        "upper_limit": spread(rng, 0.01, 3),
        "friction": spread(rng, 0.01, 30, zeros=0.5),
        "armature": spread(rng, 1e-4, 1, zeros=0.5),
        "motor": {
            "stall_effort": spread(rng, 1, 1e5, zeros=0),
            "no_load_speed": spread(rng, 0.5, 1e3, zeros=0),
        },
    }


def jumps(rng, dofs, steps=200, every=25):
    return np.repeat(rng.uniform(-3, 3, (WORLDS, steps // every, dofs)), every, axis=1)


def setting(sim, key):
    return np.stack([getattr(joint, key) for joint in sim.model.settings.joints.values()], axis=1)[:, None]


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("time_step", [1e-4, 1e-3, 1 / 240, 1 / 60])
def test_no_limit_is_ever_exceeded(time_step, precision):
    rng = np.random.default_rng(round(1 / time_step))
    joints = {f"joint{part.index}": random_joint(rng) for part in ARM}
    sim = Simulator(urdf(ARM), {"time_step": time_step, "joints": joints}, worlds=WORLDS, precision=precision)

    run = sim.rollout(jumps(rng, sim.num_dofs), feedforward=jumps(rng, sim.num_dofs))

    assert sim.diagnostics().halted_worlds == ()
    assert (run.positions >= setting(sim, "lower_limit")).all()
    assert (run.positions <= setting(sim, "upper_limit")).all()
    assert (np.abs(run.velocities) <= setting(sim, "velocity_limit")).all()
    assert (np.abs(run.efforts) <= setting(sim, "effort_limit")).all()
    if precision == "float64":
        assert sim.diagnostics().unconverged_steps == 0


@pytest.mark.parametrize("time_step", [1e-3, 1 / 60])
def test_a_robot_without_limits_stays_finite_under_every_slice(time_step):
    rng = np.random.default_rng(round(1 / time_step))
    parts = random_parts(6, [kind for kind in EVERY_TYPE if kind != "floating"], chain=True)

    def spring():
        return random_gains(rng) | {
            "saturation": np.where(rng.random(WORLDS) < 0.5, -1, spread(rng, 1e-3, 1, zeros=0))
        }

    joints = {f"joint{part.index}": spring() for part in parts if part.type != "fixed"}
    links = {"link6": {"position": spring(), "rotation": spring()}, "link3": {"position": spring()}}
    sim = Simulator(urdf(parts), {"time_step": time_step, "joints": joints, "links": links}, worlds=WORLDS)

    run = sim.rollout(jumps(rng, sim.num_dofs) / 2)

    assert sim.diagnostics().halted_worlds == ()
    assert np.isfinite(run.velocities).all()


@pytest.mark.parametrize("time_step", [1e-3, 1 / 60])
@pytest.mark.parametrize("name", ["four_bar", "welded_arms", "hanging_box"])
def test_a_loop_stays_finite_while_its_drives_fight_it(name, time_step):
    rng, case = np.random.default_rng(0), cases.load("loops", name)
    sim = cases.loop_simulator(case, time_step=time_step, worlds=WORLDS)
    sim.update({"joints": {joint: random_gains(rng) for joint in case["joint_names"]}})

    run = sim.rollout(jumps(rng, sim.num_dofs, steps=500))

    assert sim.diagnostics().halted_worlds == ()
    assert np.abs(run.velocities).max() * time_step < 20  # Not merely finite: it has not run away.


@pytest.mark.parametrize("seed", range(3))
def test_stiff_jumps_do_not_make_passive_joints_overflow(seed):
    rng = np.random.default_rng(seed)
    parts = random_parts(7, ("continuous",) * 6, chain=True)
    joints = {f"joint{part.index}": random_gains(rng) for part in parts}
    sim = Simulator(urdf(parts), {"time_step": 1 / 60, "joints": joints}, worlds=WORLDS)

    run = sim.rollout(jumps(rng, sim.num_dofs, steps=5000))

    assert sim.diagnostics().halted_worlds == ()
    assert np.isfinite(run.velocities).all()


@pytest.mark.parametrize(("damping", "stable"), [(20, False), (5, True)])
def test_the_warning_and_the_gain_margin_both_know_that_a_motor_is_light_inside_its_play(damping, stable):
    """There a sampled damper is stable up to 2 × armature × rate, which is 10."""
    pivot = {"stiffness": 100, "damping": damping, "backlash": 0.01, "armature": 0.005}
    sim = pendulum({"controller": {"mode": "explicit", "rate": 1000}, "gravity": [0, 0, 0]}, **pivot)
    warned = "is unstable" in " ".join(sim.diagnostics().warnings)
    sim.reset_joint_targets([0.001])

    assert gain_margin(sim.model, ["pivot"]) == pytest.approx(10 / damping, rel=0.03)
    assert warned != stable
    assert (np.abs(sim.rollout(np.full((1000, 1), 0.001)).efforts).max() < 1) == stable
