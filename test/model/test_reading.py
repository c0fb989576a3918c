"""Files as editors save them, xacro, and the refusal of what is malformed or too large."""

import math
import sys
from dataclasses import replace

import pytest
from model.files import ARM, chain, joint, link, notes_on, pendulum, refusal, robot, write

from pose_sim.model import limits, load_model, read_config
from pose_sim.model.config.yaml_file import read_yaml

ACCENTED = pendulum().replace("pivot", "épaule")
DECLARATION = '<?xml version="1.0" encoding="{}"?>\n'
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "pasted": lambda text: text.replace(": ", ":\N{NO-BREAK SPACE}").encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "blank first line": lambda text: ("\n" + text).encode(),
}


@pytest.mark.parametrize("save", SAVED)
@pytest.mark.parametrize("suffix", ["urdf", "xacro"])
def test_files_read_the_same_however_they_were_saved(tmp_path, save, suffix):
    (urdf := tmp_path / f"r.{suffix}").write_bytes(SAVED[save](DECLARATION.format("UTF-8") + ACCENTED))
    (config := tmp_path / "c.yaml").write_bytes(SAVED[save]("joints:\n  épaule: {stiffness: 1e4}\n"))
    expected = load_model(ACCENTED, {"joints": {"épaule": {"stiffness": 10_000}}})
    model = load_model(urdf, config)
    assert replace(model, urdf="") == replace(expected, urdf="")
    assert load_model(model.urdf).joints == expected.joints


def test_a_declared_encoding_is_used(tmp_path):
    text = DECLARATION.format("Shift_JIS") + pendulum().replace("pivot", "肩")
    (tmp_path / "r.urdf").write_bytes(text.encode("shift_jis"))
    model = load_model(tmp_path / "r.urdf")
    assert list(model.joint) == ["肩"]
    assert "Shift_JIS" not in model.urdf


@pytest.mark.parametrize(
    ("typed", "value"), [("1e4", 1e4), ("1E+4", 1e4), (".5", 0.5), ("010", 10), ("10_000", 1e4)]
)
def test_yaml_numbers_mean_what_people_mean(tmp_path, typed, value):
    config = write(tmp_path / "c.yaml", f"joints: {{elbow: {{stiffness: {typed}}}}}")
    assert load_model(ARM, config).settings.joints["elbow"].stiffness == value


def test_yaml_may_be_empty_or_merge_anchors_and_keys_are_always_names(tmp_path):
    assert read_config(write(tmp_path / "c.yaml", "# Nothing yet.\n")) == {}
    text = "joints:\n  1: &gains {stiffness: 5, damping: 1}\n  on: {<<: *gains, damping: 2}\n"
    assert read_config(write(tmp_path / "c.yaml", text))["joints"] == {
        "1": {"stiffness": 5, "damping": 1},
        "on": {"stiffness": 5, "damping": 2},
    }


@pytest.mark.parametrize("name", ["tête", "muñeca", "coude_à_gauche", "œil"])
def test_a_few_bytes_of_windows_1252_are_not_taken_for_another_encoding(tmp_path, name):
    (tmp_path / "c.yaml").write_bytes(f"{name}: 1".encode("cp1252"))
    assert read_yaml(tmp_path / "c.yaml")[0] == {name: 1}


def test_yaml_has_the_flags_of_1_1_and_neither_dates_nor_other_bases(tmp_path):
    text = "a:\t[yes, Off, 'yes', y, 0x10, 2024-01-02, 1:30, ~, package://p/q]\t# After a tab.\nb: >-\n x\n y"
    values = [True, False, "yes", "y", "0x10", "2024-01-02", "1:30", None, "package://p/q"]
    assert read_yaml(write(tmp_path / "c.yaml", text))[0] == {"a": values, "b": "x y"}


def test_merged_keys_come_first_and_keep_their_lines(tmp_path):
    data, lines = read_yaml(
        write(tmp_path / "c.yaml", "a: &a {x: 1}\nb: &b {y: 2}\nc:\n z: 3\n <<: *a\n <<: *b")
    )
    assert [(key, lines["c", key]) for key in data["c"]] == [("y", 2), ("x", 1), ("z", 4)]


