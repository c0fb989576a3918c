"""One robot for every kind of base: four wheels, of which the front two can steer."""

import yaml

RADIUS, WHEELBASE, TRACK = 0.05, 0.4, 0.3
CORNERS = {"front_left": (1, 1), "front_right": (1, -1), "rear_right": (-1, -1), "rear_left": (-1, 1)}


def _link(name, mass, inertia, shape=""):
    collision = (
        shape and f'<collision><origin rpy="1.5707963267949 0 0"/><geometry>{shape}</geometry></collision>'
    )
    return f"""<link name="{name}">{collision}<inertial><mass value="{mass}"/>
      <inertia ixx="{inertia}" ixy="0" ixz="0" iyy="{inertia}" iyz="0" izz="{inertia}"/></inertial></link>"""


def _joint(name, kind, parent, child, place, axis, limits=""):
    return f"""<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>
      <origin xyz="{place}"/><axis xyz="{axis}"/><limit effort="20" velocity="40" {limits}/></joint>"""


def _corner(name, ahead, left):
    place = f"{(ahead + 1) * WHEELBASE / 2} {left * TRACK / 2} 0"
    wheel = _link(f"{name}_wheel", 0.3, 4e-4, f'<cylinder radius="{RADIUS}" length="0.03"/>')
    if ahead < 0:
        return wheel + _joint(name, "continuous", "base_link", f"{name}_wheel", place, "0 1 0")
    knuckle, stops = f"{name}_knuckle", 'lower="-1.6" upper="1.6"'
    return (
        _link(knuckle, 0.1, 1e-4)
        + _joint(f"{name}_steering", "revolute", "base_link", knuckle, place, "0 0 1", stops)
        + wheel
        + _joint(name, "continuous", knuckle, f"{name}_wheel", "0 0 0", "0 1 0")
    )


# Its frame is in the middle of the rear axle, and its centre in the middle of the wheels.
CART = f"""<robot name="cart"><link name="base_link"/>{_link("centre", 5, 0.1)}
  {_joint("to_centre", "fixed", "base_link", "centre", f"{WHEELBASE / 2} 0 0", "0 0 1")}
  {"".join(_corner(name, *signs) for name, signs in CORNERS.items())}
</robot>"""

_REAR = {"traction_joints_names": ["rear_right", "rear_left"], "traction_track_width": TRACK}
_STEERED = {"wheelbase": WHEELBASE, "steering_joints_names": ["front_left_steering"]}
KINDS = {
    "diff_drive": (
        "diff_drive_controller/DiffDriveController",
        {
            "left_wheel_names": ["rear_left"],
            "right_wheel_names": ["rear_right"],
            "wheel_separation": TRACK,
            "wheel_radius": RADIUS,
        },
    ),
    "mecanum": (
        "mecanum_drive_controller/MecanumDriveController",
        {
            **{f"{corner}_wheel_command_joint_name": corner for corner in CORNERS},
            "kinematics.wheels_radius": RADIUS,
            "kinematics.sum_of_robot_center_projection_on_X_Y_axis": (WHEELBASE + TRACK) / 2,
            "base_frame_id": "centre",
            "reference_timeout": 0.5,
        },
    ),
    "husarion": (
        "mecanum_drive_controller/MecanumDriveController",
        {
            **{f"{corner}_wheel_name": corner for corner in CORNERS},
            "wheel_radius": RADIUS,
            "wheel_separation_x": WHEELBASE,
            "wheel_separation_y": TRACK,
            "base_frame_id": "centre",
        },
    ),
    "ackermann": (
        "ackermann_steering_controller/AckermannSteeringController",
        {
            **_REAR,
            **_STEERED,
            "steering_joints_names": ["front_right_steering", "front_left_steering"],
            "traction_wheels_radius": RADIUS,
        },
    ),
    "bicycle": (
        "bicycle_steering_controller/BicycleSteeringController",
        {**_STEERED, "traction_joints_names": ["rear_left"], "traction_wheel_radius": RADIUS},
    ),
    "tricycle_steering": (
        "tricycle_steering_controller/TricycleSteeringController",
        {**_REAR, **_STEERED, "traction_wheels_radius": RADIUS},
    ),
    "tricycle": (
        "tricycle_controller/TricycleController",
        {
            "traction_joint_name": "front_left",
            "steering_joint_name": "front_left_steering",
            "wheelbase": WHEELBASE,
            "wheel_radius": RADIUS,
        },
    ),
}


def kind(name, **changes):
    """Its type and parameters. In a name, a double underscore is a dot. None takes a parameter away."""
    declared, parameters = KINDS[name]
    changed = parameters | {key.replace("__", "."): value for key, value in changes.items()}
    return declared, {key: value for key, value in changed.items() if value is not None}


def file_text(**controllers):
    sections = {
        "controller_manager": {name: {"type": declared} for name, (declared, _) in controllers.items()}
    }
    sections |= {name: parameters for name, (_, parameters) in controllers.items()}
    return yaml.safe_dump(
        {name: {"ros__parameters": keys} for name, keys in sections.items()}, sort_keys=False
    )
