"""Real ROS processes for tests, and a client that waits for what they publish."""

import collections
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import rclpy
import yaml
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.signals import SignalHandlerOptions
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from support.domains import claim_domain

DEADLINE = (
    90.0  # Seconds. Enough for a cold compile on a loaded machine; only a failing test waits this long.
)

_spare_domains = []


class Process:
    def __init__(self, argv, env, log, cwd=None):
        self._log = log
        with log.open("w") as output:
            self.popen = subprocess.Popen(
                [str(word) for word in argv], env=env, cwd=cwd, stdout=output, stderr=subprocess.STDOUT
            )
        self.pid = self.popen.pid
        self.may_end = False

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def wait(self):
        """The exit status of a process that is expected to end."""
        self.may_end = True
        return self.popen.wait(DEADLINE)

    def stop(self, number=signal.SIGINT):
        self.may_end = True
        self.popen.send_signal(number)
        try:
            return self.wait()
        finally:
            self.popen.kill()


class Listener:
    def __init__(self, graph, message_type, topic, qos):
        self._graph, self._topic = graph, topic
        self._messages = collections.deque(maxlen=100_000)
        self.subscription = graph.node.create_subscription(message_type, topic, self._keep, qos)

    def _keep(self, message):
        self._messages.append(message)

    @property
    def messages(self):
        return list(self._messages)

    @property
    def latest(self):
        return self._graph.wait(lambda: self._messages and self._messages[-1], f"a message on {self._topic}")

    def clear(self):
        self._messages.clear()

    def next(self):
        seen = self._messages[-1] if self._messages else None
        return self.until(lambda message: message is not seen)

    def until(self, predicate):
        """The newest message, once it satisfies the predicate."""

        def newest():
            message = self._messages[-1] if self._messages else None
            return message is not None and predicate(message) and message

        return self._graph.wait(newest, lambda: f"{self._topic}, whose last was {self.messages[-1:]}")


class Graph:
    """A DDS domain on this machine that nothing else uses, and a client node in it."""

    def __enter__(self):
        self.domain = _spare_domains.pop() if _spare_domains else claim_domain()
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        self._folder = tempfile.TemporaryDirectory(prefix="pose_sim-")
        self.env = {**os.environ, "ROS_DOMAIN_ID": str(self.domain), "ROS_LOG_DIR": self._folder.name}
        self.processes, self._publishers, self._clients, self._connected = [], {}, {}, set()
        self.context = rclpy.Context()
        rclpy.init(
            args=[],
            context=self.context,
            domain_id=self.domain,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.node = rclpy.create_node("client", context=self.context, start_parameter_services=False)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self._closing = False
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        try:
            for process in self.processes:
                process.popen.send_signal(signal.SIGCONT)
                process.stop()
        finally:
            self._closing = True
            self._thread.join()
            self.executor.shutdown()
            self.node.destroy_node()
            self.context.try_shutdown()
            self._folder.cleanup()
            _spare_domains.append(self.domain)

    def _spin(self):
        while not self._closing:
            self.executor.spin_once(timeout_sec=0.05)

    def file(self, name, text):
        """A new file that lasts as long as the graph."""
        path = Path(tempfile.mkdtemp(dir=self._folder.name), name)
        path.write_text(text)
        return path

    def start(self, argv, env=None, cwd=None):
        self.processes.append(Process(argv, {**self.env, **(env or {})}, self.file("log", ""), cwd))
        return self.processes[-1]

    def start_sim(self, robot=None, config=None, *, namespace="", args=(), env=None, **parameters):
        """`pose_sim run`, on a robot's path, name or text, and a configuration's path or mapping."""
        argv = [sys.executable, "-c", "import sys, pose_sim.cli; sys.exit(pose_sim.cli.main())", "run"]
        if robot is not None:
            argv.append(self.file("robot.urdf", robot) if "<" in str(robot) else robot)
        if config is not None:
            as_file = isinstance(config, dict) and self.file(
                "config.yaml", yaml.safe_dump(config, sort_keys=False)
            )
            argv += ["--config", as_file or config]
        argv += [*args, "--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"]
        for name, value in parameters.items():
            argv += ["-p", f"{name}:={str(value).lower() if isinstance(value, bool) else value}"]
        return self.start(argv, env)

    def wait(self, condition, what="a condition"):
        """The condition's first true value."""
        deadline = time.monotonic() + DEADLINE
        while not (value := condition()):
            died = [each.pid for each in self.processes if not each.may_end and each.popen.poll() is not None]
            if died or time.monotonic() > deadline:
                cause = f"Processes {died} ended" if died else "Timed out"
                outputs = "\n".join(process.output[-6000:] for process in self.processes)
                raise AssertionError(
                    f"{cause} while waiting for {what() if callable(what) else what}.\n{outputs}"
                )
            time.sleep(0.002)
        return value

    def result(self, future):
        self.wait(future.done, "a response")
        return future.result()

    def listen(self, message_type, topic, qos=1000):
        return Listener(self, message_type, topic, qos)

    def publisher(self, message_type, topic):
        """A publisher that has a subscriber."""
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(message_type, topic, 1000)
        self.wait(self._publishers[topic].get_subscription_count, f"a subscriber to {topic}")
        return self._publishers[topic]

    def publish(self, topic, message):
        """A service that is called next comes after the message.

        Only the first message can be overtaken, if the subscriber has yet to discover the publisher. Later
        ones are not waited for, since acknowledgements come seconds apart.
        """
        publisher = self.publisher(type(message), topic)
        publisher.publish(message)
        if topic not in self._connected:
            patience = rclpy.duration.Duration(seconds=0.1)
            self.wait(lambda: publisher.wait_for_all_acked(patience), f"{topic} to arrive")
            self._connected.add(topic)

    def call(self, service_type, name, request=None):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service_type, name)
        self.wait(self._clients[name].service_is_ready, f"the service {name}")
        return self.result(self._clients[name].call_async(request or service_type.Request()))

    def set_parameters(self, values, node="pose_sim"):
        """Sets all or none."""
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        request = SetParametersAtomically.Request(parameters=parameters)
        return self.call(SetParametersAtomically, f"{node}/set_parameters_atomically", request).result

    def get_parameter(self, name, node="pose_sim"):
        response = self.call(GetParameters, f"{node}/get_parameters", GetParameters.Request(names=[name]))
        return parameter_value_to_python(response.values[0]) if response.values else None


def seconds(stamp):
    return stamp.sec + stamp.nanosec / 1e9


def set_seconds(stamp, value):
    stamp.sec, stamp.nanosec = divmod(round(value * 1e9), 10**9)


def by_name(state, field="position"):
    return dict(zip(state.name, getattr(state, field), strict=True))


def trajectory(names, points, stamp=0.0):
    """A JointTrajectory through (time, positions) or (time, positions, velocities)."""
    message = JointTrajectory(joint_names=list(names))
    set_seconds(message.header.stamp, stamp)
    for when, *rows in points:
        fields = zip(("positions", "velocities", "accelerations"), rows, strict=False)
        point = JointTrajectoryPoint(**{field: [float(value) for value in row] for field, row in fields})
        set_seconds(point.time_from_start, when)
        message.points.append(point)
    return message
