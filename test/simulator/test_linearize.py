"""`linearize` against central differences of the step itself.

Most cases run the derivative on floats, which is the same source and takes no compile.
"""

import numpy as np
import pytest
from compiler.variants import BOX, VARIANTS, simulator, targets
from contact import scenes
from contact.parts import TOOL, at, cube, gantry, table
from contact.scene import build, commands
from physics.robots import pendulum

from pose_sim import CommandError, Simulator
from pose_sim.compiler import kernels
from pose_sim.compiler.target import Target
from pose_sim.dynamics import fields
from pose_sim.dynamics.derivatives import transition
from pose_sim.dynamics.derivatives.dual_world import UNSETTLED
from pose_sim.dynamics.interpreter import Interpreter
from pose_sim.simulator import batch_of, linearization
from pose_sim.simulator.manifolds import Manifolds


def central_differences(sim, steps=(1e-6, 1e-5, 1e-3), restart=None):
    """[A B] of each world. Only the state that is differentiated by is changed."""
    batch, dofs, columns = batch_of(sim), sim.num_dofs, []
    sim.set_target_velocity(0.0)
    for field in (fields.UNDER_WAY, fields.AGE):  # As for any state that is set.
        if field in batch.engine.layout:
            batch.engine[field] = 0.0
    start = sim.snapshot()

    def next_state(field, change):
        sim.restore(start)
        batch.engine[field] = batch.engine[field] + change
        if restart:
            restart(sim)
        sim.step()
        return np.hstack([sim.positions, sim.velocities])

    for field, step in zip(transition.BY, steps, strict=True):
        for change in step * (np.eye(dofs) if field is fields.FEEDFORWARD else sim.model.coupling.T):
            columns.append((next_state(field, change) - next_state(field, -change)) / (2 * step))
    sim.restore(start)
    return np.stack(columns, axis=2)


def on_floats(sim):
    """[A B] of the first world."""
    batch, columns = batch_of(sim), []
    routine = linearization.routine_of(batch.tree, batch.features)
    memory = {name: batch.engine[name][0].tolist() for name in batch.engine.layout}
    memory |= {field: [0.0] * routine.lengths[field] for field in transition.FIELDS}
    if batch.scene:
        memory |= dict(batch.scene.layout.polyhedra.tables()) | dict(batch.scene.shared_rows())
        memory |= {twin: np.zeros((500, twin.columns)) for twin in transition.TWINS.values()}
    for direction in linearization.directions(batch.tree, batch.features):
        floats = Interpreter(routine.run, memory | {transition.DIRECTION: direction.tolist()})
        floats.step()
        assert (floats[UNSETTLED], floats[transition.FAULT]) == ([0], [0, 0, 0])
        columns.append(
            np.reshape(floats[transition.RATES], (3, -1))[: transition.directions_at_once(batch.features)]
        )
    return np.transpose(columns, (2, 1, 0)).reshape(2 * sim.num_dofs, -1)


def assert_agree(found, expected, tolerance=1e-6):
    """In each of the six blocks, against its largest entry: those of B are a millionth of those of A."""
    dofs = found.shape[-1] // 3
    ours, theirs = (np.reshape(each, (-1, 2, dofs, 3, dofs)) for each in (found, expected))
    errors, sizes = (np.abs(each).max(axis=(2, 4)) for each in (ours - theirs, theirs))
    assert (errors <= tolerance * sizes + 1e-10).all(), errors / sizes


def moving(variant, worlds=1):
    sim = simulator(variant, worlds=worlds)
    sim.rollout(targets(sim, worlds, 300))
    return sim


def test_a_pendulum_has_the_matrices_of_implicit_euler():
    sim, h = pendulum({"gravity": [0, 0, 0]}, stiffness=50, damping=2), 1e-3
    inertia = sim.mass_matrix()[0, 0, 0]
    by_position, by_velocity, by_effort = np.array([-h * 50, inertia, h]) / (inertia + h * 2 + h * h * 50)
    expected = [[1 + h * by_position, h * by_velocity, h * by_effort], [by_position, by_velocity, by_effort]]

    assert on_floats(sim) == pytest.approx(np.array(expected), rel=1e-12)


