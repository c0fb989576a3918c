"""The PID loop by its formula, and the controller by itself on the small robot."""

import math

import numpy as np
import pytest
from moveit.rig import Rig
from pytest import approx
from sensors.loops import PID, pid

from pose_sim.control.controllers.chaining.pid import Pid
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.errors import CommandError


def outputs(errors, **gains):
    loop = Pid(Declaration("pid", PID, gains), "")
    return [loop.output(error, math.nan, 0.5) for error in errors]


@pytest.mark.parametrize(
    ("gains", "expected"),
    [
        ({"d": 1}, [2 + 4, 2, -1 - 6]),
        ({"i": 2}, [2 + 2, 2 + 4, -1 + 3]),
        ({"i": 2, "i_clamp_max": 3}, [2 + 2, 2 + 3, -1 + 2]),
        ({"i": 2, "error_deadband": 1.5}, [2 + 2, 2 + 4, -1 + 4]),
        ({"i": 2, "antiwindup_strategy": "none", "u_clamp_max": 3.5}, [2, 3.5, -1 + 4]),
        ({"i": 2, "antiwindup_strategy": "conditional_integration", "u_clamp_max": 3.5}, [2, 3.5, -1 + 2]),
        # The tracking time is p / i, so all of the excess of 0.5 comes off the integral.
        ({"i": 2, "antiwindup_strategy": "back_calculation", "u_clamp_max": 3.5}, [2, 3.5, -1 + 3.5]),
    ],
)
def test_the_loop_follows_its_formula(gains, expected):
    assert outputs([2, 2, -1], p=1, **gains) == approx(expected)


def test_an_effort_loop_is_a_spring_of_its_own_gain_and_its_integral_takes_the_load():
    for gain, deflection in ((0.0, 0.1 / 2), (10.0, 0.0)):
        rig = Rig(pid(p=2.0, d=0.3, i=gain))
        rig.controller.set_reference([], [0.5], [0.1 / 0.3])  # The damper turns this into a steady 0.1 N·m.
        rig.run(8)

        assert rig.positions[1] == approx(0.5 + deflection, abs=1e-4)


def test_feedforward_scales_the_reference_unless_it_is_turned_off():
    for enabled, speed in (({}, 0.95), ({"enable_feedforward": False}, 0.0)):
        rig = Rig(pid(command="velocity", state=["velocity"], feedforward_gain=0.95, more=enabled))
        rig.controller.set_reference(["roll"], [1.0], [])
        rig.run(1)

        assert rig.sim.velocities[0, 1] == approx(speed, abs=1e-4)


def test_an_angle_that_wraps_goes_the_short_way():
    rig = Rig(pid(command="velocity", state=["position"], p=5.0, angle_wraparound=True))
    rig.controller.set_reference([], [math.tau - 0.5], [])
    rig.run(3)

    assert rig.positions[1] == approx(-0.5, abs=1e-4)


def test_a_state_from_outside_closes_the_loop_once_it_has_come():
    rig = Rig(pid(command="velocity", state=["level"], p=2.0, more={"use_external_measured_states": True}))
    rig.controller.set_reference([], [1.0], [])
    rig.run(0.5)
    assert rig.positions[1] == 0

    rig.controller.set_state([], [0.75], [])
    rig.run(0.5)
    assert rig.sim.velocities[0, 1] == approx(0.5, abs=1e-4)


def test_it_pauses_for_a_newer_command_and_resumes_with_a_reference():
    rig = Rig(pid(command="velocity", state=["position"], p=5.0))
    rig.run(0.1)
    rig.commander.command(rig.commander.dofs(["roll"]), np.array([1.0]))
    rig.run(1)
    assert rig.positions[1] == approx(1, abs=1e-4)

    rig.controller.set_reference([], [-0.5], [])
    rig.run(3)
    assert rig.positions[1] == approx(-0.5, abs=1e-4)


def test_a_deactivated_loop_leaves_its_joint_at_rest_and_a_reset_clears_its_integral():
    rig = Rig(pid(command="velocity", state=["velocity"], i=5.0))
    rig.controller.set_reference([], [1.0], [])
    rig.run(2)
    rig.manager.switch([], ["pid"], "strict")
    rig.run(1)
    assert rig.sim.velocities[0, 1] == approx(0, abs=1e-6)

    rig.manager.switch(["pid"], [], "strict")
    rig.commander.reset()
    rig.manager.reset()
    rig.run(0.5)
    assert rig.controller.busy
    assert rig.positions[1] == 0


def test_a_run_is_the_same_bit_for_bit_wherever_it_pauses():
    ends = []
    for strides in ([10] * 50, [3, 0, 7] * 50):
        rig = Rig(pid(p=2.0, i=10.0, d=0.3))
        rig.controller.set_reference([], [0.5], [])
        for steps in strides:
            rig.commander.advance(steps)
            rig.controller.update()
        ends.append(rig.positions[1])

    assert ends[0] == ends[1] > 0.3


def test_an_unstable_loop_does_not_end_the_simulation():
    rig = Rig(
        pid(
            p=1e9,
            i=1e9,
            d=1e9,
            antiwindup_strategy="back_calculation",
            tracking_time_constant=1e-9,
            u_clamp_max=1.0,
        )
    )
    rig.controller.set_reference([], [1.0], [])
    rig.run(2)

    assert np.isfinite(rig.sim.positions).all()


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ((["rol"], [1.0], []), "no DoF 'rol'. Did you mean 'roll'"),
        (([], [1.0, 2.0], []), "2 values and 0 values_dot, for 1 DoFs"),
        (([], [1.0], [math.inf]), "value_dot for 'roll' is inf"),
    ],
)
def test_a_bad_reference_is_refused(message, cause):
    with pytest.raises(CommandError, match=cause):
        Rig(pid()).controller.set_reference(*message)


@pytest.mark.parametrize(
    ("declaration", "cause"),
    [
        (pid(joint="rol"), "No joint 'rol'. Did you mean 'roll'?"),
        (pid(command="voltage"), "a drive does not take roll/voltage"),
        (pid(state=["temperature"]), "cannot be 'temperature'"),
        (pid(p="high"), "gains.roll.p must be a number"),
        (pid(i=math.nan), "gains.roll.i must be a number"),
        (pid(i_clamp_min=1.0), "gains.roll.i_clamp_min must be 0 or less"),
        (pid(i=1.0, antiwindup_strategy="back_calculation"), "tracking_time_constant does not follow"),
    ],
)
def test_a_bad_controller_is_named_and_the_others_run(declaration, cause):
    manager = Rig(declaration, pid("other", "pan")).manager

    assert [(name, each.state) for name, each in manager.controllers.items()] == [("other", "active")]
    assert "'pid' is not served" in manager.warnings[0]
    assert cause in manager.warnings[0]
