"""In a narrow window, a robot with markup for names, a passive joint, and no link targets."""

from xml.sax.saxutils import quoteattr

import pytest
from playwright.sync_api import expect
from support.graph import Graph, by_name, trajectory
from viewer.browsing import SCENE, View
from viewer.serving import view_process

NAME = '"</script><img src=x: onerror=window.ran=1>'
ROBOT = f"""<robot name={quoteattr(NAME)}>
  <link name="post"><visual><geometry><box size="0.6 0.02 0.6"/></geometry></visual></link>
  <joint name={quoteattr(NAME)} type="continuous">
    <parent link="post"/><child link={quoteattr(NAME)}/><origin xyz="0 -0.2 0"/><axis xyz="0 0 1"/>
  </joint>
  <link name={quoteattr(NAME)}>
    <inertial><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="slide" type="prismatic">
    <parent link={quoteattr(NAME)}/><child link="ball"/><axis xyz="0 0 1"/>
    <limit lower="-1" upper="1" effort="100" velocity="10"/>
  </joint>
  <link name="ball">
    <inertial><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><box size="0.15 0.15 0.15"/></geometry></visual>
  </link>
</robot>"""
CONFIG = """
gravity: [0, 0, 0]
controller: {mode: explicit}
joints: {"*": {stiffness: 0, damping: 0}, slide: {stiffness: 100, damping: 20}}
"""
BALL = "/links/2"


@pytest.fixture(scope="module")
def view(browser):
    with Graph() as graph:
        yield View(graph, browser, ROBOT, f"--config={graph.file('odd.yaml', CONFIG)}").open(800, 600)


def test_names_stay_text(view):
    expect(view.page).to_have_title(NAME)
    expect(view.page.locator("label", has_text=NAME)).to_be_visible()
    expect(view.page.get_by_text(f"● {NAME}")).to_be_visible()  # In the legend.

    assert view.page.evaluate("[window.ran, document.querySelector('img[onerror]')]") == [None, None]


def test_no_control_is_offered_that_would_do_nothing(view):
    expect(view.status).to_contain_text("There is no handle: link targets need controller.mode: implicit")
    expect(view.page.get_by_text("Handle on")).to_be_hidden()
    expect(view.page.get_by_role("slider")).to_have_count(1)  # The passive joint's has no knob.

    view.enter(0, "1")

    expect(view.status).to_contain_text("No spring drives this joint")


def test_in_a_narrow_window_the_panels_leave_most_of_it_to_the_scene(view):
    view.wait_for(BALL)
    scene = view.page.evaluate(SCENE)

    assert scene["width"] > 450
    for part in (view.page.get_by_text("Error, mrad or mm"), view.page.get_by_role("button", name="Reset")):
        box = part.bounding_box()
        assert box["x"] + box["width"] <= scene["left"]


def test_a_typed_value_counts_once_it_is_entered_and_within_the_limits(view):
    box, slider = view.box(1), view.page.get_by_role("slider")

    def reaches(position):
        view.states.until(lambda state: abs(by_name(state)["slide"] - position) < 1e-3)

    box.focus()
    view.await_drawing()
    box.press("Control+a")
    box.press_sequentially("-0.", delay=200)
    view.graph.publish("pose_sim/joint_trajectory", trajectory(["slide"], [(0.1, [0.1])]))
    expect(slider).to_have_attribute("aria-valuenow", "0.1")  # The page is redrawn in the midst of typing.
    box.press("2")
    reaches(0.1)
    box.press("5")
    assert box.input_value() == "-0.25"
    expect(slider).to_have_attribute("aria-valuenow", "0.1")
    box.press("Enter")
    reaches(-0.25)

    view.enter(1, "1,5")
    expect(view.status).to_contain_text("'1,5' is not a number")
    expect(box).to_have_value("-0.25")

    view.enter(1, "15")
    expect(view.status).to_contain_text("slide goes from -1 to 1, so 15 became 1")
    reaches(1.0)
    expect(box).to_have_value("1")  # It shows the target in force, even one past a limit.
    view.enter(1, "0")
    reaches(0.0)


@pytest.mark.parametrize("end", ["letting go", "a view that hangs", "closing the page"])
def test_a_link_is_pushed_until(view, end):
    view.page.get_by_label("Push links").check()
    expect(view.status).to_contain_text("Drag a link to push it")
    x, y = view.wait_for(BALL, lambda node: abs(node["world"][2]) < 2e-3)["pixel"]
    view.await_drawing()
    view.page.mouse.move(x, y)
    view.page.mouse.down()
    view.page.mouse.move(x, y - 100, steps=2)
    view.states.until(lambda state: by_name(state)["slide"] > 0.02)
    expect(view.status).to_contain_text("Pushing with")
    process = view_process(view.node)

    try:
        {"letting go": view.page.mouse.up, "a view that hangs": process.suspend}.get(end, view.page.close)()
        view.states.until(lambda state: abs(by_name(state)["slide"]) < 1e-4)
    finally:
        process.resume()
    if end == "a view that hangs":
        view.page.mouse.up()
