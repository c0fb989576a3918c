"""The view in a real browser, with a real node behind it."""

import os
import re
import shutil
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from sensor_msgs.msg import JointState, MultiDOFJointState
from std_srvs.srv import Trigger
from support.graph import DEADLINE, Graph, by_name, trajectory
from viewer.serving import start_view, view_process

from pose_sim.model import load_model

# The page's own three.js objects, which viser exposes for tests.
LOCATE = """name => {
    const {nodeRefFromName, camera, canvas} = window.__viserMutable ?? {};
    const node = nodeRefFromName?.[name];
    if (!node) return null;
    const box = canvas.getBoundingClientRect();
    const three = node.getWorldPosition(node.position.clone());
    const world = nodeRefFromName[""].worldToLocal(three.clone()).toArray();
    const {x, y} = three.project(camera);
    const pixel = [box.left + (1 + x) / 2 * box.width, box.top + (1 - y) / 2 * box.height];
    return {world, pixel, visible: node.visible};
}"""
LINKS = [link.name for link in load_model("arm").links]  # The scene's nodes are numbered in this order.
HAND = LINKS.index("hand")


class View:
    def __init__(self, graph, page):
        self.graph, self.page = graph, page
        self.node, self.url = start_view(graph, "arm")
        self.states = graph.listen(JointState, "joint_states")
        self.requests = []
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("websocket", lambda socket: self.requests.append(socket.url))
        page.goto(f"{self.url}/?fixedDpr=0.2")  # With no GPU, each pixel is the processor's work.

    def wait_for(self, name, condition=lambda node: True):
        """A visible node of the scene, once it satisfies the condition."""

        def found():
            node = self.page.evaluate(LOCATE, name)
            return node and node["visible"] and condition(node) and node

        return self.graph.wait(found, f"{name} in the scene")


@pytest.fixture(scope="module")
def page():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium or google-chrome on the path")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 1100, "height": 600})
        page.set_default_timeout(1000 * DEADLINE)
        expect.set_options(timeout=1000 * DEADLINE)
        yield page
        browser.close()


@pytest.fixture(scope="module")
def served(page):
    with Graph() as graph:
        yield View(graph, page)


@pytest.fixture
def view(served):
    served.graph.call(Trigger, "pose_sim/resume")
    served.graph.call(Trigger, "pose_sim/reset")
    return served


def position_of(link, message):
    translation = message.transforms[list(message.joint_names).index(link)].translation
    return np.array([translation.x, translation.y, translation.z])


def test_the_robot_follows_the_dragged_handle(view):
    poses = view.graph.listen(MultiDOFJointState, "pose_sim/link_poses")
    start = position_of("tool", poses.next())
    x, y = view.wait_for("/handle", lambda node: np.allclose(node["world"], start, atol=1e-3))["pixel"]

    view.page.mouse.move(x, y + 65)  # On the tool's z arrow, which points down.
    view.page.mouse.down()
    view.page.mouse.move(x, y + 115, steps=4)
    view.page.mouse.up()

    target = view.wait_for("/handle", lambda node: node["world"][2] < start[2] - 0.05)["world"]
    assert target[:2] == pytest.approx(start[:2], abs=1e-3)
    reached = poses.until(lambda message: np.linalg.norm(position_of("tool", message) - target) < 1e-3)
    hand = position_of("hand", reached)
    view.wait_for(f"/links/{HAND}", lambda node: np.allclose(node["world"], hand, atol=2e-3))


def test_a_slider_moves_its_joint_and_follows_other_commands(view):
    slider = view.page.get_by_role("slider").first
    slider.press("End")
    view.states.until(lambda state: abs(by_name(state)["joint1"] - 2.9) < 1e-3)  # Its upper limit.

    view.graph.publish("pose_sim/joint_trajectory", trajectory(["joint1"], [(0.2, [2.5])]))

    expect(slider).to_have_attribute("aria-valuenow", "2.5")


def test_while_paused_the_ghost_stands_at_the_target(view):
    view.page.get_by_role("button", name="Pause").click()
    expect(view.page.get_by_role("button", name="Resume")).to_be_visible()
    view.graph.publish("pose_sim/joint_trajectory", trajectory(["joint1"], [(0.0, [np.pi / 2])]))
    assert view.graph.call(Trigger, "pose_sim/step").success

    x, _, z = view.wait_for(f"/links/{HAND}", lambda node: abs(node["world"][1]) < 1e-3)["world"]
    view.wait_for(f"/ghosts/{HAND}", lambda node: np.allclose(node["world"], (0, x, z), atol=2e-3))

    view.page.get_by_role("button", name="Resume").click()
    view.states.until(lambda state: abs(by_name(state)["joint1"] - np.pi / 2) < 1e-3)


def test_at_rest_no_ghost_is_left_behind(view):
    view.graph.publish("pose_sim/joint_trajectory", trajectory(["finger_joint"], [(0.2, [0.04])]))
    expect(view.page.get_by_role("slider").last).to_have_attribute("aria-valuenow", "0.04")

    def ghosts():
        return [
            node
            for i in range(len(LINKS))
            if (node := view.page.evaluate(LOCATE, f"/ghosts/{i}")) and node["visible"]
        ]

    view.graph.wait(lambda: not ghosts(), "the ghosts of both fingers to go")


def test_the_effort_plot_ends_on_the_published_efforts(view):
    newest = """() => Object.values(window.__viserTestpoints.uplots ?? {})
        .find(({chart}) => chart.root.textContent.includes("Effort"))
        ?.chart.data.slice(1).map(line => line.at(-1))"""

    def agree():
        plotted, efforts = view.page.evaluate(newest), list(view.states.latest.effort)[:8]
        return (
            len(plotted or ()) == 8
            and max(map(abs, plotted)) > 5
            and np.allclose(plotted, efforts, atol=0.01)
        )

    view.graph.wait(agree, "the plot")


def test_the_page_asks_no_other_host_for_anything(view):
    view.wait_for("/handle")

    hosts = {urlsplit(url).netloc for url in view.requests if not re.match("blob:|data:", url)}
    assert hosts == {urlsplit(view.url).netloc}


def test_the_simulation_goes_on_while_the_view_hangs(view):
    view.wait_for("/handle")
    process = view_process(view.node)

    process.suspend()
    try:
        view.graph.publish("pose_sim/joint_trajectory", trajectory(["joint1"], [(1.0, [0.5])]))
        view.states.until(lambda state: abs(by_name(state)["joint1"] - 0.5) < 1e-3)
    finally:
        process.resume()

    expect(view.page.get_by_role("slider").first).to_have_attribute("aria-valuenow", "0.5")
