"""An exported MJCF starts where we do, has our inertia, and follows our commands in MuJoCo."""

import subprocess
import sys
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
from calibration.exported import FITTED_PANDA, export, gap, waves
from physics import trees
from support.files import PANDA, ROOT

from pose_sim import Simulator, rotations
from pose_sim.cli import main
from pose_sim.model import load_model, merge_config
from pose_sim.model.bundled import BUNDLED_ROBOTS
from pose_sim.simulator import batch_of

MILLIRADIAN = 1e-3


def started(path, key=False):
    model = mujoco.MjModel.from_xml_path(str(path))
    data = mujoco.MjData(model)
    if key:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_forward(model, data)
    return model, data


def assert_same_poses(sim, data):
    names = [name for name in sim.link_names if name != "world"]
    ours = batch_of(sim).mechanism.link_poses(names, sim.positions)[0]
    theirs = np.array([[*data.body(name).xpos, *np.roll(data.body(name).xquat, -1)] for name in names])
    assert np.abs(rotations.difference(ours, theirs)).max() < 1e-9


@pytest.fixture(scope="module")
def bare_panda():
    """Without the Collada files, which take seconds to read."""
    root = ElementTree.parse(PANDA).getroot()
    for link in root.findall("link"):
        link[:] = link.findall("inertial")
    return ElementTree.tostring(root, encoding="unicode")


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"controller": {"velocity_feedforward": False}},
        {"joints": {"panda_joint*": {"stiffness": "auto", "damping": "auto", "armature": 0}}},
    ],
    ids=["fitted", "ctrl is the target", "automatic gains"],
)
def test_panda_follows_the_same_commands(tmp_path, bare_panda, change):
    config = merge_config(FITTED_PANDA, change)
    sim = Simulator(bare_panda, config)
    assert gap(sim, export(tmp_path, bare_panda, config, "mjcf"), waves(sim)) < MILLIRADIAN


def test_end_stops_and_effort_limits_hold(tmp_path, bare_panda):
    change = {"joints": {"panda_joint1": {"effort_limit": 5}}}
    config = merge_config(FITTED_PANDA, change)
    sim = Simulator(bare_panda, config)
    targets = waves(sim)
    targets[:, 0] = np.minimum.accumulate(-targets[:, 0])

    assert gap(sim, export(tmp_path, bare_panda, config, "mjcf"), targets) < MILLIRADIAN
    assert (sim.positions[0, 0], sim.efforts[0, 0]) == pytest.approx((-0.1, -5))


def test_a_stiff_drive_does_not_chatter_after_a_step(tmp_path, bare_panda, capsys):
    model, data = started(export(tmp_path, bare_panda, form="mjcf"), key=True)

    data.ctrl[:7] += 0.01 * np.array([1, 1, 1, -1, 1, 1, 1])
    mujoco.mj_step(model, data, 1000)

    assert np.abs(data.qpos[:7] - data.ctrl[:7]).max() < MILLIRADIAN
    assert "joints.effort_limit is switched off" in capsys.readouterr().out


def test_a_floating_random_tree_follows_the_same_commands(tmp_path):
    robot = trees.urdf(trees.random_parts(3, ("revolute", "continuous", "prismatic", "fixed")))
    config = {
        "base": "floating",
        "gravity": [0, 0, 0],
        "links": {"link0": {"mass": 5, "inertia": [0.1, 0, 0, 0.2, 0, 0.2]}},
    }
    config["joints"] = {"*": {"stiffness": 100, "damping": 5, "initial_position": 0.4}}
    sim = Simulator(robot, config)
    targets = waves(sim)
    targets[:, :6] = 0
    assert gap(sim, export(tmp_path, robot, config, "mjcf"), targets) < MILLIRADIAN


def test_a_fitted_file_with_a_delay_follows_the_same_commands(tmp_path):
    robot, config = ROOT / "examples/recording/arm.urdf", ROOT / "test/model/fitted_by_first_release.yaml"
    sim = Simulator(robot, config)
    assert gap(sim, export(tmp_path, robot, config, "mjcf"), waves(sim)) < MILLIRADIAN


def test_a_loop_follows_the_same_commands(tmp_path):
    sim = Simulator("four_bar")
    assert gap(sim, export(tmp_path, "four_bar", form="mjcf"), waves(sim, reach=2)) < MILLIRADIAN


