"""Workspaces that were never built, and what is blamed when xacro fails."""

import pytest
from model.files import link, refusal, robot, write

from pose_sim.model import load_model

PART = robot(link("base"))


def package(folder, name, cmake=""):
    write(folder / "package.xml", f"<package><name>{name}</name></package>")
    write(folder / "CMakeLists.txt", cmake)
    return folder


def include(name, more=""):
    return f'<xacro:include filename="{name}" {more}/>'


def argument(name, default):
    return f'<xacro:arg name="{name}" default="{default}"/>'


def links(path, **arguments):
    return [each.name for each in load_model(path, xacro_args=arguments).links]


@pytest.mark.parametrize(
    ("arm", "hand", "clone"),
    [
        ("src/arms/arm", "src/hands/hand", None),
        ("src/vendor/arms/robots/arm", "src/others/hands/grippers/two_fingers", None),
        ("arms/arm", "hands/hand", None),
        ("arms/robots/large/arm", "hands/hand", "arms"),
    ],
)
def test_a_package_of_a_repository_alongside_is_found(tmp_path, arm, hand, clone):
    write(package(tmp_path / hand, "hand_description") / "hand.xacro", PART)
    top = package(tmp_path / arm, "arm") / "urdf/arm.xacro"
    if clone:
        (tmp_path / clone / ".git").mkdir()
    assert links(write(top, robot(include("$(find hand_description)/hand.xacro")))) == ["base"]


def test_a_package_that_colcon_ignores_is_missed_by_name_in_the_file_that_needs_it(tmp_path):
    write(package(tmp_path / "src/hands/hand", "hand") / "hand.xacro", PART)
    write(tmp_path / "src/hands/COLCON_IGNORE", "")
    top = write(
        package(tmp_path / "src/arms/arm", "arm") / "arm.xacro", robot(include("$(find hand)/hand.xacro"))
    )
    assert refusal(top).startswith(f"{top}: the package 'hand' is neither installed nor beside this file.")


@pytest.mark.parametrize(
    "cmake",
    [
        "install(DIRECTORY description/urdf shared/parts DESTINATION share/demo)",
        "INSTALL(\n DIRECTORY description/ shared/ # (Both.)\n DESTINATION share/${PROJECT_NAME})",
        'set(TO "share/${PROJECT_NAME}")\ninstall(DIRECTORY description/urdf DESTINATION ${TO})\n'
        "install(FILES shared/parts/base.xacro shared/parts/base.stl DESTINATION ${TO}/parts)",
        "ament_auto_package(INSTALL_TO_SHARE description/urdf shared/parts)",
    ],
)
@pytest.mark.parametrize("folder", ["$(find demo)/parts", "../parts"])
def test_files_are_found_where_cmake_would_install_them(tmp_path, cmake, folder):
    demo = package(tmp_path / "demo", "demo", cmake)
    visual = '<visual><geometry><mesh filename="package://demo/parts/base.stl"/></geometry></visual>'
    write(demo / "shared/parts/base.xacro", robot(link("base", inside=visual)))
    mesh = write(demo / "shared/parts/base.stl", "")
    model = load_model(write(demo / "description/urdf/arm.xacro", robot(include(f"{folder}/base.xacro"))))
    assert model.links[0].visuals[0].path == str(mesh)


def test_a_file_that_only_a_build_makes_asks_for_one(tmp_path):
    top = write(
        package(tmp_path / "demo", "demo") / "arm.xacro", robot(include("$(find demo)/made/base.xacro"))
    )
    assert refusal(top) == (
        f"{top}: it reads {top.parent}/made/base.xacro: no such file. "
        "If building the package 'demo' puts it there, build it and source the workspace."
    )


def test_an_optional_include_may_be_absent(tmp_path):
    assert links(write(tmp_path / "r.xacro", robot(include("no.xacro", 'optional="true"'), link("a")))) == [
        "a"
    ]


def test_yaml_that_xacro_loads_may_have_any_encoding(tmp_path):
    (tmp_path / "names.yaml").write_bytes("root: épaule".encode("utf-16"))
    assert links(write(tmp_path / "r.xacro", robot(link("${xacro.load_yaml('names.yaml').root}")))) == [
        "épaule"
    ]


@pytest.fixture
def family(tmp_path):
    """Two arguments pick a file, through a macro. Two others have the same values, and do not."""
    for folder in ("mk2/6dof", "mk2/7dof", "mk3/6dof"):
        write(tmp_path / "arms" / folder / "arm.xacro", PART)
    defaults = {"prefix": "", "label": "mk2", "model": "mk2", "dof": ""}
    macro = f'<xacro:macro name="arm" params="m n p l">{include("arms/${m}/${n}dof/arm.xacro")}</xacro:macro>'
    call = '<xacro:arm m="$(arg model)" n="$(arg dof)" p="$(arg prefix)" l="$(arg label)"/>'
    return write(tmp_path / "r.xacro", robot(*map(argument, defaults, defaults.values()), macro, call))


@pytest.mark.parametrize(
    ("given", "advice", "values"),
    [
        ({}, "'dof' was left at its default, ''", "6, 7"),
        ({"dof": "5"}, "'dof' is '5'", "6, 7"),
        ({"dof": "6", "model": "mk9", "label": "mk9"}, "'model' is 'mk9'", "mk2, mk3"),
    ],
)
def test_only_the_argument_at_fault_is_named_with_the_values_that_work(family, given, advice, values):
    message = refusal(family, xacro_args=given)
    assert message.count("The argument") == 1
    assert advice in message
    assert message.endswith(f"There are files for {values}.")
    assert links(family, dof="7") == ["base"]


def test_an_argument_that_breaks_an_expression_is_named(tmp_path):
    parts = argument("prefix", ""), argument("fingers", ""), "<xacro:if value=\"${int('$(arg fingers)')}\"/>"
    message = refusal(write(tmp_path / "r.xacro", robot(*parts, link("$(arg prefix)base"))))
    assert message.count("The argument") == 1
    assert "'fingers' was left at its default" in message


def test_the_private_names_of_xacro_are_where_they_were():
    from pose_sim.model.xacro.worker import PRIVATE_NAMES

    assert [
        name for module, names in PRIVATE_NAMES.items() for name in names if name not in vars(module)
    ] == []
