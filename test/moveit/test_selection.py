"""Reading users' controller files and MoveIt packages."""

import pytest
from moveit.rig import ROBOT

from pose_sim import PoseSimError
from pose_sim.control.controllers.moveit.package import MoveItPackage
from pose_sim.control.controllers.selection import Selection
from pose_sim.control.controllers.type_names import BROADCASTER, GRIPPER, PARALLEL_GRIPPER, TRAJECTORY

ROS2_CONTROLLERS = f"""
controller_manager:
  ros__parameters:
    update_rate: 100
    plain: {{type: {TRAJECTORY}}}
    scaled.type: vendor/ScaledJointTrajectoryController
plain:
  ros__parameters:
    joints:
      - $(var prefix)pan
    constraints:
      $(var prefix)pan: {{goal: 1e-2}}
"""
MOVEIT_CONTROLLERS = """
moveit_simple_controller_manager:
  controller_names: [plain, scaled, hand, parallel]
  plain: {type: FollowJointTrajectory, action_ns: follow, joints: [pan, roll]}
  scaled: {type: FollowJointTrajectory, action_ns: follow_joint_trajectory, default: true, joints: [pan]}
  hand: {type: GripperCommand, action_ns: gripper_cmd, joints: [other, finger], command_joint: finger}
  parallel: {type: ParallelGripperCommand, action_ns: gripper_cmd, joints: [finger]}
"""


@pytest.fixture
def declared(package):
    def read(text, xacro_args=None, config=None, namespace="/"):
        file = package({"controllers.yaml": text}) / "controllers.yaml"
        bringup = Selection(ROBOT, config, xacro_args or {}, {"controllers": str(file)}, namespace).load()
        return {each.name: each for each in bringup.controllers()}

    return read


@pytest.mark.parametrize(
    ("options", "joint"),
    [
        ({}, "pan"),
        ({"xacro_args": {"prefix": "a_"}}, "a_pan"),
        ({"config": {"xacro_args": {"prefix": "b_"}}}, "b_pan"),
    ],
)
def test_variables_are_the_xacro_arguments_or_else_empty(declared, options, joint):
    controllers = declared(ROS2_CONTROLLERS, **options)

    assert list(controllers) == ["plain", "scaled"]
    assert controllers["plain"].parameters == {"joints": [joint], f"constraints.{joint}.goal": 0.01}


@pytest.mark.parametrize("namespace", ["/", "/cell"])
@pytest.mark.parametrize(
    "text",
    [
        "{/**/controller_manager: MANAGER, /**/arm: ARM}",
        "{/**: {controller_manager: MANAGER, arm: ARM}}",
        "{cell: {controller_manager: MANAGER, arm: ARM}}",
        "{/cell/controller_manager: MANAGER, /cell/arm: ARM}",
        "{controller_manager: MANAGER, arm: ARM}",
        "{controller_manager: MANAGER, /**: ARM}",
        "{arm: {ros__parameters: {type: T, joints: [pan]}}}",
    ],
)
def test_nodes_are_found_under_any_namespace_or_wildcard(declared, text, namespace):
    text = text.replace("MANAGER", "{ros__parameters: {arm: {type: T}}}")
    (arm,) = declared(text.replace("ARM", "{ros__parameters: {joints: [pan]}}"), namespace=namespace).values()

    assert (arm.name, arm.type, arm.parameters["joints"]) == ("arm", "T", ["pan"])


def test_a_file_for_several_robots_gives_each_its_own_part(declared):
    text = "".join(
        f"/{side}/arm: {{ros__parameters: {{type: T, joints: [{side}]}}}}\n" for side in ("left", "right")
    )

    assert declared(text, namespace="/right")["arm"].parameters["joints"] == ["right"]


def test_repeated_sections_add_up_and_a_variable_can_be_a_number(declared):
    text = """
/**:
  controller_manager: {ros__parameters: {arm: {type: T}}}
  arm: {ros__parameters: {joints: [pan], cmd_timeout: 1}}
/**:
  arm: {ros__parameters: {cmd_timeout: $(var timeout)}}
"""
    assert declared(text, {"timeout": "2.5"})["arm"].parameters == {"joints": ["pan"], "cmd_timeout": 2.5}


