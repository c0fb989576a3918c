"""simulation_interfaces, between real processes."""

from action_msgs.msg import GoalStatus
from moveit.rig import ARM
from pytest import approx
from simulation_interfaces import srv
from simulation_interfaces.action import SimulateSteps
from simulation_interfaces.msg import Result, SimulationState
from support.graph import seconds, trajectory

STOPPED, PLAYING, PAUSED, QUITTING = range(4)


def step(served, steps):
    request = srv.StepSimulation.Request(steps=steps)
    return served.graph.call(srv.StepSimulation, "step_simulation", request).result.result


def reset(served, scope):
    request = srv.ResetSimulation.Request(scope=scope)
    return served.graph.call(srv.ResetSimulation, "reset_simulation", request).result.result


def set_state(served, state):
    request = srv.SetSimulationState.Request(state=SimulationState(state=state))
    return served.graph.call(srv.SetSimulationState, "set_simulation_state", request).result.result


def state_of(served):
    return served.graph.call(srv.GetSimulationState, "get_simulation_state").state.state


def test_steps_are_exact_and_a_reset_restores_the_state_but_not_the_time(own_node):
    features = own_node.graph.call(srv.GetSimulatorFeatures, "get_simulator_features").features.features
    assert list(features) == [0, 1, 9, 10, 11, 20, 22, 23, 24, 25, 26, 31, 32, 33]

    own_node.send("joint_trajectory", trajectory(ARM, [(2.5, (1, 0))]))
    assert step(own_node, 1250) == Result.RESULT_OK
    own_node.time += 1.25
    assert own_node.now(own_node.states).position[0] == approx(0.5, abs=1e-3)

    assert reset(own_node, srv.ResetSimulation.Request.SCOPE_TIME) == Result.RESULT_FEATURE_UNSUPPORTED
    assert own_node.states.next().position[0] > 0.4
    assert reset(own_node, srv.ResetSimulation.Request.SCOPE_DEFAULT) == Result.RESULT_OK
    assert seconds(own_node.states.until(lambda state: state.position[0] == 0).header.stamp) == approx(
        own_node.time
    )


def test_the_action_reports_each_step_and_can_be_cancelled(own_node):
    feedback = []
    handle = own_node.send_goal(SimulateSteps, "simulate_steps", SimulateSteps.Goal(steps=5), feedback)
    status, result = own_node.outcome(handle)
    own_node.time += 0.005
    own_node.now(own_node.states)
    assert (status, result.result.result) == (GoalStatus.STATUS_SUCCEEDED, Result.RESULT_OK)
    assert all(each.completed_steps + each.remaining_steps == 5 for each in feedback)

    feedback = []
    handle = own_node.send_goal(SimulateSteps, "simulate_steps", SimulateSteps.Goal(steps=10**12), feedback)
    own_node.graph.wait(lambda: feedback, "feedback")
    handle.cancel_goal_async()
    assert own_node.outcome(handle)[0] == GoalStatus.STATUS_CANCELED


def test_states_change_as_the_standard_says_and_quitting_ends_the_process(own_node):
    assert state_of(own_node) == PAUSED
    assert set_state(own_node, PAUSED) == 101
    assert (set_state(own_node, PLAYING), state_of(own_node)) == (Result.RESULT_OK, PLAYING)
    assert step(own_node, 1) == Result.RESULT_OPERATION_FAILED

    own_node.send("joint_trajectory", trajectory(ARM, [(0.2, (0.2, 0))]))
    own_node.states.until(lambda state: state.position[0] > 0.1)
    assert (set_state(own_node, STOPPED), state_of(own_node)) == (Result.RESULT_OK, STOPPED)
    own_node.states.until(lambda state: state.position[0] == 0)
    assert set_state(own_node, PAUSED) == set_state(own_node, 77) == 103

    own_node.process.may_end = True
    assert set_state(own_node, QUITTING) == Result.RESULT_OK
    assert own_node.process.wait() == 0
