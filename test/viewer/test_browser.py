"""The view in a real browser, with a real node behind it."""

import re
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect
from sensor_msgs.msg import MultiDOFJointState
from std_srvs.srv import Trigger
from support.graph import Graph, by_name, trajectory
from viewer.browsing import LOCATE, SCENE, View
from viewer.serving import view_process

from pose_sim.model import load_model

LINKS = [link.name for link in load_model("arm").links]  # The scene's nodes are numbered in this order.
HAND = LINKS.index("hand")


@pytest.fixture(scope="module")
def served(browser):
    with Graph() as graph:
        view = View(graph, browser, "arm").open(1200, 600)
        view.page.wait_for_function(f"window.__viserMutable?.canvas && ({SCENE})().right < 1000")  # Docked.
        yield view


@pytest.fixture
def view(served):
    served.graph.call(Trigger, "pose_sim/resume")
    served.graph.call(Trigger, "pose_sim/reset")
    return served


def position_of(link, message):
    translation = message.transforms[list(message.joint_names).index(link)].translation
    return np.array([translation.x, translation.y, translation.z])


def drag_handle(view, link, start):
    """Drags the link's handle some way along z, and returns where it was left."""
    view.choose("Handle on", link)
    handle = view.wait_for("/handle", lambda node: np.allclose(node["world"], start, atol=1e-3))
    origin, arrow = np.array(handle["pixel"]), np.subtract(handle["z_pixel"], handle["pixel"])
    arrow /= np.linalg.norm(arrow)

    view.await_drawing()
    view.page.mouse.move(*(origin + 70 * arrow))
    view.page.mouse.down()
    view.page.mouse.move(*(origin + 120 * arrow))
    view.page.mouse.up()

    return view.wait_for("/handle", lambda node: np.linalg.norm(node["world"] - start) > 0.05)["world"]


def test_the_robot_follows_the_handle_on_one_link_and_then_on_another(view):
    poses = view.graph.listen(MultiDOFJointState, "pose_sim/link_poses")

    def follows(link):
        start = position_of(link, poses.next())
        target = drag_handle(view, link, start)
        reached = poses.until(lambda message: np.linalg.norm(position_of(link, message) - target) < 2e-4)
        return start, target, reached

    start, target, reached = follows("tool")
    assert target[:2] == pytest.approx(start[:2], abs=1e-3)  # The tool's z points down.
    hand = position_of("hand", reached)
    view.wait_for(f"/links/{HAND}", lambda node: np.allclose(node["world"], hand, atol=2e-3))

    view.states.until(lambda state: np.abs(state.velocity).max() < 1e-4)
    follows("link6")  # It could not, were the tool still held.

    release = view.page.get_by_role("button", name="Release links")
    release.click()
    expect(release).to_be_disabled()


def test_commands_given_while_paused_stay_in_place_with_a_ghost(view):
    poses = view.graph.listen(MultiDOFJointState, "pose_sim/link_poses")
    view.choose("Handle on", "tool")
    view.graph.call(Trigger, "pose_sim/pause")
    expect(view.page.get_by_role("button", name="Resume")).to_be_visible()
    tool, hand = position_of("tool", poses.next()), position_of("hand", poses.latest)

    target = drag_handle(view, "tool", tool)
    view.wait_for(f"/ghosts/{HAND}", lambda node: np.allclose(node["world"], hand + target - tool, atol=1e-3))
    view.page.get_by_role("slider").first.press("End")

    # The joint's target ends the link's. Once the handle is back, the controls follow the simulation again.
    x, _, z = hand
    turned = x * np.cos(2.9), x * np.sin(2.9), z
    view.wait_for(f"/ghosts/{HAND}", lambda node: np.allclose(node["world"], turned, atol=2e-3))
    view.wait_for("/handle", lambda node: np.allclose(node["world"], tool, atol=1e-3))
    expect(view.box(0)).to_have_value("2.9")
    assert by_name(view.states.next())["joint1"] == pytest.approx(0.0, abs=1e-3)

    view.graph.call(Trigger, "pose_sim/resume")
    view.states.until(lambda state: abs(by_name(state)["joint1"] - 2.9) < 1e-3)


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


def test_a_joint_alone_keeps_its_colour_and_every_axis_label_fits(view):
    plots = """() => Object.values(window.__viserTestpoints.uplots).map(({chart}) => {
        const axis = chart.axes[1], pen = document.createElement("canvas").getContext("2d");
        pen.font = axis.font[0];
        return {
            colours: Object.fromEntries(chart.series.slice(1).map(line => [line.label, line.stroke()])),
            ticks: axis._splits, labels: axis._values,
            spare: axis._size - axis.ticks.size - axis.gap
                - Math.max(...axis._values.map(label => pen.measureText(label).width)),
        };
    })"""

    def showing(count):
        def found():
            drawn = view.page.evaluate(plots)
            return len(drawn) == 2 and min(len(each["colours"]) for each in drawn) == count and drawn

        return view.graph.wait(found, "the plots")

    colour = showing(8)[0]["colours"]["joint7"]
    view.choose("Joints", "joint7")  # It bears next to nothing, so its labels have the most decimals.
    alone = showing(1)
    view.choose("Joints", "(all)")

    for plot in alone:
        assert plot["colours"]["joint7"] == colour
        assert [float(label.replace(",", "")) for label in plot["labels"]] == pytest.approx(plot["ticks"])
        assert plot["spare"] >= 0


def test_in_a_wide_window_the_scene_lies_between_the_panels(view):
    def between():
        scene = view.page.evaluate(SCENE)
        plots = view.page.get_by_text("Error, mrad or mm").bounding_box()
        controls = view.page.get_by_role("button", name="Reset").bounding_box()
        return plots and plots["x"] + plots["width"] <= scene["left"] < scene["right"] <= controls["x"]

    view.graph.wait(between, "the panels to dock")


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
