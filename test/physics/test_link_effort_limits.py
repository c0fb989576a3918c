"""With limit_link_efforts, the effort limits bound the drives and the link slices together.

The arm's tests share one kernel. The others run on floats.
"""

import numpy as np
import pinocchio as pin
import pytest
from compiler.variants import ARM as EVERYTHING
from compiler.variants import VARIANTS
from contact.parts import joint, link, robot, shape, table
from scipy.optimize import lsq_linear

from pose_sim import Simulator
from pose_sim.dynamics import fields
from pose_sim.dynamics.interpreter import Interpreter
from pose_sim.simulator import batch_of

ARM = robot(
    "arm",
    link("stand", 1, 0.01),
    link("turret", 1, 0.01),
    link("upper", 2, 0.03),
    link("lower", 1, 0.02),
    link("tool", 0.5, 1e-3, shape('sphere radius="0.02"')),
    joint("pan", "continuous", "stand", "turret"),
    joint("shoulder", "continuous", "turret", "upper", axis="0 1 0"),
    joint("elbow", "continuous", "upper", "lower", "0.2 0 0.3", "0 1 0"),
    joint("flange", "fixed", "lower", "tool", "0.3 0 -0.3"),
)
"""Its tool starts at x = 0.5 m."""
LIMITS = np.array([20.0, 40.0, 15.0])
REFERENCE = pin.buildModelFromXML(ARM)


def arm(stiffness, lag, top=-5.0):
    """A world for each stiffness, with a damping of `lag` seconds times that."""
    joints = {
        name: {"stiffness": 0, "damping": 0.5, "effort_limit": limit, "velocity_limit": 10}
        for name, limit in zip(("pan", "shoulder", "elbow"), LIMITS, strict=True)
    }
    config = {
        "controller": {"limit_link_efforts": True, "gravity_compensation": True},
        "joints": joints,
        "links": {"tool": {"position": {"stiffness": stiffness, "damping": lag * stiffness}}},
        "objects": {"table": table(top, size=2, friction=0)},
    }
    return Simulator(ARM, config, worlds=len(stiffness))


def tool(positions):
    """Its position, and its Jacobian."""
    data, frame = REFERENCE.createData(), REFERENCE.getFrameId("tool")
    q = pin.integrate(REFERENCE, pin.neutral(REFERENCE), positions)
    jacobian = pin.computeFrameJacobian(REFERENCE, data, q, frame, pin.LOCAL_WORLD_ALIGNED)
    return pin.updateFramePlacement(REFERENCE, data, frame).translation.copy(), jacobian


def run(sim, target, steps, tolerance):
    """Holds every step to the limits and to the balance of momentum, and gives the largest efforts."""
    sim.reset_link_targets({"tool": [*target, 0, 0, 0, 1]})
    most, data = np.zeros((sim.worlds, 3)), REFERENCE.createData()
    for _ in range(steps):
        before = sim.positions, sim.velocities
        sim.step()
        most = np.maximum(most, np.abs(sim.efforts))
        named = sim.efforts + sim.limit_efforts, sim.contact_wrench("tool")
        for q, v, a, efforts, wrench in zip(*before, sim.accelerations, *named, strict=True):
            needed = pin.rnea(REFERENCE, data, pin.integrate(REFERENCE, pin.neutral(REFERENCE), q), v, a)
            assert np.abs(efforts + tool(q)[1].T @ wrench - needed).max() < tolerance
    assert (most <= LIMITS).all()
    return most


def test_a_tool_told_into_a_table_presses_with_its_stiffness_and_never_passes_a_limit():
    stiffness = np.array([1000.0, 3000.0, 5000.0])
    sim = arm(stiffness, 0.05, top=-0.22)
    most = run(sim, [0.45, 0.2, -0.21], 500, tolerance=0.5)  # An impact's force is solved to 0.1%.
    sim.step(1000)

    assert (most == LIMITS).any(axis=1).all()  # On its way there.
    assert sim.contact_wrench("tool")[:, 2] == pytest.approx(
        stiffness * 0.01, rel=0.01
    )  # In series with 1e6 N/m.
    assert sim.diagnostics().saturated_joints == sim.diagnostics().overloaded_joints == ()


def test_a_press_that_takes_more_than_a_joint_has_stays_at_its_limit():
    sim = arm(np.array([1e5, 1e8]), 0.05, top=-0.02)
    sim.reset_link_targets({"tool": [0.5, 0, -0.01, 0, 0, 0, 1]})
    sim.step(1000)
    run(sim, [0.5, 0, -0.01], 10, tolerance=0.05)

    assert (sim.efforts[:, 2] == LIMITS[2]).all()
    levers = np.array([-tool(q)[1][2, 2] for q in sim.positions])
    assert sim.contact_wrench("tool")[:, 2] == pytest.approx(LIMITS[2] / levers + 0.5 * 9.81, rel=1e-3)
    assert np.abs(sim.velocities).max() < 1e-4
    assert sim.diagnostics().saturated_joints == ("elbow",)


