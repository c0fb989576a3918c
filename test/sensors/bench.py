"""A bench with a turntable, a wrist that holds a tool, and a weight that falls."""

from moveit.rig import Rig

from pose_sim.control.controllers.parameters import Declaration

FORCE_TORQUE = "force_torque_sensor_broadcaster/ForceTorqueSensorBroadcaster"
IMU = "imu_sensor_broadcaster/IMUSensorBroadcaster"
FALLING = {"joints": {"drop": {"stiffness": 0, "damping": 0}}}


def _part(link, joint, kind, parent, more, centre="0 0 0", mass=1):
    inertial = f"""<inertial><origin xyz="{centre}"/><mass value="{mass}"/>
      <inertia ixx="0.01" ixy="0" ixz="0" iyy="0.01" iyz="0" izz="0.01"/></inertial>"""
    return f"""<link name="{link}">{inertial if mass else ""}</link>
      <joint name="{joint}" type="{kind}"><parent link="{parent}"/><child link="{link}"/>{more}</joint>"""


def bench(*gazebo):
    """The tool's z points down at the start, and its x once the wrist has turned by -π/2."""
    wrist = '<origin rpy="0 3.141592653589793 0"/><axis xyz="0 1 0"/>'
    rail = '<axis xyz="0 0 1"/><limit lower="-1e4" upper="1" effort="9" velocity="1e3"/>'
    return f"""<robot name="bench"><link name="base"/>
      {_part("table", "turn", "continuous", "base", '<axis xyz="0 0 1"/>')}
      {_part("rim", "rim_mount", "fixed", "table", '<origin xyz="0.5 0 0"/>', mass=0)}
      {_part("flange", "wrist", "continuous", "base", wrist)}
      {_part("tool", "cell", "fixed", "flange", "", centre="0 0 0.1")}
      {_part("weight", "drop", "prismatic", "base", rail)}
      {"".join(gazebo)}</robot>"""


def gazebo(reference, kind, pose="", inside=""):
    """A sensor that is named `sensor`."""
    sensor = f'<sensor name="sensor" type="{kind}">{pose}<{kind}>{inside}</{kind}></sensor>'
    return f'<gazebo reference="{reference}">{sensor}</gazebo>'


def broadcaster(kind, frame, name="broadcaster", **parameters):
    """A double underscore in a parameter's name is a dot."""
    dotted = {key.replace("__", "."): value for key, value in parameters.items()}
    return Declaration(name, kind, {"sensor_name": "sensor", "frame_id": frame, **dotted})


def on_bench(*declarations, tags="", **config):
    return Rig(*declarations, robot=bench(tags), config=FALLING | config)