def test_where_keys_may_recur_mappings_add_up_and_leave_their_anchors_alone(tmp_path):
    file = write(tmp_path / "c.yaml", "a: &a {p: {x: 1, y: 1}}\nb: *a\nb: {p: {y: 2}, q: 3}")
    data, lines = read_yaml(file, repeats=True)
    assert data == {"a": {"p": {"x": 1, "y": 1}}, "b": {"p": {"x": 1, "y": 2}, "q": 3}}
    assert (lines["b", "p", "x"], lines["b", "p", "y"]) == (1, 3)


@pytest.fixture
def vendor(tmp_path):
    """A xacro with a required argument, whose macro and limits are in a package beside its own."""
    write(tmp_path / "parts/package.xml", "<package><name>vendor_parts</name></package>")
    write(tmp_path / "parts/config/small/limits.yaml", "upper: !degrees 90")
    limit = '<limit lower="0" upper="${limits.upper}" effort="$(arg effort)" velocity="1"/>'
    macro = f'<xacro:macro name="pivot">{joint("pivot", "base", "arm", inside=limit)}</xacro:macro>'
    write(tmp_path / "parts/macro.xacro", "\ufeff\n" + DECLARATION.format("UTF-8") + robot(macro))
    top = robot(
        '<xacro:arg name="size" default="unset"/>',
        '<xacro:property name="file" value="$(find vendor_parts)/config/$(arg size)/limits.yaml"/>',
        '<xacro:property name="limits" value="${xacro.load_yaml(file)}"/>',
        '<xacro:include filename="$(find vendor_parts)/macro.xacro"/>',
        link("base"),
        link("arm"),
        "<xacro:pivot/>",
        "<gazebo><parameters>$(find only_for_gazebo)/controllers.yaml</parameters></gazebo>",
    )
    return write(tmp_path / "cell/urdf/r.urdf.xacro", top)


def test_xacro_takes_arguments_and_finds_packages_without_ament(vendor, monkeypatch):
    monkeypatch.setitem(sys.modules, "ament_index_python.packages", None)
    config = {"xacro_args": {"size": "small", "effort": 1, "colour": "red"}}
    model = load_model(vendor, config, xacro_args={"effort": "7"})
    pivot = model.settings.joints["pivot"]
    assert (pivot.upper_limit, pivot.effort_limit) == (pytest.approx(math.pi / 2), 7)
    assert notes_on(model, "does not use: colour")
    assert notes_on(model, "only_for_gazebo")
    assert "xacro:" not in model.urdf


def test_xacro_finds_an_installed_package(vendor, tmp_path, monkeypatch):
    (tmp_path / "opt/ros/share").mkdir(parents=True)
    (tmp_path / "parts").rename(tmp_path / "opt/ros/share/vendor_parts")
    arguments = {"xacro_args": {"size": "small", "effort": 1}}
    assert "the package 'vendor_parts' is neither installed nor beside" in refusal(vendor, arguments)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "opt/ros"))
    assert list(load_model(vendor, arguments).joint) == ["pivot"]


def test_a_missing_xacro_argument_is_named(vendor):
    assert "argument 'effort' has no value" in refusal(vendor, {"xacro_args": {"size": "small"}})
    assert "argument 'size' was left at its default, 'unset'" in refusal(
        vendor, {"xacro_args": {"effort": 1}}
    )


ENTITIES = '<!DOCTYPE robot [<!ENTITY a "aaaaaaaa"><!ENTITY b "&a;&a;&a;">]>'
MALFORMED = {
    "line 3: not well-formed XML: the file is cut short, inside <inertial>": pendulum()[:170],
    "line 1: not well-formed XML: the file is empty": "",
    "line 1: this is not a URDF: its root is <sdf>": "<sdf/>",
    "line 5: joint 'j': unknown parent link 'amr'. Did you mean 'arm'?": pendulum(joint("j", "amr", "arm")),
    '<origin xyz="0,4 0 0"> must be 3 finite numbers, separated by spaces. Write decimals': pendulum(
        xyz="0,4 0 0"
    ),
    "line 3: link 'arm': <mass value=\"nan\"> must be a finite number": pendulum(arm=link("arm", "nan")),
    "line 3: link 'arm': <mass value=\"-1\"> is negative": pendulum(arm=link("arm", -1)),
    "line 5: link 'arm': the name is repeated: line 3": pendulum(link("arm")),
    "line 4: joint 'pivot': unknown type 'revolut'. Did you mean 'revolute'?": pendulum(kind="revolut"),
    "line 4: joint 'pivot': the axis is zero": pendulum(axis="0 0 0"),
    "line 5: link 'stray': no joint joins it to 'base'": pendulum(link("stray")),
    "line 5: joint 'j': 'arm' is already the child of 'pivot'": pendulum(joint("j", "base", "arm")),
    "line 4: joint 'pivot': it hangs from a cycle": pendulum(joint("j", "arm", "base")),
    "line 1: XML entities are not expanded": ENTITIES + pendulum(),
    "line 5: elements are nested deeper than the limit of 64": pendulum("<a>" * 100_000),
    "the file has 20000 joints, and the limit is 2048": chain(20_000),
    "257 DoFs, and the limit is 256": chain(257),
    "larger than the limit of 16 MiB": pendulum(" " * limits.MAX_ROBOT_BYTES),
    "macros or includes are nested without end": pendulum(
        '<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>'
    ),
    "xacro: name 'width' is not defined": pendulum('<xacro:if value="${width}"/>'),
}


