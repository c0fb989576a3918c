"""The Simulator's interface: worlds, targets, tuning and repeating a run."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from compiler.variants import ARM, JOINTS, VARIANTS, everything, simulator, targets
from physics.robots import ARM_INERTIA, pendulum

from pose_sim import CommandError, DeviceError, PoseControllerParams, Simulator, TrackingParams
from pose_sim.compiler import kernels


def test_importing_needs_neither_ros_nor_warp():
    script = "import sys, pose_sim; print({'rclpy', 'warp', 'scipy'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_names_shapes_and_time():
    sim = simulator("coupled", worlds=3)

    assert sim.joint_names == ["shoulder", "elbow", "follower", "box/floating_base"]
    assert sim.link_names == ["base", "upper", "lower", "flap", "box/box"]
    assert (sim.dofs("box/floating_base"), sim.device) == (slice(3, 9), "cpu")
    assert sim.link_pose("flap").shape == (3, 7)
    assert sim.efforts.shape == (3, 9)
    assert not sim.efforts.any()

    sim.step(10)
    sim.update({"time_step": 0.002})
    sim.step(5)
    sim.reset()
    assert sim.time == pytest.approx(0.02)


@pytest.mark.parametrize("worlds", [1, 2, 4])
def test_arrays_that_are_handed_in_or_out_are_not_shared(worlds):
    sim, target = pendulum(worlds=worlds), np.full((worlds, 1), 0.1)
    sim.set_joint_targets(target)
    kept = sim.positions
    target[:] = sim.joint_targets[:] = 5
    sim.step(100)

    assert not kept.any()
    assert (sim.joint_targets == 0.1).all()


def test_any_view_of_a_large_result_is_safe_from_later_rollouts():
    sim, rows = pendulum(worlds=200), np.linspace(0, 1, 1000)[:, None]
    view = sim.rollout(rows).positions[3, ::2].T
    expected = view.copy()
    for _ in range(3):
        sim.rollout(-rows)

    assert (view == expected).all()


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_rollout_equals_setting_and_stepping(variant):
    rolled, stepped = simulator(variant, worlds=2), simulator(variant, worlds=2)
    rows = targets(rolled, 2, steps=40)
    run = rolled.rollout(np.asfortranarray(rows))
    for index in range(40):
        stepped.set_joint_targets(rows[:, index])
        stepped.step()
        assert (stepped.positions == run.positions[:, index]).all()
        assert (stepped.efforts == run.efforts[:, index]).all()


def test_a_target_velocity_is_inferred_given_or_zero_and_lasts_one_step():
    def efforts(*commands, **controller):
        sim = pendulum({"gravity": [0, 0, 0], "controller": controller}, stiffness=0, damping=1e-6)
        sim.step()
        for name, value in commands:
            getattr(sim, name)([value])
        return [sim.step() or round(sim.efforts[0, 0] * 1e6, 3) for _ in range(2)]

    assert efforts(("set_joint_targets", 0.002)) == [2, 0]
    assert efforts(("set_joint_targets", 0.001), ("set_joint_targets", 0.003)) == [3, 0]
    assert efforts(("reset_joint_targets", 0.002)) == [0, 0]
    assert efforts(("set_target_velocity", 5), ("set_joint_targets", 0.002)) == [5, 0]
    assert efforts(("set_joint_targets", 0.002), velocity_feedforward=False) == [0, 0]
    assert efforts(("set_target_velocity", 5), velocity_feedforward=False) == [5, 0]


def test_each_world_runs_as_it_would_alone_with_its_own_parameters():
    def config(scale):
        shoulder = {"effort_limit": 20 * scale, "backlash": 0.01 * scale, "encoder": {"delay": 0.002 * scale}}
        return {
            "controller": {"delay": 0.004 * scale, "rate": 300 * scale},
            "joints": {"*": {"stiffness": 200 * scale, "friction": 0.3 * scale}, "shoulder": shoulder},
            "links": {"lower": {"mass": scale, "payload": {"mass": 0.5 * scale}}},
        }

    scales = np.linspace(0.5, 1.5, 5)
    batch = simulator("explicit", worlds=5)
    batch.update(config(scales) | {"seed": 0})
    batch.update({"joints": {"elbow": {"encoder": {"noise": 0}}}})
    together = everything(batch, targets(batch, 1)[0])
    for world, scale in enumerate(scales):
        alone = simulator("explicit", worlds=2)
        alone.update(config(scale))
        alone.update({"joints": {"elbow": {"encoder": {"noise": 0}}}})
        assert (everything(alone, targets(alone, 1)[0])[0] == together[world]).all()


def test_numbers_never_recompile_and_a_feature_compiles_once(monkeypatch):
    sim = Simulator(ARM)
    sim.prepare({"joints": {"elbow": {"friction": 0.1}}})
    monkeypatch.setattr(kernels, "generate", lambda *_: pytest.fail("It compiled again."))
    for change in (
        {"joints": {"shoulder": {"friction": 1.0}}},
        {
            "joints": {
                "*": {"friction": 0, "stiffness": 5, "effort_limit": 3, "armature": 0.1, "upper_limit": 1}
            }
        },
        {"gravity": [1, 0, 0], "time_step": 0.01, "links": {"flap": {"payload": {"mass": 1}}}},
    ):
        sim.update(change)
        sim.step()
    assert sim.time == pytest.approx(0.012)


def test_a_new_variant_takes_over_the_motion_without_a_jolt():
    plain, changed = Simulator(ARM), Simulator(ARM)
    rows = targets(plain, 1)[0]
    plain.rollout(rows[:100])
    changed.rollout(rows[:100])
    changed.update({"links": {"lower": {"position": {"stiffness": 1e-9, "damping": 1e-9}}}})

    assert changed.rollout(rows[100:]).efforts == pytest.approx(plain.rollout(rows[100:]).efforts, abs=1e-6)


def test_an_update_leaves_automatic_gains_alone():
    sim = pendulum()
    damping = sim.model.settings.joints["pivot"].damping
    sim.update({"joints": {"pivot": {"stiffness": 3}}, "links": {"arm": {"payload": {"mass": 50}}}})

    assert sim.model.settings.joints["pivot"].damping == damping
    assert sim.joint_loads["pivot"].inertia == pytest.approx(ARM_INERTIA)


def test_controller_params_broadcast_switch_off_and_read_back():
    sim = Simulator(ARM)
    tool = [TrackingParams(100, 5, 0.1) if link == "lower" else TrackingParams() for link in sim.link_names]
    sim.controller_params = PoseControllerParams(joint=[TrackingParams(7, 2)], link_position=tool)
    params = sim.controller_params

    assert [entry.stiffness for entry in params.joint] == [
        0,
        7,
        7,
        0,
    ]  # The base is fixed, and the flap follows.
    assert params.link_position == tool
    assert params.link_rotation == [TrackingParams()] * 4

    sim.controller_params = PoseControllerParams()
    sim.step(10)
    assert not sim.efforts.any()


@pytest.mark.parametrize("variant", ["explicit", "coupled"])
def test_a_snapshot_or_a_pickle_repeats_a_run_bit_for_bit(variant):
    sim = simulator(variant, worlds=2)
    rows = targets(sim, 2)
    sim.rollout(rows[:, :101])
    sim.set_link_targets({"lower": [0.3, 0, 0.2, 0, 0, 0, 1]})
    snapshot, copy = sim.snapshot(), pickle.loads(pickle.dumps(sim))

    def run(sim):
        sim.step(3)
        return everything(sim, rows), sim.time

    expected, time = run(sim)
    sim.update({"joints": JOINTS | {"*": {"stiffness": 1}}, "controller": {"delay": 0.5}})
    sim.restore(snapshot)
    for repeat, repeat_time in (run(sim), run(copy)):
        assert (repeat == expected).all()
        assert repeat_time == time


def test_a_world_that_stops_being_finite_is_halted_and_named(caplog):
    sim = pendulum(worlds=3)
    sim.step(10)
    before = sim.positions
    sim.set_feedforward([[0], [1e300], [0]])
    run = sim.rollout(np.ones((10, 1)))

    assert np.isfinite(run.velocities).all()
    assert (sim.positions != before)[:, 0].tolist() == [True, False, True]
    assert sim.diagnostics().halted_worlds == (1,)
    assert "World 1 halted" in caplog.text

    sim.reset()
    sim.step()
    assert sim.diagnostics().halted_worlds == ()


def test_a_panda_world_takes_under_4_kb(panda):
    tracemalloc.start()
    sim = Simulator(panda, worlds=20_000, device="cpu")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak / sim.worlds < 4000


def test_what_cannot_fit_in_memory_is_refused():
    with pytest.raises(DeviceError, match="GB"):
        pendulum(worlds=10**12)
    sim = pendulum(worlds=100_000)
    with pytest.raises(DeviceError, match="Recording"):
        sim.rollout(np.broadcast_to(np.float32(0), (100_000, 10**6, 1)))
    with pytest.raises(DeviceError, match="delay"):
        sim.update({"time_step": 1e-6, "controller": {"delay": 1.0}})
    assert (sim.time, sim.time_step) == (0, 1e-3)


def test_a_robot_with_no_movable_joint_still_steps():
    sim = Simulator('<robot name="rock"><link name="rock"/></robot>')
    sim.step(5)

    assert sim.rollout(np.zeros((5, 0))).positions.shape == (1, 5, 0)
    assert sim.link_pose("rock").tolist() == [[0, 0, 0, 0, 0, 0, 1]]


def test_a_rollout_writes_into_an_earlier_result_only_when_asked():
    sim = pendulum(worlds=2)
    first = sim.rollout(np.zeros((50, 1)))
    start, kept = sim.snapshot(), first.positions.copy()
    expected = sim.rollout(np.ones((50, 1)))
    assert (first.positions == kept).all()

    sim.restore(start)
    assert sim.rollout(np.ones((50, 1)), out=first).positions is first.positions
    assert (first.efforts == expected.efforts).all()
    with pytest.raises(CommandError, match="out"):
        sim.rollout(np.ones((51, 1)), out=first)
