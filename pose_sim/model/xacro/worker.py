"""The program that runs xacro. Only this file imports it, or knows its private names.

xacro evaluates Python, and only the kernel can stop every expression, so it gets a process with limits.
This file is run by its path and imports nothing of pose_sim, so that it starts quickly. It reads a job, asks
its parent for each package and file, and reports the outcome: one line of JSON for each message.
"""

import errno
import io
import json
import os
import resource
import signal
import time
from types import FrameType
from typing import Any, NoReturn
from xml.dom import minidom

import xacro
from xacro import substitution_args

PRIVATE_NAMES = {
    xacro: ("filestack", "init_stacks", "macrostack", "substitution_args_context"),
    substitution_args: ("_eval_dict", "_eval_find"),
}
_TIME_TO_REPORT = 0.2  # s


class WatchedArguments(dict[str, str]):
    """xacro's arguments, which remember whether it asked for them."""

    def __init__(self, given: dict[str, str]) -> None:
        super().__init__(given)
        self.used: set[object] = set()
        self.unset: str | None = None

    def __contains__(self, name: object) -> bool:
        self.used.add(name)
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        if name not in self:
            self.unset = name
        return super().__getitem__(name)


def main() -> None:
    job = json.loads(input())
    arguments = WatchedArguments(job["arguments"])
    _hook(job["path"])
    _limit(job["seconds"], job["memory"])
    outcome: dict[str, Any]
    try:
        document = minidom.parseString(job["text"])
        xacro.process_doc(document, mappings=arguments)
        text = document.toprettyxml(indent="  ")
        outcome = {"text": text} if len(text) <= job["length"] else {"exceeded": "length"}
    except Exception as error:  # Its expressions can raise anything.
        outcome = _failure(error) | {"unset": arguments.unset}
    _report(arguments={name: value for name, value in arguments.items() if name in arguments.used}, **outcome)


def _hook(path: str) -> None:
    """xacro has no hooks for finding packages or reading files."""

    def find(package: str) -> str:
        return str(_ask("find", package))

    def open_file(name: str) -> io.StringIO:
        # Only an include's name is on the stack before it is opened.
        text = _ask("include" if name.endswith(xacro.filestack[-1]) else "read", name)
        if text is None:
            raise FileNotFoundError(errno.ENOENT, "no such file", name)
        file = io.StringIO(text)
        file.name = name
        return file

    xacro.init_stacks(path)
    xacro.open = open_file
    xacro.substitution_args_context["filename"] = path
    substitution_args._eval_find = substitution_args._eval_dict["find"] = find


def _limit(seconds: int, memory: int) -> None:
    """Processor time, unlike the clock's, does not run out sooner on a busy machine."""

    def give_up(number: int, frame: FrameType | None) -> None:
        _report(exceeded="seconds")

    for kind, limit in ((resource.RLIMIT_CPU, seconds), (resource.RLIMIT_AS, memory)):
        inherited = resource.getrlimit(kind)[1]
        lowest = limit if inherited == resource.RLIM_INFINITY else min(limit, inherited)
        resource.setrlimit(kind, (lowest, lowest))
    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, seconds - time.process_time() - _TIME_TO_REPORT)


def _failure(error: Exception) -> dict[str, Any]:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, MemoryError | RecursionError):
            return {"exceeded": "memory" if isinstance(cause, MemoryError) else "depth"}
        if isinstance(cause, FileNotFoundError):
            return {"missing": cause.filename}
        cause = getattr(cause, "exc", None) or cause.__context__
    return {"error": " ".join(str(error)[:1000].split()).rstrip(".")}


def _ask(request: str, name: str) -> Any:
    print(json.dumps([request, name]), flush=True)
    return json.loads(input())


def _report(**outcome: Any) -> NoReturn:
    signal.setitimer(signal.ITIMER_PROF, 0)
    macro = xacro.macrostack[-1].body.getAttribute("name") if xacro.macrostack else None
    # A macro's text is in the file that defines it.
    file = xacro.macrostack[-1].history[-1][-1] if macro else xacro.filestack[-1]
    print(json.dumps(["done", {"file": file, "macro": macro, **outcome}]), flush=True)
    os._exit(0)  # xacro would catch an exception, and go on.


if __name__ == "__main__":
    main()
