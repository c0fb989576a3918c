"""An exported URDF is the configured robot to Pinocchio, which parses with urdfdom, and to us."""

from dataclasses import dataclass, replace
from typing import Annotated
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin
import pytest
from calibration.exported import FITTED_PANDA, export
from physics import trees
from support.files import PANDA, ROOT

from pose_sim import Simulator
from pose_sim.analysis.arrays import scalars
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.calibration.export import omissions
from pose_sim.cli import main
from pose_sim.model import load_model
from pose_sim.model.bundled import BUNDLED_ROBOTS
from pose_sim.model.config.key import AMOUNT, Key, keys_of
from pose_sim.model.joint_settings import JointSettings


def pinocchio_matrix(path, model, positions):
    """By our DoFs, with the armatures and the transmissions added as the manual says."""
    theirs = pin.buildModelFromUrdf(str(path))
    change, ours = np.zeros((theirs.nv, model.num_dofs)), np.zeros(theirs.nv)
    for name, dofs in model.dofs.items():
        joint = theirs.joints[theirs.getJointId(name)]
        rows = slice(joint.idx_v, joint.idx_v + joint.nv)
        change[rows, dofs] = np.eye(joint.nv)
        if joint.nv == 1:  # A base stays unturned, where its axes are the world's.
            ours[rows] = positions[dofs]
    matrix = pin.crba(theirs, theirs.createData(), pin.integrate(theirs, pin.neutral(theirs), ours))
    motors = model.gearing_matrix.T @ np.diag(model.per_motor("armature")) @ model.gearing_matrix
    return change.T @ matrix @ change + np.diag(model.per_dof("armature")) + motors


def somewhere(model):
    single = [joint.dof_count == 1 for joint in model.movable_joints for _ in range(joint.dof_count)]
    return model.coupled(np.random.default_rng(0).uniform(-1, 1, model.num_dofs) * single)


def assert_same_inertia(path, model):
    """Through the step's own algorithm on NumPy, which compiles nothing."""
    mechanism, positions = Mechanism(model), somewhere(model)
    drives = model.coupling[:, list(mechanism.tree.variable_of)]
    theirs = drives.T @ pinocchio_matrix(path, model, positions) @ drives
    assert np.abs(mechanism.drive_inertia(scalars(positions[None]))[0] - theirs).max() < 1e-9


def test_fitted_panda_has_our_mass_matrix(tmp_path):
    sim = Simulator(PANDA, FITTED_PANDA)
    positions = somewhere(sim.model)

    theirs = pinocchio_matrix(export(tmp_path, PANDA, FITTED_PANDA), sim.model, positions)

    assert np.abs(sim.mass_matrix(positions)[0] - theirs).max() < 1e-9


@pytest.mark.parametrize("seed", range(6))
def test_random_trees_have_our_mass_matrix(tmp_path, seed):
    robot = trees.urdf(
        trees.random_parts(seed, ("revolute", "continuous", "prismatic", "fixed", "planar") * 2)
    )
    config = {
        "base": ("fixed", "floating", "planar")[seed % 3],
        "links": {
            "link2": {"mass": 4.0, "center": [0.1, 0, 0.2]},
            "link*": {"payload": {"mass": 0.7, "center": [0, 0.1, 0.3]}},
        },
    }
    assert_same_inertia(export(tmp_path, robot, config), load_model(robot, config))


@pytest.mark.parametrize("robot", sorted(BUNDLED_ROBOTS.keys() - {"hanging_box", "backlash_arm"}))
def test_bundled_robots_have_our_mass_matrix(tmp_path, robot):
    assert_same_inertia(export(tmp_path, robot), load_model(robot))


