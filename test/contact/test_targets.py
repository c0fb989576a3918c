"""One source for the debugger, the CPU and a GPU, with tables that grow as the worlds run."""

import numpy as np
import pytest

from contact import real_robots, scenes
from contact.parts import at, cube
from contact.scene import G, build, commands, force
from pose_sim import DeviceError
from pose_sim.compiler import gpus, kernels
from pose_sim.compiler.target import Target
from pose_sim.dynamics.collision.tables import MANIFOLDS
from pose_sim.dynamics.contact.objects import OBJECT_POSES
from pose_sim.dynamics.interpreter import Interpreter
from pose_sim.dynamics.nests import leaves
from pose_sim.simulator import batch_of


def crash(sim, steps=1000):
    return sim.rollout(np.zeros((steps, 0)), record="object_poses").object_poses


def piles():
    return build(*map(scenes.pile, range(8)))


def test_the_kernel_does_what_the_physics_does_on_floats():
    sim = build(scenes.pile(1))
    sim.step(500)
    engine, scene = batch_of(sim).engine, batch_of(sim).scene
    memory = {name: engine[name][0].tolist() for name in engine.layout}
    floats = Interpreter(
        engine.routine.run, memory | dict(scene.layout.polyhedra.tables()) | dict(scene.shared_rows())
    )
    for _ in range(5):
        floats.step()
    sim.step(5)

    assert len(sim.contacts()) > 5
    for row, name in enumerate(sim.object_names):
        assert sim.object_pose(name)[0] == pytest.approx(
            list(leaves(floats.row(OBJECT_POSES, row))), abs=1e-10
        )


def test_pausing_for_room_changes_no_bit():
    cramped, roomy = piles(), piles()
    engine = batch_of(roomy).engine
    before = dict(batch_of(cramped).engine.room)
    engine.make_room(dict.fromkeys(engine.room, 500))

    assert np.array_equal(crash(cramped), crash(roomy))
    assert batch_of(cramped).engine.room[MANIFOLDS] > before[MANIFOLDS]
    assert cramped.time == roomy.time


def test_a_world_with_too_many_contacts_is_halted_and_named(monkeypatch):
    monkeypatch.setitem(vars(MANIFOLDS), "most", 10)
    row = {f"cube{i}": cube(at(0.2 * i, 0, 0.05)) for i in range(8)}
    sim, apart = (build(*[scenes.loose(row)] * 3) for _ in "12")
    for i, name in enumerate(row):
        sim.set_object_state(name, at(0.1 * i, 0, 0.05), worlds=[1])
    with pytest.raises(DeviceError, match="World 1 needs more than the limit of 10 contacts"):
        sim.step(20)
    apart.step(20)

    assert sim.diagnostics().halted_worlds == (1,)
    assert sim.object_pose("cube3")[1] == pytest.approx(at(0.3, 0, 0.05), abs=1e-15)
    assert np.array_equal(sim.object_pose("cube3")[[0, 2]], apart.object_pose("cube3")[[0, 2]])


def test_legs_that_stand_on_one_loose_board_are_solved_together():
    """That couples the branches of the tree, which takes the elimination in loops."""
    scene = real_robots.crouch(0)
    sim = build(scene)
    sim.add_object("board", box=[0.9, 0.6, 0.02], mass=0.5, pose=at(z=0.01))
    sim.set_state(sim.positions + 0.02 * (np.arange(sim.num_dofs) == 2))
    sim.step(4000)
    mass = sum(link.mass for link in sim.model.settings.links.values())

    assert force(sim, "board", "ground") == pytest.approx([0, 0, (mass + 0.5) * G], abs=1e-3 * mass * G)
    assert sim.diagnostics().unconverged_steps == 0


def wipe(sim):
    scene = scenes.press(20, 0.1)
    return sim.rollout(**commands(sim, [scene] * sim.worlds), record="positions").positions


def assert_agrees_with_one_world(sim):
    alone = build(scenes.press(20, 0.1))
    for each in (sim, alone):
        each.add_object("cube", **cube(at(0.1, 0.01, 0), 0.04, 0.2))

    assert wipe(sim)[-1] == pytest.approx(wipe(alone)[0], abs=1e-9)
    assert sim.contact_wrench("cube", "tool")[-1] == pytest.approx(
        alone.contact_wrench("cube", "tool")[0], abs=1e-5
    )
    assert force(alone, "cube", "tool")[0] > 0.9


def test_the_gpus_layout_works_on_the_cpu(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Target, "choose", lambda device, precision, worlds: Target(precision, coalesced=True))
        sim = build(*[scenes.press(20, 0.1)] * 3)

    assert_agrees_with_one_world(sim)


def test_cuda_agrees_with_the_cpu():
    if not gpus.survey().usable:
        pytest.skip("needs a CUDA GPU")
    assert_agrees_with_one_world(build(*[scenes.press(20, 0.1)] * 3, device="cuda"))


def test_it_compiles_for_a_gpu_without_one(tmp_path):
    routine = batch_of(build(scenes.press(20))).engine.routine
    _, source = kernels.generate(routine, Target.choose("cuda", "float32", 1))

    assert kernels.compile_for_cuda(source, 90, tmp_path).read_bytes().startswith(b"\x7fELF")
