"""The view's page in a browser, for tests."""

from sensor_msgs.msg import JointState
from support.graph import DEADLINE
from viewer.serving import start_view

# The page's own three.js objects, which viser exposes for tests.
LOCATE = """name => {
    const {nodeRefFromName, camera, canvas} = window.__viserMutable ?? {};
    const node = nodeRefFromName?.[name];
    if (!node) return null;
    const box = canvas.getBoundingClientRect();
    const three = node.getWorldPosition(node.position.clone());
    const world = nodeRefFromName[""].worldToLocal(three.clone()).toArray();
    const pixel = point => {
        const {x, y} = point.project(camera);
        return [box.left + (1 + x) / 2 * box.width, box.top + (1 - y) / 2 * box.height];
    };
    const z_pixel = pixel(node.localToWorld(three.clone().set(0, 0, 0.01)));
    return {world, pixel: pixel(three), z_pixel, visible: node.visible};
}"""
# With no GPU, a page that draws whenever it can leaves the processor to nothing else, such as its own clicks.
FEW_FRAMES = """{
    const draw = requestAnimationFrame, cancelled = new Set();
    let count = 0;
    window.cancelAnimationFrame = id => cancelled.add(id);
    window.requestAnimationFrame = callback => {
        const id = ++count;
        setTimeout(() => draw(time => cancelled.delete(id) || callback(time)), 200 - performance.now() % 200);
        return id;
    };
}"""
SCENE = "() => window.__viserMutable.canvas.getBoundingClientRect().toJSON()"


class View:
    def __init__(self, graph, browser, robot, *flags):
        self.graph, self._browser = graph, browser
        self.node, self.url = start_view(graph, robot, *flags)
        self.states = graph.listen(JointState, "joint_states")
        self.requests = []

    def open(self, width, height):
        self.page = page = self._browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(1000 * DEADLINE)
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("websocket", lambda socket: self.requests.append(socket.url))
        page.add_init_script(FEW_FRAMES)
        page.goto(f"{self.url}/?fixedDpr=0.2")  # With no GPU, each pixel is the processor's work.
        self.status = page.get_by_role("status").filter(visible=True)
        return self

    def await_drawing(self):
        """The pointer hits what was last drawn."""
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def choose(self, menu, option):
        self.page.get_by_label(menu, exact=True).first.click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def box(self, index):
        """The one beside a joint's slider."""
        return self.page.locator(".mantine-Slider-root + * input").nth(index)

    def enter(self, index, text):
        self.box(index).fill(text)
        self.box(index).press("Enter")

    def wait_for(self, name, condition=lambda node: True):
        """A visible node of the scene, once it satisfies the condition."""

        def found():
            node = self.page.evaluate(LOCATE, name)
            return node and node["visible"] and condition(node) and node

        return self.graph.wait(found, f"{name} in the scene")
