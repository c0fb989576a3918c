"""Motors that turn with several joints, against closed forms, Pinocchio and a convex solver."""

import numpy as np
import pinocchio
import pytest
from physics.robots import joint, link, robot
from scipy.optimize import lsq_linear

from pose_sim import Simulator
from pose_sim.analysis.stability import gain_margin

H = 1e-3
LIMITS = '<limit lower="-12" upper="12" effort="1e9" velocity="1e3"/>'
ARM = robot(
    *(link("upper", 2.0, "0.2 0 0"), joint("shoulder", "base", "upper", "revolute", extra=LIMITS)),
    *(link("lower", 1.0, "0.2 0 0"), joint("pitch", "upper", "lower", "revolute", "0.4 0 0", extra=LIMITS)),
    *(link("hand", 0.5, "0 0.1 0"), joint("roll", "lower", "hand", "revolute", "0.3 0 0", "1 0 0", LIMITS)),
)
MATRIX = np.array([[2.0, 1.0], [2.0, -1.0], [0.0, 3.0]])
GEARING = np.pad(MATRIX, ((0, 0), (1, 0)))
MOTORS = {"armature": [0.02, 0.03, 0.0], "friction": [0.4, 0.7, 0.1], "passive_damping": [0.3, 0.0, 0.05]}
OWN_FRICTION = 0.3


def arm(stiffness=50.0, damping=1.0, mode="implicit", **options):
    config = {
        "controller": {"mode": mode, "velocity_feedforward": False},
        "joints": {"*": {"stiffness": stiffness, "damping": damping, "friction": OWN_FRICTION}},
        "transmissions": {"wrist": {"joints": ["pitch", "roll"], "matrix": MATRIX, **MOTORS}},
    }
    return Simulator(ARM, config, **options)


def on_joints(key):
    return GEARING.T @ np.diag(MOTORS[key]) @ GEARING


def rigid_body_terms(q, v):
    model = pinocchio.buildModelFromXML(ARM)
    data = model.createData()
    return pinocchio.crba(model, data, q) + on_joints("armature"), pinocchio.nle(model, data, q, v)


def next_velocity(q, v, effort, slope):
    """Implicit Euler, by the dual of its convex cost: bounded least squares in the frictions' impulses."""
    mass, bias = rigid_body_terms(q, v)
    root = np.linalg.cholesky(mass + H * (on_joints("passive_damping") + slope * np.eye(3)))
    rows, most = np.vstack([np.eye(3), GEARING]), H * np.array([OWN_FRICTION] * 3 + MOTORS["friction"])
    columns, free = (
        np.linalg.solve(root, rows.T * most),
        np.linalg.solve(root, mass @ v + H * (effort - bias)),
    )
    size = np.abs(columns).max()
    shares = lsq_linear(columns / size, free / size, (-1, 1), method="bvls", tol=1e-15).x
    return np.linalg.solve(root.T, free - columns @ shares)


def test_the_models_queries_have_the_motors_inertia():
    q, v, a = np.random.default_rng(0).normal(size=(3, 3))
    sim, (mass, bias) = arm(), rigid_body_terms(q, v)
    assert sim.mass_matrix(q)[0] == pytest.approx(mass, abs=1e-12)
    assert sim.inverse_dynamics(q, v, a)[0] == pytest.approx(mass @ a + bias, abs=1e-12)


@pytest.mark.parametrize(
    ("mode", "precision", "stiffness", "tolerance"),
    [
        ("implicit", "float64", 50.0, 1e-11),
        ("implicit", "float64", 1e9, 1e-11),
        ("implicit", "float32", 50.0, 2e-6),
        ("explicit", "float64", 50.0, 1e-11),
    ],
)
def test_a_step_is_the_solution_of_its_convex_problem(mode, precision, stiffness, tolerance):
    """So slow and so nearly balanced that any of the six frictions on three DoFs may stick."""
    random, worlds = np.random.default_rng(1), 200
    sim = arm(stiffness, mode=mode, worlds=worlds, precision=precision)
    v = random.normal(size=(worlds, 3)) * random.choice([0, 0, 0.01, 1], (worlds, 3))
    sim.set_state(random.normal(size=(worlds, 3)), v)
    q, v = np.array(sim.positions, float), np.array(sim.velocities, float)
    pushes = [rigid_body_terms(*state)[1] for state in zip(q, v, strict=True)] + random.normal(0, 2, q.shape)
    sim.set_feedforward(pushes)
    sim.step()

    # The targets are the state that was set, its velocity too.
    efforts, slope = (pushes + v, 1 + H * stiffness) if mode == "implicit" else (pushes, 0.0)
    expected = np.array([next_velocity(*each, slope) for each in zip(q, v, efforts, strict=True)])
    assert sim.velocities == pytest.approx(expected, abs=tolerance)
    stuck = np.abs(expected @ GEARING.T) < 1e-12
    assert len(np.unique(stuck, axis=0)) >= 4
    assert not sim.diagnostics().unconverged_steps
    if precision == "float64":
        needed = sim.inverse_dynamics(q, v, sim.accelerations)
        assert sim.efforts + sim.friction_efforts == pytest.approx(needed, abs=1e-6)


