"""Dropping, dragging and seeing objects, in a real browser."""

import numpy as np
import pytest
import yaml
from playwright.sync_api import expect
from ros.world import UPRIGHT, WITH_CONTACT, Entities, collision, urdf
from std_srvs.srv import Trigger
from support.graph import Graph
from viewer.browsing import LOCATE, View

# Nodes are numbered as they come, so this finds those that are there now.
OBJECTS = r"""() => Object.entries(window.__viserMutable.nodeRefFromName)
    .filter(([name, node]) => node && /^\/objects\/\d+$/.test(name)).map(([name]) => name)"""


@pytest.fixture(scope="module")
def served(browser):
    with Graph() as graph:
        config = graph.file("config.yaml", yaml.safe_dump(WITH_CONTACT))
        view = View(graph, browser, "arm", f"--config={config}").open(800, 600)
        view.wait_for("/handle")
        yield view


@pytest.fixture
def view(served):
    served.graph.call(Trigger, "pose_sim/resume")
    served.graph.call(Trigger, "pose_sim/reset")
    served.graph.wait(lambda: not served.page.evaluate(OBJECTS), "the objects to go")
    return served


def node_at(view, position):
    """The name of the object's node that is drawn there."""

    def found():
        nodes = {name: view.page.evaluate(LOCATE, name) for name in view.page.evaluate(OBJECTS)}
        near = (
            name for name, node in nodes.items() if node and np.allclose(node["world"], position, atol=1e-3)
        )
        return next(near, None)

    return view.graph.wait(found, "the object")


def take_hold(view, name, pixels_up):
    start = np.array(view.wait_for(name)["pixel"])
    view.await_drawing()
    view.page.mouse.move(*start)
    view.page.mouse.down()
    view.page.mouse.move(*(start - [0, pixels_up]), steps=2)


def test_a_dropped_box_lands_and_can_be_lifted_but_not_dragged_through_the_floor(view):
    world = Entities(view.graph)
    view.page.get_by_role("button", name="Drop a box").click()
    expect(view.status).to_contain_text("a floor came with the box")
    assert world.names == ["arm", "box_1", "floor"]
    view.graph.wait(lambda: world.pose("box_1")[2] < 0.05 and abs(world.twist("box_1")).max() < 1e-4, "rest")
    rest = world.pose("box_1")
    box = node_at(view, rest[:3])

    view.page.get_by_label("Contact forces").check()
    view.wait_for("/forces")
    take_hold(view, box, 60)
    view.graph.wait(lambda: world.pose("box_1")[2] > rest[2] + 0.05, "the box to rise")
    view.graph.wait(lambda: not view.page.evaluate(LOCATE, "/forces"), "the arrows to go")

    view.page.mouse.move(*(np.add(view.wait_for(box)["pixel"], (0, 120))))
    view.wait_for("/forces")
    assert world.pose("box_1")[2] == pytest.approx(rest[2], abs=1e-3)
    view.page.mouse.up()
    view.page.get_by_label("Contact forces").uncheck()


def test_a_fixed_object_is_dragged_while_paused_and_shows_its_collision_shape(view):
    world, name, start = Entities(view.graph), "<img src=x>/a", [0.3, -0.3, 0.2]
    view.graph.call(Trigger, "pose_sim/pause")
    view.page.get_by_label("Drag fixed").check()
    world.spawn(name, urdf(collision("<sphere radius='0.06'/>"), mass=0), [*start, *UPRIGHT])
    ball = node_at(view, start)

    take_hold(view, ball, 40)
    view.graph.wait(lambda: world.pose(name)[2] > 0.23, "the ball to rise")
    view.page.mouse.up()

    view.page.get_by_label("Collision shapes").check()
    view.wait_for(f"{ball}/collider/0")
    view.wait_for("/links/0/collider/1")
    view.page.get_by_label("Collision shapes").uncheck()
    view.wait_for("/links/0/0")
    assert not view.page.locator("img[src=x]").count()
