"""Other libraries' arrays. The GPU's way of taking them is tested with its layout on the CPU."""

import pickle

import numpy as np
import pytest
from compiler.variants import simulator, targets

from pose_sim import CommandError
from pose_sim.compiler import launch, runtime, transfers
from pose_sim.compiler.target import Target


class Foreign:
    """All that DLPack promises of an array."""

    def __init__(self, values, device=(1, 0)):
        self._values, self._device = np.asarray(values), device

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._device


def of_warp(values, kind=None):
    wp = runtime.warp()
    return wp.array(
        np.ascontiguousarray(values), dtype=getattr(wp, kind or np.asarray(values).dtype.name), device="cpu"
    )


def like_a_gpu(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Target, "choose", lambda device, precision, worlds: Target(precision, coalesced=True))
        return simulator("plain", worlds=5)


@pytest.fixture(params=["lanes", "like a GPU"])
def sim(request, monkeypatch):
    return simulator("plain", worlds=5) if request.param == "lanes" else like_a_gpu(monkeypatch)


def learn(sim, wrap):
    """What a learner does at every step, with every kind of view."""
    rows = targets(sim, 5, 12)
    sim.set_joint_targets(wrap(rows[:, 0]))
    sim.set_feedforward(wrap(rows[0, 1].astype(np.float32)))
    sim.step(5)
    sim.reset(worlds=wrap(np.array([True, False, False, False, True])))
    sim.reset_joint_targets(wrap(rows[:1, 2]))
    sim.set_target_velocity(wrap(rows[::-1, 3]))
    sim.step(5)
    tables = {"velocities": wrap(rows[0, ::2]), "feedforward": wrap(rows[:, 6:].astype(np.float32))}
    run = sim.rollout(wrap(rows[:, ::2]), **tables, substeps=3, record="link_poses", on_device=True)
    return run.link_poses, sim.device_array("velocities")


@pytest.mark.parametrize("wrap", [Foreign, of_warp])
def test_they_do_what_numpys_do(sim, wrap):
    plain = simulator("plain", worlds=5)
    for each, given in ((sim, wrap), (plain, np.asarray)):
        each.set_state(given(np.array([[0.1, 0.2, 0.2], [0.3, 0, 0]])), given(np.ones(3, int)), given([3, 1]))
        each.restore(each.snapshot(given([1])), given([2]))

    for found, expected in zip(learn(sim, wrap), learn(plain, np.asarray), strict=True):
        assert np.from_dlpack(found) == pytest.approx(expected, abs=1e-12)
    assert sim.link_poses(positions=wrap(np.ones(3))) == pytest.approx(plain.link_poses(positions=np.ones(3)))


def test_on_the_device_only_the_verdict_of_each_check_comes_to_the_host(monkeypatch):
    sim, wp, sizes = like_a_gpu(monkeypatch), runtime.warp(), []
    learn(sim, Foreign)  # The first reset of some worlds works out their start.
    for kind in (wp.array, wp.indexedarray):
        monkeypatch.setattr(
            kind, "numpy", lambda self, read=kind.numpy: sizes.append(self.size) or read(self)
        )
    learn(sim, Foreign)

    assert sizes == [1] * 7


def test_a_table_travels_in_the_worlds_precision_and_a_broadcast_one_is_not_expanded():
    launcher = launch.DeviceLauncher(
        type("", (), {"operations": 1}), Target("float32", coalesced=True), 1, None
    )
    buffer = launcher.source(np.broadcast_to([1.0, 2.0], (10**6, 10**6, 2)))

    assert (buffer.array.numpy().tolist(), buffer.item, buffer.strides[:2]) == ([[[1, 2]]], 4, (0, 0))


class Unreadable(Foreign):
    def __dlpack__(self, **options):
        raise BufferError("it requires a gradient")


# Warp's deleter trips over the error with which NumPy declines bfloat16.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda sim: sim.set_joint_targets(Foreign([0.0] * 3, (2, 1))),
            "targets is on the device cuda:1.*cpu",
        ),
        (lambda sim: sim.rollout(feedforward=Foreign([[0.0] * 3], (10, 0))), "feedforward .* rocm:0"),
        (lambda sim: sim.reset(Foreign([True] * 5, (2, 0))), "worlds is on the device cuda:0"),
        (lambda sim: sim.set_state(Foreign([0.0] * 3, (2, 0))), "positions is on the device cuda:0"),
        (
            lambda sim: sim.set_wrench("lower", Foreign([1.0] * 6, (2, 0))),
            "wrench on 'lower' is on the device",
        ),
        (lambda sim: sim.set_wrench("lower", Foreign([1e20] * 6)), "beyond the limit"),
        (lambda sim: sim.set_feedforward(Unreadable([0.0] * 3)), "efforts cannot be read.*gradient"),
        (lambda sim: sim.set_feedforward(of_warp(np.ones(3), "bfloat16")), "efforts .*cannot be read"),
        (lambda sim: sim.set_feedforward(Foreign([0, np.nan, 0])), r"efforts\[1\] is nan"),
        (lambda sim: sim.rollout(Foreign(np.full((5, 2, 3), np.inf))), r"targets\[0, 0, 0\] is inf"),
        (lambda sim: sim.set_joint_targets(Foreign(np.zeros((4, 3)))), r"shape \(4, 3\)"),
        (lambda sim: sim.rollout(Foreign(np.zeros(3))), r"shape \(3,\)"),
        (lambda sim: sim.reset(Foreign([True] * 4)), "mask of 4 entries"),
        (lambda sim: sim.reset(Foreign([5])), "names world 5"),
        (lambda sim: sim.reset(Foreign(np.ones(5))), "boolean mask or a list of indices"),
    ],
)
def test_a_bad_one_is_refused_by_name_and_changes_nothing(sim, call, message):
    before = pickle.dumps(sim.snapshot().image)

    with pytest.raises(CommandError, match=message):
        call(sim)
    assert pickle.dumps(sim.snapshot().image) == before


def test_the_kernels_that_move_them_compile_for_a_gpu_without_one(tmp_path):
    wp = runtime.warp()
    (binary,) = wp.compile_aot_module(transfers._kernels(), arch=90, module_dir=tmp_path, use_ptx=False)

    assert binary.read_bytes().startswith(b"\x7fELF")
