"""A small robot for the controllers' tests, and its controllers with no ROS around them."""

import numpy as np

from pose_sim import Simulator
from pose_sim.control.commander import Commander
from pose_sim.control.controllers.manager import Manager
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.controllers.trajectory import Points
from pose_sim.control.controllers.trajectory_controller import Trajectory
from pose_sim.control.controllers.type_names import TRAJECTORY


def _link(name, mass):
    return f"""<link name="{name}"><inertial><mass value="{mass}"/>
      <inertia ixx="0.01" ixy="0" ixz="0" iyy="0.01" iyz="0" izz="0.01"/></inertial></link>"""


# No joint carries a gravity load, so efforts are those of the motion alone.
ROBOT = f"""<robot name="rig">
  <link name="base"/> {_link("turret", 1)} {_link("hand", 1)} {_link("jaw", 0.1)}
  <joint name="pan" type="revolute"><parent link="base"/><child link="turret"/><axis xyz="0 0 1"/>
    <limit lower="-2" upper="2" effort="10" velocity="3"/></joint>
  <joint name="roll" type="continuous"><parent link="turret"/><child link="hand"/><axis xyz="0 0 1"/>
    <limit effort="10" velocity="6"/></joint>
  <joint name="finger" type="prismatic"><parent link="hand"/><child link="jaw"/><axis xyz="1 0 0"/>
    <limit lower="0" upper="0.08" effort="40" velocity="0.2"/></joint>
</robot>"""
ARM = ("pan", "roll")

# Gravity pulls it towards its upper limit, with up to 9.81 N·m.
BOOM = """<robot name="boom"><link name="base"/>
  <link name="boom"><inertial><origin xyz="0.5 0 0"/><mass value="2"/>
    <inertia ixx="0.01" ixy="0" ixz="0" iyy="0.01" iyz="0" izz="0.01"/></inertial></link>
  <joint name="lift" type="revolute"><parent link="base"/><child link="boom"/><axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" effort="100" velocity="2"/></joint>
</robot>"""


class Rig:
    def __init__(self, *declarations, robot=ROBOT, config=None):
        self.commander = Commander(Simulator(robot, config))
        self.sim = self.commander.sim
        self.manager = Manager(self.commander, declarations)
        self.controller = next(iter(self.manager.controllers.values()), None)

    @classmethod
    def arm(cls, **parameters):
        """One trajectory controller. A double underscore in a parameter's name is a dot."""
        dotted = {name.replace("__", "."): value for name, value in parameters.items()}
        return cls(Declaration("arm", TRAJECTORY, {"joints": ARM, **dotted}))

    def run(self, seconds):
        """In ticks of 10 ms, as the node does."""
        for _ in range(round(seconds / 0.01)):
            self.commander.advance(10)
            for controller in self.manager.controllers.values():
                controller.update()

    def trajectory(self, *points, joints=ARM, stamp=None):
        """Each point is a time, then any of positions, velocities, accelerations and efforts, or None."""
        tables = np.full((4, len(points), len(joints)), np.nan)
        for index, (_, *rows) in enumerate(points):
            for table, row in zip(tables, rows, strict=False):
                table[index] = np.nan if row is None else row
        start = self.commander.time if stamp is None else stamp
        times = np.array([point[0] for point in points], float)
        return Trajectory(joints, Points(times, *tables), start, stamped=stamp is not None)

    def start(self, *points, tolerances=None, **options):
        return self.controller.start(self.trajectory(*points, **options), tolerances)

    @property
    def setpoint(self):
        return self.commander.setpoint().position[:2]

    @property
    def positions(self):
        return self.sim.positions[0, :2]


def result(goal):
    assert not goal.active
    return goal.result.result()
