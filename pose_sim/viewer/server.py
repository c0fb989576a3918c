"""The view's process: serves the page, and draws one frame after another while a browser is open."""

import contextlib
import logging
import os
import sys
import time
from multiprocessing.connection import Connection

import viser

from pose_sim.viewer.controls import Controls
from pose_sim.viewer.messages import Frame, Request, Setup
from pose_sim.viewer.origins import guarding
from pose_sim.viewer.page import set_up_page
from pose_sim.viewer.plots import Plots
from pose_sim.viewer.scene import Scene

FRAME_PERIOD = 1 / 30


class _Server(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Refuses: a page that asks for this would get the view a public address, through an outside host."""


def serve(simulation: Connection) -> None:
    """Runs until the connection is closed."""
    setup: Setup = simulation.recv()
    with guarding(setup.host):
        server = _Server(setup.host, setup.port, label=setup.model.name, verbose=False)
    scene = Scene(server, setup.model)
    controls = Controls(server, setup.model, setup.tip_link, scene)
    plots = Plots(server, setup.model)
    set_up_page(server, setup.model.name, plots.panel, controls.enter)
    simulation.send(server.get_port())

    request = Request()
    while True:
        started = time.monotonic()
        if server.get_clients() or request.grab:  # The end of a push is told, even if its page was the last.
            request = controls.take_request()
            simulation.send(request)
            frame: Frame = simulation.recv()
            with server.atomic():
                link_poses = scene.show(frame, ghost=controls.ghost_wanted)
                controls.show(frame, link_poses)
                plots.show(frame, link_poses)
        if simulation.poll(max(0.0, started + FRAME_PERIOD - time.monotonic())):
            return  # Nothing comes unasked but the end.


def main() -> None:
    os.nice(5)  # On a busy machine, the simulation comes first.
    logging.basicConfig(format="%(levelname)s: the view: %(message)s")
    with contextlib.suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))


if __name__ == "__main__":
    main()
