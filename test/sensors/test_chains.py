"""Controllers that command other controllers, on the small robot."""

import numpy as np
import pytest
from control_msgs.msg import MultiDOFCommand, MultiDOFStateStamped
from controller_manager_msgs.srv import ListHardwareInterfaces
from moveit.rig import ARM, Rig, result
from moveit.served import SUCCEEDED, Served
from pytest import approx
from sensors.loops import PID, pid

from pose_sim.control.controllers.controller import Status
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.controllers.type_names import TRAJECTORY
from pose_sim.errors import CommandError

PASSTHROUGH = "passthrough_controller/PassthroughController"
FORWARD = "forward_command_controller/ForwardCommandController"


def chained_arm(*others, **parameters):
    """A trajectory controller in front of a loop for each joint, which commands its velocity."""
    chain = {"command_joints": [f"{joint}_pid/{joint}" for joint in ARM], **parameters}
    arm = Declaration(
        "arm", TRAJECTORY, {"joints": ARM, "command_interfaces": ["position", "velocity"], **chain}
    )
    loops = (pid(f"{joint}_pid", joint, "velocity", p=10.0, feedforward_gain=1.0) for joint in ARM)
    return Rig(arm, *loops, *others)


def forward(name, interface, *joints):
    return Declaration(name, FORWARD, {"joints": joints, "interface_name": interface})


def active(rig):
    return [name for name, controller in rig.manager.controllers.items() if controller.state == "active"]


def test_a_trajectory_reaches_the_joints_through_the_loops():
    rig = chained_arm()
    goal = rig.start((2, (1, -1)))
    rig.run(1)
    assert rig.commander.has_goal
    assert rig.controller.tracking().reference[:2] == approx(np.array([[0.5, -0.5], [0.5, -0.5]]))
    # The loops are asked for where the trajectory is a cycle later.
    assert rig.positions == approx([0.505, -0.505], abs=1e-4)

    rig.run(2.5)
    assert result(goal).status is Status.SUCCEEDED
    assert not rig.commander.has_goal
    assert rig.positions == approx([1, -1], abs=1e-5)


def test_a_loop_with_no_gain_holds_the_trajectory_back():
    parameters = {"joints": ["pan"], "command_joints": ["pid/pan"], "constraints.pan.trajectory": 0.1}
    rig = Rig(Declaration("arm", TRAJECTORY, parameters), pid(joint="pan", command="velocity"))
    goal = rig.start((1, (1,)), joints=["pan"])
    rig.run(0.5)

    assert "error of 'pan'" in result(goal).reason
    assert rig.positions[0] == 0


def test_a_command_for_one_joint_aborts_the_goal_in_front_and_stops_its_other_joints():
    rig = chained_arm()
    goal = rig.start((2, (1, -1)))
    rig.run(1)
    rig.commander.command(rig.commander.dofs(["pan"]), np.array([0.0]))
    rig.run(2)
    assert "taken by a joint command" in result(goal).reason
    assert rig.positions == approx([0, -0.5], abs=1e-4)

    rig.start((1, (0.2, 0.2)))
    rig.run(2.5)
    assert rig.positions == approx([0.2, 0.2], abs=1e-4)


def test_a_new_goal_displaces_the_old_and_a_cancelled_one_holds():
    rig = chained_arm()
    old = rig.start((2, (1, -1)))
    rig.run(0.5)
    new = rig.start((1, (-1, 1)))
    rig.run(0.5)
    assert "another goal" in result(old).reason
    rig.controller.cancel(new)
    held = rig.positions
    rig.run(2)

    assert held == approx([-0.385, 0.385], abs=0.01)
    assert rig.positions == approx(held, abs=1e-5)


def test_commands_pass_down_three_levels_in_one_cycle():
    rig = Rig(
        *(Declaration(f"{joint}_end", PASSTHROUGH, {"interfaces": [f"{joint}/position"]}) for joint in ARM),
        Declaration("both", PASSTHROUGH, {"interfaces": [f"{joint}_end/{joint}/position" for joint in ARM]}),
        forward("top", "position", "both/pan_end/pan", "both/roll_end/roll"),
    )
    assert active(rig) == ["top", "both", "pan_end", "roll_end"]

    rig.controller.command([0.5, -0.25])
    rig.run(0.01)
    assert rig.setpoint.tolist() == [0.5, -0.25]


def test_a_cascade_closes_both_loops():
    names = {"reference_and_state_dof_names": ["roll"]}
    outer = pid("outer", "inner/roll", "velocity", ["position"], names, p=4.0)
    rig = Rig(pid("inner", state=["velocity"], p=0.4), outer)
    rig.manager.controllers["outer"].set_reference(["roll"], [0.5], [])
    rig.run(4)

    assert rig.positions[1] == approx(0.5, abs=1e-4)