@pytest.mark.parametrize("seed", range(6))
def test_random_trees_of_every_joint_start_where_ours_do(tmp_path, seed):
    parts, rng = trees.random_parts(seed), np.random.default_rng(seed)
    robot = trees.urdf(parts)
    starts = {
        name: rng.uniform(-1, 1, dofs.stop - dofs.start).tolist()
        for name, dofs in load_model(robot).dofs.items()
    }
    config = {"joints": {name: {"initial_position": start} for name, start in starts.items()}}
    sim = Simulator(robot, config)

    model, data = started(export(tmp_path, robot, config, "mjcf"), key=True)

    assert_same_poses(sim, data)
    assert model.nv == sim.num_dofs
    # The determinant does not depend on the axes in which a ball's or a free joint's velocity is given.
    ours = trees.Reference(parts).mass_matrix(sim.positions[0])
    assert np.log(data.qLDiagInv).sum() * -1 == pytest.approx(np.linalg.slogdet(ours)[1], abs=1e-6)


@pytest.mark.parametrize("robot", sorted(BUNDLED_ROBOTS.keys() - {"backlash_arm"}))
def test_bundled_robots_start_where_ours_do_and_stay_up(tmp_path, robot):
    path, sim = export(tmp_path, robot, form="mjcf"), Simulator(robot)
    assert_same_poses(sim, started(path)[1])

    model, data = started(path, key=True)
    heights = data.xpos[:, 2].copy()
    mujoco.mj_step(model, data, 500)
    if robot != "four_arms":  # One of those has no spring.
        assert np.abs(data.xpos[:, 2] - heights).max() < 0.03  # The quadruped's soft legs give 2 cm.


def test_meshes_objects_and_friction(tmp_path, capsys):
    config = {
        "ground": {"height": -0.5, "friction": 0.3},
        "objects": {
            "table": {"box": [0.4, 0.4, 0.04], "pose": [1, 0, -0.02, 0, 0, 0, 1]},
            "<can> --": {"cylinder": [0.03, 0.1], "mass": 0.3, "pose": [1, 0, 0.05, 0, 0, 0, 1]},
            "ball": {"sphere": 0.1, "mass": 2, "pose": [2, 0, -0.4, 0, 0, 0, 1]},
        },
        "joints": {"panda_joint2": {"backlash": None, "stribeck": {"friction": 2}}},
    }
    model, data = started(export(tmp_path, PANDA, config, "mjcf"), key=True)

    mujoco.mj_step(model, data, 300)

    assert data.body("<can> --").xpos == pytest.approx([1, 0, 0.05], abs=1e-4)
    assert model.body("ball").inertia == pytest.approx([0.4 * 2 * 0.1**2] * 3)
    assert {point.friction[0] for point in data.contact} == {0.3, 0.8}  # The smaller of each pair's.
    assert model.body("panda_link3").geomnum == 2
    assert np.abs(data.qpos[:7] - data.ctrl[:7]).max() < MILLIRADIAN
    assert "joints.stribeck.friction: panda_joint2 = 2" in capsys.readouterr().out


def test_an_unknown_payload_is_not_compensated(tmp_path):
    config = {
        "controller": {"gravity_compensation": True},
        "links": {"tool": {"payload": {"mass": 2, "known": False}}},
    }
    path = export(tmp_path, "arm", config, "mjcf")
    model, data = started(path, key=True)
    bare = batch_of(sim := Simulator("arm")).mechanism.weights(sim.positions)[0]

    assert data.qfrc_gravcomp[:7] == pytest.approx(bare[:7], abs=1e-9)
    assert model.body("tool/payload").mass == 2


def test_a_name_that_xml_cannot_hold_writes_nothing(tmp_path, capsys):
    (config := tmp_path / "config.yaml").write_text('objects: {"a\\x01": {sphere: 0.1}}')
    words = ["export", "arm", "--config", str(config), "--format", "mjcf", "--output", str(tmp_path / "out")]

    assert main(words) == 2
    assert "a\\x01" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [config]


def test_mujoco_is_not_needed(tmp_path):
    program = "import sys; sys.modules['mujoco'] = None; from pose_sim.cli import main; sys.exit(main())"
    words = ["export", "four_bar", "--format", "mjcf", "--output", tmp_path / "out.xml"]
    subprocess.run([sys.executable, "-c", program, *words], check=True)
    assert started(tmp_path / "out.xml")[0].neq == 2
