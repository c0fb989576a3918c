"""The interfaces in use, generated or installed, have the type hashes that upstream's have."""

import json
from pathlib import Path

import pytest
from ament_index_python import get_package_share_directory
from control_msgs.action import FollowJointTrajectory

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
}


@pytest.mark.parametrize("name", HASHES)
def test_type_hash_is_upstreams(name):
    package, _, interface = name.partition("/")
    description = json.loads(Path(get_package_share_directory(package), f"{interface}.json").read_text())

    hashes = {entry["type_name"]: entry["hash_string"] for entry in description["type_hashes"]}
    assert hashes[name] == f"RIHS01_{HASHES[name]}"