@pytest.mark.parametrize("cause", MALFORMED)
def test_a_malformed_urdf_is_refused_with_its_place_and_cause(tmp_path, cause):
    message = refusal(write(tmp_path / "r.urdf", MALFORMED[cause]))
    assert message.startswith(str(tmp_path / "r.urdf"))
    assert cause in message


def test_entities_are_not_expanded_in_an_included_file_either(tmp_path):
    write(tmp_path / "part.xacro", ENTITIES + robot())
    top = write(tmp_path / "r.xacro", pendulum('<xacro:include filename="part.xacro"/>'))
    assert "part.xacro, line 1: XML entities are not expanded" in refusal(top)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
BAD_YAML = {
    "line 2: joints.a.stifness: unknown key. Did you mean 'stiffness'?": "joints:\n  a: {stifness: 1}",
    "line 2: joints.elbow.damping: must be a number >= 0, not -1": "joints:\n  elbow: {damping: -1}",
    "line 3: joints.elbo: no joint is named 'elbo'. Did you mean 'elbow'?": "joints:\n\n  elbo:",
    "line 1: time_step: must be a number > 0 and <= 1, not '0,001'. Write decimals": "time_step: 0,001",
    "line 2: extra_joints[0]: the extra joint 'a' needs a joint_type": "extra_joints:\n- name: a",
    "line 3: the key 'elbow' is repeated: line 2": "joints:\n  elbow: {}\n  elbow: {}",
    'Put a pattern that starts with * in quotes: "*"': "joints:\n  *: {}",
    "damping: must be a number >= 0, not '4'. Write a number without": "joints: {elbow: {damping: '4'}}",
    "elbow.5: unknown key. Write decimals with a point": "joints: {elbow: {damping: 0,5}}",
    "Indent with spaces, not tabs": "joints:\n\telbow: {}",
    "line 3: a second document begins": "seed: 1\n---\nseed: 2",
    "is not supported": "seed: !!python/object/apply:os.getpid []",
    "more values than the limit of 200000": BOMB,
    "the alias *a holds itself": "joints: &a {elbow: *a}",
    "nested deeper than the limit of 64": "[" * 100 + "]" * 100,
    "larger than the limit of 1 MiB": "#" * (limits.MAX_CONFIG_BYTES + 1),
    "must be a mapping of keys to values": "- 1",
}


@pytest.mark.parametrize("cause", BAD_YAML)
def test_a_malformed_configuration_is_refused_with_its_place_and_cause(tmp_path, cause):
    message = refusal(ARM, write(tmp_path / "c.yaml", BAD_YAML[cause]))
    assert message.startswith(str(tmp_path / "c.yaml"))
    assert cause in message


def test_what_is_no_file_is_refused(tmp_path):
    write(tmp_path / "robot.urdf", ARM)
    assert "no such file. Did you mean 'robot.urdf'?" in refusal(tmp_path / "robto.urdf")
    assert "cannot be read" in refusal(tmp_path)
    assert "the bundled robots are arm, " in refusal("fourbar")
    assert "not None" in refusal(None)


def test_the_longest_chains_load():
    assert load_model(chain(limits.MAX_DOFS)).num_dofs == 256
    welded = chain(limits.MAX_JOINTS).replace("revolute", "fixed")
    assert len(load_model(welded).links) == 2049
