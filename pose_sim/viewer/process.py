"""The simulation's end of the view: starts the view's process, and answers it without ever waiting."""

import importlib.util
import logging
import multiprocessing
import queue
import socket
import subprocess
import sys
import threading
from collections.abc import Callable

from pose_sim.errors import ConfigError
from pose_sim.viewer.messages import Frame, Request, Setup

logger = logging.getLogger(__name__)


class Viewer:
    """Serves the view until it is closed, or this process ends."""

    def __init__(self, setup: Setup) -> None:
        if importlib.util.find_spec("viser") is None:
            raise ModuleNotFoundError("The view needs viser", name="viser")
        _check_host(setup.host)
        self._requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
        self._frames: queue.SimpleQueue[Frame | None] = queue.SimpleQueue()
        self._closed = False
        self._connection, their_end = multiprocessing.Pipe()
        with their_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "pose_sim.viewer.server", str(their_end.fileno())],
                pass_fds=[their_end.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,  # viser's banner.
                process_group=0,  # Out of Ctrl-C's reach: it ends when the connection does.
            )
        self._courier = threading.Thread(target=self._converse, args=[setup], name="view", daemon=True)
        self._courier.start()

    def answer(self, respond: Callable[[Request], Frame]) -> None:
        """If the view is waiting for a frame, has `respond` carry out its request and describe the world."""
        if not self._requests.empty():
            self._frames.put(respond(self._requests.get()))

    def close(self) -> None:
        self._closed = True
        self._process.kill()  # It holds nothing to save.
        self._process.wait()
        self._frames.put(None)
        self._courier.join()

    def _converse(self, setup: Setup) -> None:
        """Does all the waiting for the other process."""
        try:
            with self._connection as view:
                view.send(setup)
                host = f"[{setup.host}]" if ":" in setup.host else setup.host
                logger.info("The view is at http://%s:%d", host, view.recv())
                while not self._closed:
                    self._requests.put(view.recv())
                    view.send(self._frames.get())
        except (EOFError, OSError):
            if not self._closed:
                logger.warning("The view has ended. The simulation goes on.")


def _check_host(host: str) -> None:
    """viser takes any failure to listen for a busy port, and after a thousand more ports it hangs."""
    try:
        family, kind, _, _, address = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0]
        with socket.socket(family, kind) as probe:
            probe.bind(address)
    except (OSError, UnicodeError) as error:
        raise ConfigError(
            f"view_host {host!r} is not an address of this machine ({error}). "
            "127.0.0.1 serves this machine alone, and 0.0.0.0 every network that it is on."
        ) from None
