"""Given the inputs of the real controllers' recorded runs, ours put out the same commands."""

import json

import numpy as np
import pytest
from moveit.rig import Rig
from sensors.loops import PID
from support.files import ROOT

from pose_sim.control.controllers.parameters import Declaration

RECORDED = ROOT / "test/reference/chained"
ROUNDING = 1e-10  # The files have twelve digits.


def pid_commands(run):
    told = run["parameters"] | {"use_external_measured_states": True}
    rig, commands = Rig(Declaration("pid", PID, told)), []
    for reference, state in zip(run["references"], run["states"], strict=True):
        rig.controller.set_reference([], reference[:3], reference[3:])
        rig.controller.set_state([], state[:3], state[3:])
        rig.run(0.01)
        commands.append(rig.controller.output.copy())
    return np.array(commands)


def admittance_commands(run):
    law = Rig(Declaration("yield", "AdmittanceController", run["parameters"]), robot="arm").controller.law
    commands = []
    for reference, state, wrench in zip(run["references"], run["states"], run["wrenches"], strict=True):
        law.advance(np.array([*state, 0, 0]), reference, np.array(wrench), 0.01)
        commands.append(reference + law.joint_offset[0])
    return np.array(commands)


@pytest.mark.parametrize(
    ("name", "commands"),
    [("pid_legacy", pid_commands), ("pid_strategies", pid_commands), ("admittance", admittance_commands)],
)
def test_the_commands_are_the_real_controllers(name, commands):
    run = json.loads((RECORDED / f"{name}.json").read_text())

    assert commands(run) == pytest.approx(np.array(run["commands"]), abs=ROUNDING)