@pytest.mark.parametrize("worlds", [1, 5])
def test_the_kernel_agrees_with_central_differences_and_moves_nothing(worlds):
    sim = moving("plain", worlds)
    sim.update(
        {"joints": {"shoulder": {"effort_limit": np.linspace(1000, 5, worlds), "velocity_limit": 100}}}
    )
    for _ in range(2):
        sim.step(10)
        before = sim.snapshot().image.memory
        A, B = sim.linearize()  # noqa: N806

        assert np.array_equal(sim.snapshot().image.memory, before)
        assert (A.shape, B.shape) == ((worlds, 6, 6), (worlds, 6, 3))
        assert_agree(np.concatenate([A, B], axis=2), central_differences(sim))


def test_float32_worlds_get_the_derivative_at_their_state():
    single, double = simulator("plain", worlds=3, precision="float32"), simulator("plain", worlds=3)
    for sim in (single, double):
        sim.set_state([0.5, 0.25, 0.25], [1, -1, -1])

    assert_agree(*(np.concatenate(sim.linearize(), axis=2) for sim in (single, double)))


def test_a_joint_that_rests_on_its_stop_stays_there_whatever_changes():
    sim = simulator("plain")
    sim.update({"joints": {"shoulder": {"upper_limit": 0.1}}})
    sim.reset_joint_targets([0.2, 0, 0])
    sim.step(1000)
    A, B = sim.linearize()  # noqa: N806

    assert sim.limit_efforts[0, 0] < 0
    assert np.hstack([A[0, 0], B[0, 0]]) == pytest.approx(0, abs=1e-12)
    assert A[0, 3] == pytest.approx(
        [-1000, 0, 0, 0, 0, 0], abs=1e-9
    )  # From just inside, it goes back in a step.


def test_one_that_only_touches_its_stop_is_free():
    free, touching = simulator("plain"), simulator("plain")
    touching.update({"joints": {"elbow": {"lower_limit": 0}}})
    for sim in (free, touching):
        sim.update({"gravity": [0, 0, 0]})

    assert np.concatenate(touching.linearize(), 2) == pytest.approx(np.concatenate(free.linearize(), 2))


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name not in ("plain", "explicit")])
def test_loops_link_slices_and_every_joint_law(variant):
    sim = moving(variant)

    assert_agree(on_floats(sim), central_differences(sim)[0])


@pytest.mark.parametrize("turn", [0, 1e-9, 1, 3])
def test_a_floating_body_in_the_coordinates_of_its_rotation_vector(turn):
    sim = Simulator(BOX["urdf"], {"base": "floating", "links": {"box": {"center": [0.1, 0, 0.05]}}})
    sim.set_state([1, 2, 3, *(turn * np.array([0.6, 0, 0.8]))], [1, 0, 0, *(turn * np.array([1.0, 2, 3]))])

    assert_agree(on_floats(sim), central_differences(sim, (1e-5, 1e-3, 1e-1))[0])


def test_a_sampled_loop_reads_the_changed_state_through_its_encoders():
    sim = simulator("explicit")
    with pytest.raises(CommandError, match="drive of 'shoulder' reads an encoder with a delay"):
        sim.linearize()
    sim.update({"joints": {"*": {"encoder": {"delay": 0, "noise": 0}}}})
    sim.set_state([0.1, 0.2, 0.2], [0.5, 0.1, 0.1])

    def read_again(sim):
        state, aims = (sim.positions, sim.velocities), sim.joint_targets
        sim.set_state(*state)
        sim.reset_joint_targets(aims)

    assert_agree(on_floats(sim), central_differences(sim, restart=read_again)[0])


def pressed(speed, tool='box size="0.04 0.04 0.04"', objects=None):
    scene = scenes.press(20, speed, gantry(tool), objects)
    sim = build(scene)
    sim.rollout(**{key: rows[:, :1200] for key, rows in commands(sim, [scene]).items()})
    return sim


