"""Messages as lists of numbers, and back."""

import numpy as np
from geometry_msgs.msg import Vector3, Wrench, WrenchStamped
from ros.world import xyz
from support.graph import set_seconds


def wrench_stamped(frame, wrench, stamp=0.0):
    force, torque = (Vector3(x=x, y=y, z=z) for x, y, z in np.reshape(wrench, (2, 3)).astype(float).tolist())
    message = WrenchStamped(wrench=Wrench(force=force, torque=torque))
    message.header.frame_id = frame
    set_seconds(message.header.stamp, stamp)
    return message


def wrench_in(message):
    return [*xyz(message.wrench.force), *xyz(message.wrench.torque)]


def xyzw(quaternion):
    return [*xyz(quaternion), quaternion.w]
