"""Services that take long to answer, while the executor goes on with commands and goals."""

import contextlib
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any

from rclpy.node import Node

from pose_sim.ros.compat import RCLError


def answer_on(worker: Executor, node: Node, service: Any) -> None:
    """Has the worker run a service's callback, and the response sent once that returns.

    Jazzy's events executor awaits no coroutine in a service, so the sending itself is put off.
    """
    respond, send = service.callback, service.send_response
    answers: list[Future[Any]] = []

    def begin(request: Any, response: Any) -> Any:
        answers.append(worker.submit(respond, request, response))
        return response

    def finish(header: Any, answer: Future[Any]) -> None:
        response = answer.result()
        with contextlib.suppress(RCLError):  # The client has stopped waiting.
            send(response, header)

    def send_when_done(_: Any, header: Any) -> None:
        answers.pop().add_done_callback(partial(node.executor.create_task, finish, header))

    service.callback, service.send_response = begin, send_when_done
