"""The view's process: where it listens, and how it ends."""

import signal
import socket
from urllib.parse import urlsplit

import psutil
import pytest
from sensor_msgs.msg import JointState
from support.graph import by_name, trajectory
from viewer.serving import start_view, view_process


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_it_listens_on_loopback_and_ends_with_the_node(graph, number, status):
    node, url = start_view(graph, "arm")
    view = view_process(node)
    assert [tuple(each.laddr) for each in view.net_connections()] == [("127.0.0.1", urlsplit(url).port)]

    assert node.stop(number) == status

    graph.wait(lambda: has_ended(view), "the view to end")
    assert "Traceback" not in node.output


def test_it_passes_over_a_busy_port_and_its_death_stops_nothing(graph):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        node, url = start_view(graph, "arm", f"--view-port={port}")
    assert urlsplit(url).port > port

    view_process(node).kill()

    graph.wait(lambda: "The view has ended" in node.output, "the warning")
    graph.publish("pose_sim/joint_trajectory", trajectory(["joint1"], [(0.2, [0.2])]))
    graph.listen(JointState, "joint_states").until(lambda state: abs(by_name(state)["joint1"] - 0.2) < 1e-3)
    assert node.stop() == 0


# A name with an empty label is malformed, so no name server is asked.
@pytest.mark.parametrize(
    ("flag", "cause"), [("--view-host=a..b", "view_host"), ("--view-port=70000", "view_port")]
)
def test_an_unusable_address_is_refused(graph, flag, cause):
    node = graph.start_sim("arm", args=["--view", flag])

    assert node.wait() == 2
    assert cause in node.output
