"""A robot and its file of controllers, run as the node runs them but with no ROS."""

import numpy as np

from pose_sim import Simulator, rotations
from pose_sim.control.commander import Commander
from pose_sim.control.controllers.bases.controller import BaseController
from pose_sim.control.controllers.bases.odometry import Twist
from pose_sim.control.controllers.manager import Manager
from pose_sim.control.controllers.selection import Selection


class Rig:
    def __init__(self, robot, controllers="", config=None, *, ground=True, **xacro_args):
        bringup = Selection(
            str(robot), config, xacro_args, {"controllers": str(controllers)}, ground=ground
        ).load()
        self.commander = Commander(Simulator(bringup.model))
        self.sim = self.commander.sim
        self.manager = Manager(self.commander, bringup.controllers(), bringup.update_rate)
        self.said = "\n".join([*self.manager.warnings, *bringup.notes])
        served = self.manager.controllers.values()
        self.base = next((each for each in served if isinstance(each, BaseController)), None)

    def run(self, seconds, twist=None):
        """The twist is sent in every cycle."""
        for _ in range(round(seconds / self.base.period)):
            self.commander.advance(round(self.base.period / self.sim.time_step))
            if twist is not None:
                self.base.command(Twist(*twist), self.commander.time)
            for controller in self.manager.controllers.values():
                if controller.state == "active":
                    controller.update()

    @property
    def truth(self):
        """x, y and heading."""
        pose = self.sim.link_pose(self.base.chassis.link)[0]
        return np.array([*pose[:2], rotations.log(pose[3:])[2]])

    @property
    def odometry(self):
        pose = self.base.drive.odometry.pose
        return np.array([*pose[:2], rotations.log(pose[3:])[2]])
