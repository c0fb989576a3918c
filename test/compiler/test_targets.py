"""One graph gives the same answers on floats, in one world, in lanes, on threads and on a GPU."""

import dataclasses

import numpy as np
import pytest
from compiler.variants import VARIANTS, everything, simulator, targets
from physics import cases

from pose_sim import DeviceError
from pose_sim.compiler import gpus, kernels, launch
from pose_sim.compiler.target import VECTOR_BITS, Target
from pose_sim.dynamics import fields
from pose_sim.dynamics.forces.laws import LAWS
from pose_sim.dynamics.interpreter import Interpreter

REFERENCE_CASES = [
    (folder, name)
    for folder in ("drives", "encoder", "pose_controller", "loops")
    for name in cases.names(folder)
]


def reference_positions(folder, name, **options):
    case = cases.load(folder, name)
    if folder == "loops":
        return np.concatenate([cases.run_loop(case, trace, **options)[1] for trace in case["traces"]], axis=1)
    if folder == "pose_controller":
        return cases.run_pose_controller(case, **options)[0]
    return (cases.run_drives if folder == "drives" else cases.run_encoder)(case, **options).positions


@pytest.mark.parametrize(("folder", "name"), REFERENCE_CASES)
def test_lanes_agree_with_one_world_on_every_reference_case(folder, name):
    alone = reference_positions(folder, name)

    assert np.abs(reference_positions(folder, name, worlds=3) - alone).max() < 1e-9


@pytest.mark.parametrize("variant", ["plain", "coupled"])
def test_the_kernel_does_what_the_physics_does_on_floats(variant):
    sim = simulator(variant)
    sim.set_joint_targets(targets(sim, 1)[0, 0])
    engine = sim._batch.engine
    floats = Interpreter(engine.routine.run, {field: engine[field][0].tolist() for field in engine.layout})
    for _ in range(20):
        floats.step()
    sim.step(20)

    assert sim.velocities[0] == pytest.approx(floats[fields.VELOCITIES], abs=1e-9)
    assert sim.efforts[0] == pytest.approx(floats[fields.EFFORTS], abs=1e-7)


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_world_does_not_depend_on_its_neighbours_or_the_threads(variant, precision, monkeypatch):
    monkeypatch.setattr(launch, "THREADED_WORK", 0)
    few, many = (simulator(variant, worlds=n, precision=precision, threads=t) for n, t in ((2, 1), (37, 3)))
    rows = targets(few, 37)
    expected = everything(few, rows[:2])
    rows[2:] *= 50

    assert (everything(many, rows)[:2] == expected).all()
    again = simulator(variant, worlds=37, precision=precision, threads=1)
    again.rollout(rows)
    assert (again.positions == many.positions).all()


@pytest.mark.parametrize("bits", [128, 256, 512])
@pytest.mark.parametrize(("precision", "tolerance"), [("float64", 1e-9), ("float32", 2e-4)])
def test_every_vector_width_and_precision_agrees_with_one_world(bits, precision, tolerance, monkeypatch):
    monkeypatch.setenv(VECTOR_BITS, str(bits))
    alone, lanes = simulator("plain"), simulator("plain", worlds=19, precision=precision)
    rows = targets(alone, 19)

    run = lanes.rollout(rows, record=("positions", "link_poses"))

    assert run.positions[18] == pytest.approx(alone.rollout(rows[18]).positions[0], abs=tolerance)
    assert np.array_equal(run.positions[:, -1], lanes.positions)
    assert run.link_poses[:, -1] == pytest.approx(lanes.link_poses(), abs=tolerance)


def test_float32_closes_loops_and_tracks_links_as_float64_does():
    single, double = (
        simulator("coupled", worlds=2, precision=precision) for precision in ("float32", "float64")
    )
    rows = targets(single, 2)

    assert single.rollout(rows).positions == pytest.approx(double.rollout(rows).positions, abs=1e-3)
    assert single.diagnostics().unconverged_steps == 0
    assert max(single.diagnostics().gaps.values()) < 1e-5


def assert_agrees_with_lanes(sim, variant):
    lanes = simulator(variant, worlds=5, device="cpu")
    rows = targets(lanes, 5)
    # Noise is drawn in float32, with each device's own logarithm and cosine.
    assert everything(sim, rows) == pytest.approx(
        everything(lanes, rows), abs=1e-5 if variant == "explicit" else 1e-7
    )

    start = sim.snapshot()
    on_device = sim.rollout(rows[0], on_device=True).positions
    assert np.array_equal(on_device.numpy()[:, -1], sim.positions)
    assert np.array_equal(sim.device_array("positions").numpy(), sim.positions)
    assert hasattr(on_device, "__dlpack__")
    sim.restore(start)
    assert np.array_equal(sim.rollout(rows[0]).positions, on_device.numpy())


@pytest.mark.parametrize("variant", ["plain", "explicit"])
def test_the_gpus_layout_and_transfers_work_on_the_cpu(variant, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Target, "choose", lambda device, precision, worlds: Target(precision, coalesced=True))
        sim = simulator(variant, worlds=5)

    assert_agrees_with_lanes(sim, variant)


@pytest.mark.parametrize("variant", VARIANTS)
def test_cuda_agrees_with_the_cpu(variant):
    if not gpus.survey().usable:
        pytest.skip("needs a CUDA GPU")
    assert_agrees_with_lanes(simulator(variant, worlds=5, device="cuda"), variant)


def test_asking_for_cuda_gives_it_or_a_clear_error():
    if gpus.survey().usable:
        assert simulator("plain", device="cuda").device == "cuda"
    else:
        with pytest.raises(DeviceError, match="no CUDA GPU"):
            simulator("plain", device="cuda")


@pytest.mark.parametrize(("precision", "architecture"), [("float64", 90), ("float32", 80)])
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_compiles_for_a_gpu_without_one(variant, precision, architecture, tmp_path):
    engine = simulator(variant)._batch.engine
    _, source = kernels.generate(engine.routine, Target.choose("cuda", precision, 1))

    assert kernels.compile_for_cuda(source, architecture, tmp_path).read_bytes().startswith(b"\x7fELF")


def test_those_variants_cover_every_feature():
    used = [dataclasses.asdict(simulator(variant)._batch.features) for variant in VARIANTS]

    # Contact takes long to compile, and has tests of its own for every target.
    assert all(any(features[name] for features in used) for name in used[0].keys() - {"contact"})
    assert set().union(*(features["laws"] for features in used)) == set(LAWS)
