"""Pushes on a free body with no gravity, seen through its ground truth."""

import math

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from ros.stepped import Stepped, values
from ros.world import CUBE, Entities, xyz
from sensors.messages import wrench_stamped, xyzw
from support.graph import Graph

MASS, MOMENT = 0.6, 0.001
FACING_Y = [0, 0, math.sqrt(0.5), math.sqrt(0.5)]


@pytest.fixture(scope="module")
def started():
    with Graph() as graph:
        config = {"base": "floating", "base_pose": [1, 2, 3, *FACING_Y], "gravity": [0, 0, 0]}
        node = Stepped(graph, CUBE, config)
        node.truth = graph.listen(Odometry, "pose_sim/ground_truth")
        node.now(node.truth)
        yield node


@pytest.fixture
def node(started):
    started.reset()
    return started


def truth_after(node, duration):
    node.run(duration)
    return node.now(node.truth)


def test_a_push_acts_in_its_links_axes_until_it_lapses(node):
    node.send("wrench", wrench_stamped("body", [3, 0, 0, 0, 0, 0]))
    truth = truth_after(node, 2)

    speed = 3 / MASS * 0.5
    assert (truth.header.frame_id, truth.child_frame_id) == ("world", "body")
    assert xyz(truth.twist.twist.linear) == pytest.approx([speed, 0, 0], abs=1e-9)
    # Implicit Euler is half a step ahead.
    assert xyz(truth.pose.pose.position) == pytest.approx([1, 2 + speed * 1.75, 3], abs=speed * 0.001)
    assert xyzw(truth.pose.pose.orientation) == pytest.approx(FACING_Y)


def test_a_push_turns_with_its_link(node):
    Entities(node.graph).set("thing", [0, 0, 0, 0, 0, 0, 1], [0, 0, 0, 0, 0, 4 * math.pi])
    node.send("wrench", wrench_stamped("body", [3, 0, 0, 0, 0, 0]))
    truth = truth_after(node, 0.5)

    # Over a whole turn it cancels.
    assert xyz(truth.twist.twist.linear) == pytest.approx([0, 0, 0], abs=1e-3)
    assert xyz(truth.twist.twist.angular) == pytest.approx([0, 0, 4 * math.pi])


def test_pushes_act_at_their_stamps_and_the_newer_replaces_the_older(node):
    node.send("wrench", wrench_stamped("body", np.zeros(6), node.time + 0.403))
    node.send("wrench", wrench_stamped("body", [0, 0, 0, 0.002, 0, 0], node.time + 0.305))

    assert xyz(truth_after(node, 1).twist.twist.angular) == pytest.approx([0.002 / MOMENT * 0.098, 0, 0])


def test_a_reset_drops_pushes(node):
    node.send("wrench", wrench_stamped("body", [3, 0, 0, 0, 0, 0]))
    node.send("wrench", wrench_stamped("body", [3, 0, 0, 0, 0, 0], node.time + 0.2))
    node.run(0.1)
    node.reset()

    assert xyz(truth_after(node, 0.5).twist.twist.linear) == [0, 0, 0]


def test_bad_pushes_are_named_and_dropped(node):
    node.send("wrench", wrench_stamped("bodi", [3, 0, 0, 0, 0, 0]))
    node.send("wrench", wrench_stamped("body", [3, 0, 0, 0, math.nan, 0]))

    assert xyz(truth_after(node, 0.1).twist.twist.linear) == [0, 0, 0]
    node.health.until(lambda health: values(health)["refused_commands"] == "2")
    assert "'bodi', is no link to push. Did you mean 'body'?" in node.process.output
    assert "The torque's y is nan." in node.process.output