@pytest.mark.parametrize(("precision", "creep"), [("float64", 1e-12), ("float32", 1e-5)])
def test_one_motor_sticks_while_the_other_turns(precision, creep):
    """With the second motor held, the wrist moves along (1, 2), against all other friction."""
    sim = arm(0.0, 1.0, worlds=200, precision=precision)
    sim.update({"gravity": [0, 0, 0], "joints": {"shoulder": {"friction": 100.0}}})
    way = np.array([0.0, 1.0, 2.0])
    dry = OWN_FRICTION * way.sum() + np.abs(GEARING @ way) @ MOTORS["friction"]
    pushes = np.linspace(0.5, 1.5, 200) * dry
    sim.set_feedforward(pushes[:, None] * [0, 1 / 3, 1 / 3])
    sim.step(5000)

    speeds = np.maximum(pushes - dry, 0) / (way @ (on_joints("passive_damping") + np.eye(3)) @ way)
    assert sim.velocities == pytest.approx(speeds[:, None] * way, abs=2e-3)  # Centrifugal forces ripple it.
    assert np.abs(sim.positions @ GEARING[1]).max() < max(creep, 1e3 * np.finfo(precision).eps)
    assert np.abs(sim.positions[pushes < dry]).max() < creep
    assert not sim.diagnostics().unconverged_steps


def test_a_sampled_loop_is_as_stable_as_its_margin_says():
    """The motors' inertia bears ten times the damping that the bare hand would."""
    sim = arm(50.0, 20.0, "explicit", worlds=200)
    frictionless = {"joints": {"*": {"friction": 0}}, "transmissions": {"wrist": {"friction": 0}}}
    sim.update(
        frictionless
        | {"gravity": [0, 0, 0], "joints": {"*": {"friction": 0, "lower_limit": -1e-3, "upper_limit": 1e-3}}}
    )
    margin = gain_margin(sim.model, ["roll"])
    factors = margin * np.repeat([0.95, 1.05], 100)
    sim.update(
        {
            "joints": {
                "*": {"lower_limit": None, "upper_limit": None},
                "roll": {"stiffness": 50 * factors, "damping": 20 * factors},
            }
        }
    )
    sim.set_state([0, 0, 0], [0, 0, 1e-6])
    sim.step(200)

    speeds = np.abs(sim.velocities[:, 2])
    assert margin > 5
    assert speeds[0] < 1e-7 < 1e-4 < speeds[-1]


def test_a_motor_drags_a_mimic_follower_on_the_motors_side_of_the_play_and_presses_on_the_ground():
    """A carriage sinks at the speed where the motor's friction takes its weight, and then rests."""
    slide = {"kind": "prismatic", "axis": "0 0 1"}
    ball = '<collision><geometry><sphere radius="0.1"/></geometry></collision></link>'
    urdf = robot(
        link("carriage", 2.0).replace("</link>", ball),
        joint("lift", "base", "carriage", xyz="0 0 0.2", extra=LIMITS, **slide),
        link("pulley", 1.0),
        joint("turn", "base", "pulley", extra='<mimic joint="lift" multiplier="4"/>'),
    )
    motor = {
        "joints": ["lift", "turn"],
        "matrix": [[1, 0.5]],
        "armature": 0.1,
        "friction": 2,
        "passive_damping": 20,
    }
    joints = {"lift": {"stiffness": 0, "backlash": 1e-3}}
    sim = Simulator(urdf, {"ground": True, "joints": joints, "transmissions": {"hoist": motor}})
    sim.step(600)
    assert sim.velocities[0, 0] == pytest.approx(-(2 * 9.81 - 3 * 2) / (3**2 * 20), rel=1e-9)
    assert sim.friction_efforts[0, 0] == pytest.approx(2 * 9.81, rel=1e-9)

    sim.step(2000)
    rest = sim.encoder_positions.copy()
    sim.step(2000)
    assert sim.encoder_positions == pytest.approx(rest, abs=1e-12)
    assert sim.positions[0, 0] == pytest.approx(-0.1, abs=1e-4)
    assert sim.contact_wrench("carriage")[0, 2] + sim.friction_efforts[0, 0] == pytest.approx(2 * 9.81)
    assert not sim.notes
