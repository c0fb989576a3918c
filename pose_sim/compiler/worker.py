"""The process that compiles. A thread could not be stopped, and would keep the compiler's memory.

It is kept for a while, because its first kernel takes seconds longer than the next.
"""

import atexit
import os
import queue
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import IO

from pose_sim.compiler import runtime
from pose_sim.errors import DeviceError

_IDLE = 30.0  # Seconds.
_DONE = b"built\n"


class Worker:
    """For one thread at a time, of the process that made it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.RLock()
        self._idle = threading.Timer(0, self._end)
        self._owner = os.getpid()
        atexit.register(self._kill)

    def build(self, folder: Path, machine: str) -> None:
        self._idle.cancel()
        with self._lock:
            try:
                self._build(folder, machine)
            except BaseException:
                self._end()
                raise
            self._idle = threading.Timer(_IDLE, self._end)
            self._idle.daemon = True
            self._idle.start()

    def _build(self, folder: Path, machine: str) -> None:
        if self._process is None or self._process.poll() is not None:
            self._end()
            self._process = self._start()
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        requests.write(f"{machine} {os.fsencode(folder.absolute()).hex()}\n".encode())
        runtime.warp()  # This process will need it next.
        said = []
        for line in answers:
            if line == _DONE:
                return
            said.append(line.decode(errors="replace"))
        raise DeviceError(f"The compiler ended with status {self._process.wait()}:\n{''.join(said[-20:])}")

    def _start(self) -> subprocess.Popen[bytes]:
        self._scratch = tempfile.TemporaryDirectory(prefix="pose_sim-", ignore_cleanup_errors=True)
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": self._scratch.name},
            start_new_session=True,  # Whether Ctrl-C ends it is for this process to say.
        )

    def _kill(self) -> None:
        if self._process and self._owner == os.getpid():
            self._process.kill()

    def _end(self) -> None:
        with self._lock:
            if self._process:
                with self._process, self._scratch:
                    self._kill()
                self._process = None


def _listen(requests: IO[str], waiting: queue.Queue[str]) -> None:
    for request in requests:
        waiting.put(request)
    os._exit(0)  # Whoever asked is gone, though a kernel may be half built.


def _serve() -> None:
    waiting: queue.Queue[str] = queue.Queue()
    threading.Thread(target=_listen, args=(sys.stdin, waiting), daemon=True).start()
    while True:
        machine, folder = waiting.get().split()
        runtime.build(Path(os.fsdecode(bytes.fromhex(folder))), machine)
        os.write(sys.stdout.fileno(), b"\n" + _DONE)


if __name__ == "__main__":
    _serve()