BALL, ROLLER, ALONG_Y = 'sphere radius="0.02"', 'cylinder radius="0.02" length="0.04"', (np.pi / 2, 0, 0)
LOOSE = {"table": table(-TOOL - 0.1), "cube": cube(at(0.01, 0, -0.07))}
RIDGE = {"box": [0.1, 0.1, 0.1], "pose": at(0.01, 0, -TOOL - 0.05 * 2**0.5, (0, np.pi / 4, 0))}
CONTACTS = {
    "sticking": lambda: pressed(0),
    "sliding": lambda: pressed(0.1),
    "on a loose cube": lambda: pressed(0, objects=LOOSE),
    "on a ridge": lambda: pressed(0, objects={"ridge": RIDGE}),
    "on end": lambda: pressed(0.1, ROLLER),
    "on top of a dome": lambda: pressed(0, BALL, {"dome": {"sphere": 0.1, "pose": at(0, 0, -0.12)}}),
    "on a rail": lambda: pressed(
        0, BALL, {"rail": {"capsule": [0.1, 1], "pose": at(0.02, 0, -0.1184, ALONG_Y)}}
    ),
    "on an edge": lambda: pressed(0, BALL, {"ridge": RIDGE | {"pose": [0.003, *RIDGE["pose"][1:]]}}),
}


def seek_points_anew(sim):
    """As a change of over 20 µm would."""
    batch = batch_of(sim)
    found = Manifolds(batch.engine, batch.scene.pitch)
    found.columns.covered[found.columns.is_weld == 0] = 0
    found.save(batch.scene.pitch)


@pytest.mark.parametrize("case", CONTACTS)
def test_contact_with_its_points_held_or_sliding_as_they_are(case):
    sim = CONTACTS[case]()

    assert sim.contact_wrench("tool")[0, 2] > 15
    assert_agree(on_floats(sim), central_differences(sim, (1e-7, 1e-6, 1e-3), seek_points_anew)[0])


def test_an_attached_object_weighs_on_the_derivative():
    sim = pressed(0, objects={"table": table(-1), "cube": cube(at(0, 0, -0.07))})
    sim.set_object_state("cube", at(0.05, 0, 0.2))
    sim.set_state([0, 0.3])
    free = on_floats(sim)
    sim.attach("cube", "tool")
    sim.step(5)

    assert_agree(found := on_floats(sim), central_differences(sim, (1e-7, 1e-6, 1e-3), seek_points_anew)[0])
    assert found[2, 4] / free[2, 4] == pytest.approx(3 / 4, rel=0.03)  # 3 kg slide along x, and now 4.


def test_the_kernel_with_contact_agrees_in_every_world_and_names_what_it_cannot_differentiate():
    for count in (1, 3):
        runs = [scenes.press(20, 0.05 * world, gantry(BALL), LOOSE) for world in range(count)]
        sim = build(*runs)
        sim.rollout(**{key: rows[:, :1200] for key, rows in commands(sim, runs).items()})
        found = np.concatenate(sim.linearize(), axis=2)
        assert_agree(found, central_differences(sim, (1e-7, 1e-6, 1e-3), seek_points_anew))

    sim.remove_object("cube")
    sim.add_object("pipe", cylinder=[0.05, 0.2], pose=at(0.001, 0, -0.07, ALONG_Y))
    sim.step(10)
    with pytest.raises(CommandError, match=r"world 0 .* 'pipe' and 'tool' touch, and one is a cylinder"):
        sim.linearize()


def test_a_cart_on_the_ground_whose_points_of_contact_roll():
    scene = scenes.drive(0.3, 0.5, 1)
    sim = build(scene)
    sim.rollout(**commands(sim, [scene]))

    assert_agree(on_floats(sim), central_differences(sim, (1e-8, 1e-6, 1e-4), seek_points_anew)[0])


def test_a_world_that_has_no_next_step_is_named():
    sim = simulator("plain", worlds=3)
    batch_of(sim).engine[fields.HALTED] = np.array([[0], [0], [1]])

    with pytest.raises(CommandError, match="world 2 has no exact derivative: it is halted"):
        sim.linearize()


def test_it_compiles_for_a_gpu_without_one(tmp_path):
    batch = batch_of(pendulum())
    routine = linearization.routine_of(batch.tree, batch.features)
    _, source = kernels.generate(routine, Target.choose("cuda", "float64", 1))

    assert kernels.compile_for_cuda(source, 90, tmp_path).read_bytes().startswith(b"\x7fELF")