def test_it_loads_as_the_same_robot_and_names_the_rest(tmp_path, capsys):
    config = FITTED_PANDA | {"base_pose": [1, 2, 3, 0, 0.6, 0, 0.8], "gravity": [0, 0, -1.6]}
    path, model = export(tmp_path, PANDA, config), load_model(PANDA, config)
    again, positions = load_model(path), somewhere(model)[None]

    for key in (
        "lower_limit",
        "upper_limit",
        "effort_limit",
        "velocity_limit",
        "friction",
        "passive_damping",
    ):
        assert again.per_dof(key) == model.per_dof(key)
    assert again.followers == model.followers
    assert again.settings.links["panda_hand"].friction == 1.5
    for link in model.links:
        assert again.links[again.link_index[link.name]] == link  # With its meshes' paths.
    poses = (Mechanism(each).link_poses(["panda_hand"], positions) for each in (model, again))
    assert next(poses) == pytest.approx(next(poses), abs=1e-12)
    for text in (capsys.readouterr().out, path.read_text().partition("-->")[0]):
        named = {
            line.split()[0].rstrip(":")
            for line in text.partition("Notes:")[0].splitlines()
            if line[:2] == "  "
        }
        assert named == {
            "gravity",
            "controller.gravity_compensation",
            "joints.stiffness",
            "joints.damping",
            "joints.armature",
            "transmissions",
        }


def test_the_users_own_tags_stay_and_meshes_resolve(tmp_path):
    (tmp_path / "part.stl").touch()
    (there := tmp_path / "a" / "b" / "c" / "d").mkdir(parents=True)
    robot = tmp_path / "robot.urdf"
    robot.write_text("""<!-- Licence --><robot name="r"><link name="a"/><!-- Why -->
      <link name="b"><visual><geometry><mesh filename="part.stl"/></geometry></visual></link>
      <joint name="j--&lt;é" type="continuous"><parent link="a"/><child link="b"/></joint>
      <gazebo><vendor:plugin>on</vendor:plugin></gazebo>
      <ros2_control name="c"><joint name="j--&lt;é"><command_interface name="position"/>
        <state_interface name="position"/></joint></ros2_control></robot>""")
    config = {"joints": {"*": {"upper_limit": 1.0, "initial_position": 0.5, "armature": 0.1}}}

    path = export(there, robot, config)

    text, own = path.read_text(), load_model(path).settings.joints["j--<é"]
    assert all(part in text for part in ("<!-- Licence -->", "<!-- Why -->", "<vendor:plugin>on<"))
    assert f'filename="file://{tmp_path}/part.stl"' in text
    assert (own.lower_limit, own.upper_limit, own.initial_position) == (-np.inf, 1.0, (0.5,))
    assert 'filename="part.stl"' in export(tmp_path, robot).read_text()


def test_friction_keeps_its_direction(tmp_path, capsys):
    keys = {"friction": 0.9, "friction_across": 0.1, "friction_direction": [0.6, 0.8, 0]}
    config = {"links": {"left_wheel": keys, "right_wheel": keys | {"friction_frame": "base_link"}}}

    path = export(tmp_path, ROOT / "urdf/rover.urdf", config)

    assert "links." not in capsys.readouterr().out
    assert ElementTree.parse(path)
    assert load_model(path).settings.links["left_wheel"].friction_direction == pytest.approx((0.6, 0.8, 0))


def test_a_key_that_is_added_later_is_named(monkeypatch):
    @dataclass(frozen=True)
    class Later(JointSettings):
        cogging: Annotated[float, Key(AMOUNT, "N·m", "0", "")] = 0.0

    monkeypatch.setitem(omissions.SECTIONS, "joints", keys_of(Later))
    model = load_model("four_arms")
    model = replace(model, settings=replace(model.settings, joints={"joint0": Later(cogging=0.2)}))

    assert "joints.cogging: joint0 = 0.2" in omissions.omissions(
        model, omissions.unconfigured(model.settings)
    )


@pytest.mark.parametrize("name", ["robot.xacro", "part.urdf", "box.urdf", "config.yaml", "part.stl"])
def test_no_input_is_overwritten(tmp_path, capsys, name):
    head = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    visual = '<visual><geometry><mesh filename="part.stl"/></geometry></visual>'
    files = {
        "robot.xacro": f'{head}<xacro:include filename="part.urdf"/></robot>',
        "part.urdf": f'{head}<link name="a">{visual}</link></robot>',
        "box.urdf": (ROOT / "urdf/box.urdf").read_text(),
        "config.yaml": "bodies: {box: {urdf: box.urdf}}",
        "part.stl": "solid",
    }
    for each, text in files.items():
        (tmp_path / each).write_text(text)
    robot, config, output = (str(tmp_path / each) for each in ("robot.xacro", "config.yaml", name))

    assert main(["export", robot, "--config", config, "--format", "urdf", "--output", output]) == 2
    assert "would change the input" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == files[name]