def test_a_loop_takes_its_own_references_only_while_it_is_not_chained():
    rig = Rig(forward("wheel", "velocity", "pid/roll"), pid(command="velocity", state=["velocity"], i=10.0))
    loop = rig.manager.controllers["pid"]
    rig.controller.command([2.0])
    rig.run(2)
    assert rig.sim.velocities[0, 1] == approx(2, abs=1e-4)
    with pytest.raises(CommandError, match="is chained"):
        loop.set_reference([], [1.0], [])

    rig.manager.switch([], ["wheel"], "strict")
    rig.run(2)
    assert rig.sim.velocities[0, 1] == approx(0, abs=1e-4)
    loop.set_reference([], [1.0], [])
    rig.run(2)
    assert rig.sim.velocities[0, 1] == approx(1, abs=1e-4)


def test_a_chain_is_switched_whole_in_any_order():
    rig, chain = chained_arm(forward("direct", "position", *ARM)), ["arm", "pan_pid", "roll_pid"]
    switch = rig.manager.switch
    assert active(rig) == chain
    with pytest.raises(CommandError, match="'pan_pid' cannot be deactivated while 'arm' is chained to it"):
        switch([], ["pan_pid"], "strict")

    switch(["direct"], chain[::-1], "strict")
    with pytest.raises(
        CommandError, match="'arm' cannot be activated while 'pan_pid', which follows it, is not"
    ):
        switch(["arm"], ["direct"], "strict")
    assert active(rig) == ["direct"]

    switch(chain, ["direct"], "strict")
    assert active(rig) == chain
    switch(["direct"], [], "force")
    assert active(rig) == ["direct"]
    switch(["arm"], [], "force")
    assert active(rig) == chain


def test_a_chain_starts_inactive_if_an_earlier_controller_has_its_joints():
    chained = Declaration("chained", TRAJECTORY, {"joints": ["roll"], "command_joints": ["pid/roll"]})
    assert active(Rig(Declaration("arm", TRAJECTORY, {"joints": ARM}), chained, pid())) == ["arm"]


def test_a_loop_in_a_chain_takes_new_gains_but_keeps_its_references():
    rig = chained_arm()
    with pytest.raises(CommandError, match="'arm' is chained to its pan/position, which it would not have"):
        rig.manager.add(pid("pan_pid", "pan", "velocity", ["velocity"]))

    rig.manager.add(pid("pan_pid", "pan", "velocity"))
    rig.start((1, (1, -1)))
    rig.run(2.5)
    assert rig.positions == approx([0, -1], abs=1e-4)


@pytest.mark.parametrize(
    ("declaration", "cause"),
    [
        (forward("bad", "position", "pid/rol"), "'pid' has no joint 'rol'. Did you mean 'roll'?"),
        (forward("bad", "effort", "pid/roll"), "'pid' has no reference 'roll/effort'"),
        (Declaration("bad", PASSTHROUGH, {"interfaces": ["bad/roll/position"]}), "No joint 'bad/roll'"),
        (Declaration("bad", "GripperActionController", {"joint": "pid/roll"}), "No joint 'pid/roll'"),
    ],
)
def test_a_bad_chain_is_named_and_the_others_run(declaration, cause):
    rig = Rig(declaration, pid())

    assert active(rig) == ["pid"]
    assert cause in rig.manager.warnings[0]


def test_the_node_serves_and_lists_a_chain(graph):
    loop = pid(joint="pan", command="velocity", state=["position"], p=10.0).parameters
    arm = {"joints": ["pan"], "command_joints": ["pid/pan"]}
    node = Served(graph, {"arm": (TRAJECTORY, arm), "pid": (PID, loop)})
    states = graph.listen(MultiDOFStateStamped, "pid/controller_state")
    states.latest  # noqa: B018

    def exported():
        listed = graph.call(ListHardwareInterfaces, "controller_manager/list_hardware_interfaces")
        return [
            (each.name, each.is_available, each.is_claimed)
            for each in (*listed.command_interfaces, *listed.state_interfaces)
            if each.name.startswith("pid/")
        ]

    listed = node.controllers()
    (connection,) = listed["arm"].chain_connections
    assert (connection.name, connection.reference_interfaces) == ("pid", ["pan/position"])
    assert listed["arm"].claimed_interfaces == ["pid/pan/position"]
    assert (listed["pid"].claimed_interfaces, listed["pid"].reference_interfaces) == (
        ["pan/velocity"],
        ["pan/position"],
    )
    assert [(each.is_chainable, each.is_chained) for each in listed.values()] == [
        (False, False),
        (True, True),
    ]
    assert exported() == [("pid/pan/position", True, True), ("pid/pan/position", True, False)]

    goal = node.follow([(1, (0.5,))], ["pan"])
    assert node.run(3).position[0] == approx(0.5, abs=1e-5)
    assert node.ending(goal) == (SUCCEEDED, 0)

    assert node.switch(deactivate=["arm"]).ok
    assert not node.controllers()["pid"].is_chained
    graph.publish("pid/reference", MultiDOFCommand(dof_names=["pan"], values=[0.6]))
    node.run(0.01)
    (state,) = node.now(states).dof_states
    assert (state.name, state.reference, state.time_step) == ("pan", 0.6, approx(0.01))
    assert (state.feedback, state.error, state.output) == approx((0.5, 0.1, 1.0), abs=1e-4)

    assert node.switch(deactivate=["pid"]).ok
    assert exported() == [("pid/pan/position", False, False)] * 2
