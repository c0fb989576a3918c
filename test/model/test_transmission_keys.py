"""Transmissions, as a configuration and a URDF give them."""

import numpy as np
import pytest
from support.files import ROOT

from pose_sim.cli import main
from pose_sim.errors import ConfigError
from pose_sim.model import flatten, load_model, update_model

ARM = (ROOT / "examples/recording/arm.urdf").read_text()
WRIST = {"joints": ["shoulder", "elbow"], "matrix": [[1, 0], [1, 1]]}
ROS_CONTROL = """<transmission name="wrist"><type>transmission_interface/DifferentialTransmission</type>
  <actuator name="b"><role>actuator2</role><mechanicalReduction>-20</mechanicalReduction></actuator>
  <actuator name="a"><role>actuator1</role><mechanicalReduction>10</mechanicalReduction></actuator>
  <joint name="elbow"><role>joint2</role><mechanicalReduction>3</mechanicalReduction></joint>
  <joint name="shoulder"><role>joint1</role></joint></transmission>"""
ROS2_CONTROL = """<ros2_control name="arm" type="system"><transmission name="wrist">
  <plugin>transmission_interface/DifferentialTransmission</plugin>
  <actuator name="a" role="actuator1"><mechanical_reduction>10</mechanical_reduction></actuator>
  <actuator name="b" role="actuator2"><mechanical_reduction>-20</mechanical_reduction></actuator>
  <joint name="shoulder" role="joint1"/>
  <joint name="elbow" role="joint2"><mechanical_reduction>3</mechanical_reduction></joint>
  </transmission></ros2_control>"""


def with_tags(tags):
    return ARM.replace("</robot>", f"{tags}</robot>")


@pytest.mark.parametrize("tags", [ROS_CONTROL, ROS2_CONTROL, ROS_CONTROL + ROS2_CONTROL])
def test_a_urdf_gives_the_gearing_and_a_configuration_the_rest(tags):
    model = load_model(with_tags(tags), {"transmissions": {"wrist": {"friction": [1, 2], "armature": 0.5}}})
    (wrist,) = model.settings.transmissions.values()
    assert (wrist.joints, wrist.matrix) == (("shoulder", "elbow"), ((10, 30), (-20, 60)))
    assert (wrist.armature, wrist.friction, wrist.passive_damping) == ((0.5, 0.5), (1, 2), (0, 0))


def test_a_configured_one_replaces_the_urdfs_on_the_same_joints():
    assert list(
        load_model(with_tags(ROS_CONTROL), {"transmissions": {"own": WRIST}}).settings.transmissions
    ) == ["own"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (">-20<", ">0<", "is zero"),
        (">10<", ">${ratio}<", "must be a finite number"),
        ('"elbow"', '"knee"', "'knee' is no joint"),
        ("Differential", "FourBarLinkage", "unless they are differentials"),
    ],
)
def test_a_urdfs_transmission_that_cannot_be_used_is_noted(old, new, cause):
    model = load_model(with_tags(ROS_CONTROL.replace(old, new)))
    assert not model.settings.transmissions
    assert any(cause in note and "wrist" in note for note in model.notes)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"joints": ["shoulder", "elbo"]}, "joints: no movable joint is named 'elbo'. Did you mean 'elbow'"),
        ({"joints": ["elbow", "elbow"]}, "different names"),
        ({"matrix": [[1, 0, 1]]}, "a column for each of the 2 joints, and has 3"),
        ({"matrix": [[1, 0], [0, 0]]}, "none all zero"),
        ({"matrix": [[1, 0], [1]]}, "equally long"),
        ({"friction": [1, 2, 3]}, "friction: must be a number for each of the matrix's 2 rows"),
        ({"armature": [1, -2]}, "armature: must be numbers >= 0"),
    ],
)
def test_a_bad_one_is_refused_at_its_key(keys, cause):
    with pytest.raises(ConfigError, match=cause):
        load_model(ARM, {"transmissions": {"wrist": WRIST | keys}})


def test_values_change_later_and_by_world_but_the_gearing_is_settled():
    model = load_model(ARM, {"transmissions": {"wrist": WRIST | {"armature": 0.1}}}, worlds=3)
    rows = np.arange(6.0).reshape(3, 2)
    flat = flatten(update_model(model, {"transmissions": {"wrist": WRIST | {"friction": rows}}}, worlds=3))
    assert (flat["transmissions.wrist.friction"] == rows).all()
    assert flat["transmissions.wrist.armature"] == (0.1, 0.1)
    for change in ({"wrist": {"matrix": [[1, 1], [1, -1]]}}, {"other": WRIST}):
        with pytest.raises(ConfigError, match="settled"):
            update_model(model, {"transmissions": change})


def test_check_lists_each_motor(tmp_path, capsys):
    (tmp_path / "arm.urdf").write_text(with_tags(ROS_CONTROL))
    assert main(["check", str(tmp_path / "arm.urdf")]) == 0
    assert "wrist, motor 2 turns with -20 * shoulder +60 * elbow: armature=0," in capsys.readouterr().out
