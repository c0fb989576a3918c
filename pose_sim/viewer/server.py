"""The view's process: serves the page, and draws one frame after another while a browser is open."""

import contextlib
import logging
import os
import sys
import time
from multiprocessing.connection import Connection

import viser

from pose_sim.viewer.controls import Controls
from pose_sim.viewer.messages import Frame, Setup
from pose_sim.viewer.plots import Plots
from pose_sim.viewer.scene import ACCENT, Scene

FRAME_PERIOD = 1 / 30


class _Server(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Refuses: a page that asks for this would get the view a public address, through an outside host."""


def serve(simulation: Connection) -> None:
    """Runs until the connection is closed."""
    setup: Setup = simulation.recv()
    server = _Server(setup.host, setup.port, label=setup.model.name, verbose=False)
    server.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False, brand_color=ACCENT)
    scene = Scene(server, setup.model)
    controls = Controls(server, setup.model, setup.tip_link)
    plots = Plots(server, setup.model)
    simulation.send(server.get_port())

    while True:
        started = time.monotonic()
        if server.get_clients():
            simulation.send(controls.take_request())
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