@pytest.mark.parametrize("lag", [0.05, 0.005])
@pytest.mark.parametrize("target", [[0.1, 0.4, 0.3], [2.0, -2.0, 1.0]], ids=["in reach", "out of reach"])
def test_a_jump_comes_to_rest_at_any_gain(target, lag):
    sim, reach = arm(np.array([1e4, 1e5, 1e7, 1e9]), lag), np.hypot(0.2, 0.3) + np.hypot(0.3, 0.3)
    most = run(sim, target, 200, tolerance=1e-8)
    sim.step(10_000)
    distances = [np.linalg.norm(tool(q)[0] - target) for q in sim.positions]

    assert (most == LIMITS).any(axis=1).all()
    assert distances == pytest.approx([max(np.linalg.norm(target) - reach, 0)] * 4, abs=1e-6)
    assert np.abs(sim.velocities).max() < 1e-4


def test_each_world_has_its_own_limit_from_none_at_all_to_zero():
    sim = arm(np.full(3, 1e5), 0.05)
    sim.update({"joints": {"elbow": {"effort_limit": np.array([1e12, 5.0, 0.0])}}})
    sim.reset_link_targets({"tool": [0.5, 0, 0.2, 0, 0, 0, 1]})
    most = np.zeros(3)
    for _ in range(300):
        sim.step()
        most = np.maximum(most, np.abs(sim.efforts[:, 2]))

    assert most[0] > LIMITS[2]
    assert most[1:].tolist() == [5, 0]
    assert sim.diagnostics().unconverged_steps == 0


def on_floats(sim, steps):
    """The efforts and the velocities after each."""
    engine, rows = batch_of(sim).engine, []
    floats = Interpreter(engine.routine.run, {field: engine[field][0].tolist() for field in engine.layout})
    for _ in range(steps):
        floats.step()
        rows.append((floats[fields.EFFORTS], floats[fields.VELOCITIES]))
    return np.array(rows, float).transpose(1, 0, 2)


@pytest.mark.parametrize("seed", range(8))
def test_the_efforts_are_the_nearest_to_the_demand_that_the_limits_allow(seed):
    """Three slanted slides are linear, so that a step is a bounded least-squares problem."""
    rng, h = np.random.default_rng(seed), 1e-3
    axes = rng.normal(size=(3, 3))
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    slides = [
        link(f"link{i + 1}", 1, 0.01)
        + joint(f"joint{i}", "prismatic", f"link{i}", f"link{i + 1}", axis=" ".join(map(str, axis)))
        for i, axis in enumerate(axes)
    ]
    stiffness, target = 10 ** rng.uniform(3, 8), rng.normal(size=3)
    target *= 150 / stiffness
    config = {
        "gravity": [0, 0, 0],
        "controller": {"limit_link_efforts": True},
        "joints": {"*": {"stiffness": 0, "damping": 2, "effort_limit": 50}},
        "links": {"link3": {"position": {"stiffness": stiffness}}},
    }
    sim = Simulator(robot("slides", link("link0", 1, 0.01), *slides), config)
    sim.reset_link_targets({"link3": [*target, 0, 0, 0, 1]})
    (efforts,), (velocities,) = on_floats(sim, 1)

    mass = axes @ axes.T * (3 - np.maximum.outer(range(3), range(3)))
    gains, demand = h * stiffness * axes @ axes.T + 2 * np.eye(3), stiffness * axes @ target
    root = np.linalg.cholesky(np.linalg.inv(gains) + h * np.linalg.inv(mass))
    nearest = lsq_linear(root.T, np.linalg.solve(root, np.linalg.solve(gains, demand)), (-50, 50), "bvls").x
    assert efforts == pytest.approx(nearest, abs=1e-6)
    assert mass @ velocities == pytest.approx(h * efforts, abs=1e-12)


def test_it_changes_nothing_within_the_limits_beside_a_loop_a_play_a_mimic_and_a_motor():
    joints = VARIANTS["coupled"]["joints"] | {"shoulder": {"backlash": 0.01, "armature": 0.05}}  # No delay.

    def efforts(pull, *, limited):
        sim = Simulator(
            EVERYTHING, VARIANTS["coupled"] | {"controller": {"limit_link_efforts": True}, "joints": joints}
        )
        sim.update({"controller": {"limit_link_efforts": limited}})
        sim.reset_link_targets({"lower": [0.4, 0, pull, 0, 0, 0, 1]})
        return on_floats(sim, 5)[0]

    assert efforts(0.02, limited=True) == pytest.approx(efforts(0.02, limited=False), abs=1e-6)
    assert np.abs(efforts(0.3, limited=True)).max() == 25 < np.abs(efforts(0.3, limited=False)).max()