def test_moveits_own_list_declares_controllers_too(declared):
    controllers = declared(MOVEIT_CONTROLLERS)

    assert [(name, each.type) for name, each in controllers.items()] == [
        ("scaled", TRAJECTORY),
        ("plain", TRAJECTORY),
        ("hand", GRIPPER),
        ("parallel", PARALLEL_GRIPPER),
    ]
    assert controllers["plain"].actions("") == ("plain/follow",)
    assert controllers["hand"].parameters["joint"] == controllers["parallel"].parameters["joint"] == "finger"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "declares no controller"),
        ("- a", "is a mapping"),
        ("a: [", "line 2"),
        ("time_step: 1", "declares no"),
    ],
)
def test_a_file_without_controllers_is_refused(declared, text, cause):
    with pytest.raises(PoseSimError, match=rf"controllers\.yaml.*{cause}"):
        declared(text)


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({"ros2": ROS2_CONTROLLERS}, ["plain", "scaled"]),
        ({"ros2": ROS2_CONTROLLERS, "moveit": MOVEIT_CONTROLLERS}, ["scaled", "plain", "hand", "parallel"]),
        ({"moveit": MOVEIT_CONTROLLERS}, ["scaled", "plain", "hand", "parallel"]),
        ({}, ["joint_trajectory_controller"]),
    ],
)
def test_a_packages_controllers_are_its_own_else_moveits_else_the_default(package, files, names):
    root = package({f"config/{kind}_controllers.yaml": text for kind, text in files.items()})
    controllers = Selection(ROBOT, None, {}, {"moveit_config": str(root)}).load().controllers()

    assert [each.name for each in controllers] == names


def test_the_default_controller_has_every_driven_joint():
    config = {"joints": {"joint7": {"stiffness": 0, "damping": 0}}}
    (controller,) = Selection("arm", config, {}, {}).load().controllers()

    assert controller.parameters["joints"] == [*(f"joint{index}" for index in range(1, 7)), "finger_joint"]


def test_a_spawner_brings_the_parameters_of_a_declared_or_new_controller(package):
    extra = "{scaled: {ros__parameters: {joints: [roll]}}, new: {ros__parameters: {type: T}}}"
    root = package({"config/ros2_controllers.yaml": ROS2_CONTROLLERS, "extra.yaml": extra})
    bringup = Selection(ROBOT, None, {}, {"moveit_config": str(root)}).load()
    files = {"params_file": [str(root / "extra.yaml")]}

    assert bringup.spawned("scaled", None, files).parameters == {"joints": ["roll"]}
    assert bringup.spawned("new", None, files).type == "T"
    assert bringup.spawned("joint_state_broadcaster", None, {}).type == BROADCASTER
    with pytest.raises(PoseSimError, match="'other' a type"):
        bringup.spawned("other", None, files)


def test_a_packages_robot_is_its_own_xacro_else_the_one_that_the_setup_assistant_names(package):
    urdf = "{package: rig_description, relative_path: rig.urdf, xacro_args: 'a:=1 b:=2'}"
    root = package({".setup_assistant": f"moveit_setup_assistant_config:\n  URDF: {urdf}"})
    with pytest.raises(PoseSimError, match="'rig_description', which is not installed"):
        Selection("", None, {}, {"moveit_config": str(root)})

    package({"../rig_description/rig.urdf": ROBOT})
    selection = Selection("", None, {"b": "3"}, {"moveit_config": str(root)})
    assert selection.robot == str(root.parent / "rig_description/rig.urdf")
    assert selection.xacro_args == {"a": "1", "b": "3"}

    package({"config/rig.urdf.xacro": ROBOT, "config/hand.urdf.xacro": "", "config/rig.srdf": ""})
    assert Selection("", None, {}, {"moveit_config": str(root)}).robot == str(root / "config/rig.urdf.xacro")


def test_a_folder_that_is_no_package_or_names_no_robot_is_refused(package, tmp_path):
    with pytest.raises(PoseSimError, match="neither a folder that holds config/"):
        MoveItPackage.find(str(tmp_path))
    with pytest.raises(PoseSimError, match="Name the robot too"):
        MoveItPackage.find(str(package({}))).robots()


def test_moveit_gets_the_controllers_that_the_packages_demo_gives_it(package):
    demo = 'builder.trajectory_execution(file_path="config/with_hand.yaml")'
    files = {"launch/demo.launch.py": demo, "config/with_hand.yaml": "", "config/moveit_controllers.yaml": ""}

    assert MoveItPackage(package(files)).launched("trajectory_execution").name == "with_hand.yaml"


def test_initial_positions_apply_within_range_where_the_configuration_has_none(package):
    root = package(
        {"config/initial_positions.yaml": "initial_positions: {pan: 3, roll: 1, finger: 0.05, gone: 1}"}
    )
    config = {"joints": {"r*": {"initial_position": -1}}}
    model = Selection(ROBOT, config, {}, {"moveit_config": str(root)}).load().model

    assert [joint.initial_position for joint in model.settings.joints.values()] == [(2,), (-1,), (0.05,)]
