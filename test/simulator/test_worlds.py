"""Editing some worlds leaves the others as they are, bit for bit."""

import numpy as np
import pytest
from compiler.variants import VARIANTS, everything, simulator, targets
from physics.robots import pendulum

EDITS = {
    "a state, by index": lambda sim: sim.set_state(np.full(sim.num_dofs, 0.1), worlds=[1]),
    "a reset, by mask": lambda sim: sim.reset(worlds=np.array([False, True, False])),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_others_go_on_as_if_nothing_had_happened(variant, edit):
    edited, untouched = simulator(variant, worlds=3), simulator(variant, worlds=3)
    before, after = np.split(targets(edited, 3), 2, axis=1)
    for sim in (edited, untouched):
        sim.rollout(before)
    EDITS[edit](edited)
    changed = (everything(edited, after) != everything(untouched, after)).any(axis=(1, 2))

    assert changed.tolist() == [False, True, False]


def test_a_world_that_is_put_somewhere_forgets_its_delayed_commands():
    sim = pendulum({"controller": {"delay": 0.02}, "gravity": [0, 0, 0]}, worlds=2)
    sim.rollout(np.linspace(0, 0.1, 100)[:, None])
    sim.set_state([-0.3], worlds=[1])
    sim.step(50)

    assert sim.positions[1, 0] == -0.3
