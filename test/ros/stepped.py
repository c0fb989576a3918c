"""A paused node on simulation time, stepped by hand so that nothing depends on the machine's load."""

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from support.graph import seconds


class Stepped:
    def __init__(self, graph, robot, config=None, **parameters):
        self.graph = graph
        self.process = graph.start_sim(robot, config, publish_clock=True, start_paused=True, **parameters)
        self.states = graph.listen(JointState, "joint_states")
        self.health = graph.listen(DiagnosticArray, "/diagnostics")
        self.names = list(self.states.latest.name)
        self.time, self._steps_per_call = 0.0, 1

    def send(self, topic, message):
        self.graph.publish(f"pose_sim/{topic}", message)

    def run(self, duration):
        """The state after so many seconds."""
        if (steps := round(duration * 1000)) != self._steps_per_call:
            result = self.graph.set_parameters({"steps_per_call": steps})
            assert result.successful, result.reason
            self._steps_per_call = steps
        assert self.graph.call(Trigger, "pose_sim/step").success
        self.time += steps / 1000
        return self.now(self.states)

    def now(self, listener):
        return listener.until(lambda message: abs(seconds(message.header.stamp) - self.time) < 1e-6)

    def reset(self):
        assert self.graph.call(Trigger, "pose_sim/reset").success
        self.run(0.01)
        self.states.clear()


def values(diagnostics):
    return {value.key: value.value for value in diagnostics.status[0].values}


def pose_stamped(pose, frame=""):
    x, y, z, qx, qy, qz, qw = map(float, pose)
    message = PoseStamped(
        pose=Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=qx, y=qy, z=qz, w=qw))
    )
    message.header.frame_id = frame
    return message


def pose_of(transform):
    position, rotation = transform.translation, transform.rotation
    return [position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w]
