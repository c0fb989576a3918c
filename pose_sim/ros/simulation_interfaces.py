"""simulation_interfaces: features, state, reset and step. Entities have a package of their own."""

import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from rclpy.node import Node
from simulation_interfaces import action, msg, srv

from pose_sim.control.controllers.controller import Result, Status
from pose_sim.errors import PoseSimError
from pose_sim.ros.entities import services as entities
from pose_sim.ros.node.goal_server import GoalServer
from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.node.objects import WorldObjects
from pose_sim.ros.node.slow_services import answer_on

_State, _Codes = msg.SimulationState, msg.Result
_Scopes, _Transitions = srv.ResetSimulation.Request, srv.SetSimulationState.Response
_FEATURES = (
    *entities.FEATURES,
    "SIMULATION_RESET",
    "SIMULATION_RESET_STATE",
    "SIMULATION_RESET_SPAWNED",
    "SIMULATION_STATE_GETTING",
    "SIMULATION_STATE_SETTING",
    "SIMULATION_STATE_PAUSE",
    "STEP_SIMULATION_SINGLE",
    "STEP_SIMULATION_MULTIPLE",
    "STEP_SIMULATION_ACTION",
)
_STEPS_AT_ONCE = 1000  # Between such runs, the loop attends to other requests.


class Stepping:
    """Steps that are taken by hand. A thread of its own waits for them, so that the executor need not."""

    def __init__(self, loop: Loop, steps: int) -> None:
        self._loop, self.steps = loop, steps
        self.cancelled = threading.Event()
        self.result: Future[Result] = Future()

    def run(self, stride: int, report: Callable[[int], None] | None = None) -> None:
        result, done = Result(Status.SUCCEEDED), 0
        try:
            self._loop.step(0)  # Even for no steps, the simulation must be paused.
            while done < self.steps and not self.cancelled.is_set():
                self._loop.step(count := min(stride, self.steps - done))
                done += count
                if report:
                    report(done)
            if done < self.steps:
                result = Result(Status.CANCELED, f"It was cancelled after {done} steps.")
        except PoseSimError as error:
            result = Result(Status.ABORTED, str(error))
        self.result.set_result(result)


class SimulationServices:
    def __init__(self, node: Node, loop: Loop, inbox: Inbox, objects: WorldObjects) -> None:
        self._node, self._loop, self._objects = node, loop, objects
        entities.EntityServices(node, loop, objects)
        self._stopped_at: int | None = None
        stepper = ThreadPoolExecutor(1, "stepping")
        answer_on(stepper, node, node.create_service(srv.StepSimulation, "step_simulation", self._step))
        _SimulateSteps(node, loop, inbox, stepper)
        node.create_service(srv.GetSimulatorFeatures, "get_simulator_features", self._features)
        self._serve(srv.GetSimulationState, "get_simulation_state", self._get_state)
        self._serve(srv.SetSimulationState, "set_simulation_state", self._set_state)
        self._serve(srv.ResetSimulation, "reset_simulation", self._reset)

    def _serve(self, service_type: Any, name: str, act: Callable[[Any, Any], tuple[int, str] | None]) -> None:
        """`act` runs on the loop's thread, and returns a code and a message unless all went well."""

        def respond(request: Any, response: Any) -> Any:
            try:
                code, message = self._loop.call(partial(act, request, response)) or (_Codes.RESULT_OK, "")
            except PoseSimError as error:
                code, message = _Codes.RESULT_OPERATION_FAILED, str(error)
            response.result = msg.Result(result=code, error_message=message)
            return response

        self._node.create_service(service_type, name, respond)

    def _features(self, _: Any, response: Any) -> Any:
        response.features.features = [getattr(msg.SimulatorFeatures, name) for name in _FEATURES]
        response.features.spawn_formats = list(entities.FORMATS)
        return response

    def _step(self, request: Any, response: Any) -> Any:
        stepping = Stepping(self._loop, request.steps)
        stepping.run(_STEPS_AT_ONCE)
        response.result = _result_message(stepping.result.result())
        return response

    def _state(self) -> Any:
        if not self._loop.paused:
            return _State.STATE_PLAYING
        return _State.STATE_STOPPED if self._stopped_at == self._loop.commander.steps else _State.STATE_PAUSED

    def _get_state(self, _: Any, response: Any) -> None:
        response.state.state = self._state()

    def _set_state(self, request: Any, _: Any) -> tuple[int, str] | None:
        present, wanted = self._state(), request.state.state
        if wanted == present:
            return _Transitions.ALREADY_IN_TARGET_STATE, "The simulation is in that state already."
        if wanted == _State.STATE_PLAYING:
            self._stopped_at = None
            self._loop.resume()
        elif wanted == _State.STATE_PAUSED and present == _State.STATE_PLAYING:
            self._loop.pause()
        elif wanted == _State.STATE_STOPPED:
            self._loop.pause()
            self._loop.reset()
            self._stopped_at = self._loop.commander.steps
        elif wanted == _State.STATE_QUITTING:
            signal.raise_signal(signal.SIGTERM)
        else:
            return _Transitions.INCORRECT_TRANSITION, f"There is no way from state {present} to {wanted}."
        return None

    def _reset(self, request: Any, _: Any) -> tuple[int, str] | None:
        everything = request.scope in (_Scopes.SCOPE_DEFAULT, _Scopes.SCOPE_ALL)
        if not everything and request.scope & ~(_Scopes.SCOPE_STATE | _Scopes.SCOPE_SPAWNED):
            return (
                _Codes.RESULT_FEATURE_UNSUPPORTED,
                "Only the state and what was spawned can be reset: the clock never turns back.",
            )
        if everything or request.scope == _Scopes.SCOPE_STATE | _Scopes.SCOPE_SPAWNED:
            self._loop.reset()
        elif request.scope == _Scopes.SCOPE_STATE:
            self._objects.reset_keeping_spawned()
        else:
            self._objects.remove_spawned()
        return None


class _SimulateSteps(GoalServer[Stepping]):
    def __init__(self, node: Node, loop: Loop, inbox: Inbox, stepper: ThreadPoolExecutor) -> None:
        super().__init__(node, inbox, action.SimulateSteps, "simulate_steps")
        self._loop, self._stepper = loop, stepper

    def start(self, request: Any) -> Stepping:
        stepping = Stepping(self._loop, request.steps)

        def report(done: int) -> None:
            feedback = action.SimulateSteps.Feedback(
                completed_steps=done, remaining_steps=stepping.steps - done
            )
            self.publish_feedback(stepping, feedback)

        # As the executor's next task, it begins once the goal has been accepted, and no step goes unreported.
        self._node.executor.create_task(self._stepper.submit, stepping.run, 1, report)
        return stepping

    def cancel(self, goal: Stepping) -> None:
        goal.cancelled.set()

    def result_message(self, goal: Stepping, result: Result) -> Any:
        return action.SimulateSteps.Result(result=_result_message(result))


def _result_message(result: Result) -> Any:
    code = _Codes.RESULT_OK if result.status is Status.SUCCEEDED else _Codes.RESULT_OPERATION_FAILED
    return msg.Result(result=code, error_message=result.reason)
