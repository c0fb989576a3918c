"""The interfaces in use, generated or installed, have the type hashes that upstream's have."""

import json
from pathlib import Path

import pytest
from ament_index_python import get_package_share_directory
from control_msgs.action import FollowJointTrajectory
from moveit_msgs.action import MoveGroup
from moveit_msgs.msg import CollisionObject
from rclpy.serialization import deserialize_message, serialize_message
from shape_msgs.msg import SolidPrimitive

HASHES = {
    "control_msgs/action/FollowJointTrajectory": (
        "ff29901b2693f5deb847e96084a1c2cdb26e70b7c847be21859b70a55fb29cf0"
        if hasattr(FollowJointTrajectory.Feedback, "index")  # From Kilted on.
        else "738ebcb7a2d7cfa42f9f1001cc99ce3a4383d1cfe508015d9be8485e4b1c66f6"
    ),
    "control_msgs/action/GripperCommand": "e17c0e644eccf14bea84a0a93e0977182872c2eb7873ca6694900059b46dbc84",
    "control_msgs/action/ParallelGripperCommand": (
        "adfd3c1ebe8abc38ebcc0e454b6423d291d4010dd5697d14eca5b9be4726ae18"
    ),
    "control_msgs/msg/JointTrajectoryControllerState": (
        "51d8dd89cc624cbe9daaeeb4d80d6de9b86168ffdc3be41fefc0953e3c26e480"
    ),
    "control_msgs/msg/MultiDOFCommand": ("033fb0fa1ffc63a872ca73c61a49ded83a22daa5cc3f074cc28949f73359e677"),
    "control_msgs/msg/MultiDOFStateStamped": (
        "08e47e3e734a7d08131b57e14e9f740782f3bf9a1aadabd2a16b54d27e551f0a"
    ),
    "control_msgs/msg/AdmittanceControllerState": (
        "8a23c54184ba101c9a733a0a882001edae478c8c3ea37132f9aae1d82fad0b73"
    ),
    "tf2_msgs/msg/TFMessage": "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
    "simulation_interfaces/srv/ResetSimulation": (
        "4ce285d7ff9b8ac70dcc95161f32bf54c05a6f4b13427990e41ab40c36c39646"
    ),
    "simulation_interfaces/srv/StepSimulation": (
        "913fe0653690ce6bf8f09f316e6a626747012e9fca31e26719910d417aa8565c"
    ),
    "simulation_interfaces/srv/SetSimulationState": (
        "a868b916dce49974f637ba252141258c4b07b0c06858b88af560e3eb6bfbcb30"
    ),
    "simulation_interfaces/srv/GetSimulationState": (
        "3362dcebee4b1afebbf9c4beee5c79c1455385aded62092a892d61fde8644f30"
    ),
    "visualization_msgs/msg/MarkerArray": "86cb8800b6fb05b5eff1abd7a56f62a5641d3ae9a1c29e78e67e704f1d067dcf",
    "simulation_interfaces/srv/SpawnEntity": (
        "d4c086345d4194a5fc4c9ae45095736ca4062b5cdac4d06a42dec93d683e03cf"
    ),
    "simulation_interfaces/srv/DeleteEntity": (
        "ff7e96a5b83dc8e2bb34b8b034480028b3a24d9f8376b2c0590bac3704be3e28"
    ),
    "simulation_interfaces/srv/GetEntities": (
        "cb90004c48cd50f37732fb008e22c34c261dd680a723bf0f85d8437ea4498bf7"
    ),
    "simulation_interfaces/srv/GetEntityState": (
        "749c91f2a2353d98367b64f2995a0f5842ce92a08ec1ffb3e185540a91557fb5"
    ),
    "simulation_interfaces/srv/SetEntityState": (
        "ca210e7d2b66629ae133c8e1edf5246e618106d75c78ed0556c0e7a33c59ee5e"
    ),
    "moveit_msgs/msg/PlanningScene": "0f58540ad5eab4b9ea827d53b763c793d8cabd202b3b301fcee25afa4ce1bd80",
    "moveit_msgs/msg/CollisionObject": "74b0acd6d56be032bf4f764b2c2633f50588b5fb2bd71e97206c59052747cf7e",
    "moveit_msgs/msg/AttachedCollisionObject": (
        "7fdfe7951a33a857f20fc42c9ed410a38d06dd0c209ac774ecea746dc487dc41"
    ),
    "moveit_msgs/srv/GetPlanningScene": "7ed7e96238b902174d985b0eb739ea08c95377e8e46a6a9014c22497faf79cd2",
    "moveit_msgs/srv/ApplyPlanningScene": "8e6134783db0987c0acedbfd2f16f608a8f7a54e83a7bbb372e851af419f4d72",
    "moveit_msgs/action/MoveGroup": "8c41d70908a2d26b564ddac31e9710f697a753bbd2a4d229542f76271daefc0b",
}


@pytest.mark.parametrize("name", HASHES)
def test_type_hash_is_upstreams(name):
    package, _, interface = name.partition("/")
    description = json.loads(Path(get_package_share_directory(package), f"{interface}.json").read_text())

    hashes = {entry["type_name"]: entry["hash_string"] for entry in description["type_hashes"]}
    assert hashes[name] == f"RIHS01_{HASHES[name]}"


def test_a_message_keeps_the_parts_that_come_from_other_generated_packages():
    cube = CollisionObject(id="cube", primitives=[SolidPrimitive(dimensions=[0.1, 0.2, 0.3])])
    cube.type.key = "toy"
    goal = MoveGroup.Goal()
    world = goal.planning_options.planning_scene_diff.world
    world.collision_objects, world.octomap.octomap.data = [cube], [1, -2]

    assert deserialize_message(serialize_message(goal), MoveGroup.Goal) == goal
