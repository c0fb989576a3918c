"""A routine that is cut into sections and rolled into loops gives the bits that it gives in one piece."""

import random
import re
from functools import partial

import numpy as np
import pytest

from pose_sim.compiler import emit, kernels, sections
from pose_sim.compiler.engine import Engine
from pose_sim.compiler.routine import Routine
from pose_sim.compiler.target import Target
from pose_sim.dynamics.interpreter import Interpreter
from pose_sim.dynamics.math.scalar import clamp, together, where
from pose_sim.dynamics.world import Field, Role, Table

WIDTH = 7
FIRST, SECOND, THIRD = (Field(name, Role.STATE, "", "world", WIDTH) for name in ("first", "second", "third"))
CELLS = Table("cells", [0.0, 1])


def tangle(world, seed):
    """Like groups, with operands from anywhere before them, in loops and branches within each other."""
    rng = random.Random(seed)

    def layer(known):
        pools = known[:WIDTH], known[2 * WIDTH : 3 * WIDTH], together(*map(abs, known[-WIDTH:]))
        columns = [rng.sample(pool, WIDTH) if rng.random() < 0.5 else pool[-WIDTH:] for pool in pools]
        found, chained = [], rng.random() < 0.5
        for a, b, c in zip(*columns, strict=True):
            mixed = a * rng.uniform(0.5, 1) - b * c + (found[-1] if chained and found else 0.25)
            found += together(where(a < b + 0.01, clamp(mixed, -c - 2, c + 2), abs(mixed) / (1 + abs(mixed))))
        return found

    def stages(known, depth):
        for _ in range(2):
            known = [*known, *layer(known)]
            known += rng.choice([repeat, fold, branch, table] if depth else [table])(known, depth - 1)
        return layer(known)

    def repeat(known, depth):
        def body(state, passes):
            found = stages([*known, passes, *state], depth)
            return [*found[2:], *state[:2]], passes < 1 + known[0], [state[1], state[0], *found[2:]]

        return world.repeat(body, known[-WIDTH:])

    def fold(known, depth):
        return world.fold(2, lambda state, index: stages([*known, index, *state], depth), known[-WIDTH:])

    def branch(known, depth):
        return world.branch(known[-1] > 0.3, partial(stages, known, depth), known[:WIDTH])

    def table(known, _):
        before = world.row(CELLS, 0)
        world.set_row(CELLS, 0, [known[-1], 1])
        return [before[0] + before[1], before[0]]

    world[FIRST] = stages([*world[FIRST], *world[SECOND], *together(*map(abs, world[THIRD]))], 2)
    world[SECOND], world[THIRD] = world[THIRD], world[SECOND]


@pytest.mark.parametrize(("worlds", "as_on_a_gpu"), [(1, False), (5, False), (2, True)])
@pytest.mark.parametrize("seed", range(3))
def test_sections_change_no_bit(seed, worlds, as_on_a_gpu, monkeypatch):
    monkeypatch.setattr(sections, "LONGEST_ON_A_GPU", 50)
    monkeypatch.setattr(sections, "LONGEST", 50)
    target = Target("float64", coalesced=True) if as_on_a_gpu else Target.choose("cpu", "float64", worlds)
    results, mark = [], "EACH_TURN.1" if as_on_a_gpu else "EACH_TURN.[3-7]"
    for longest in (0, 10**9):
        monkeypatch.setattr(emit, "DECODED", longest)
        monkeypatch.setattr(emit, "IN_REGISTERS", longest)
        lengths = dict.fromkeys((FIRST, SECOND, THIRD), WIDTH)
        routine = Routine((tangle, seed, longest), "a tangle", partial(tangle, seed=seed), lengths, (CELLS,))
        engine, rng = Engine(routine, target, worlds), np.random.default_rng(seed)
        for field in lengths:
            engine[field] = rng.uniform(-1, 1, (worlds, WIDTH))
        engine.step(3)
        results.append([engine[name].tolist() for name in engine.layout])
        assert bool(re.search(mark, kernels.generate(routine, target)[1])) == (longest == 0)

    assert results[0] == results[1]
    assert np.isfinite(results[0][0]).all()


def swaps(world):
    def body(state, passes):
        for value in state:
            together(value * value + value + 1)
        return [value * value + value + 1 for value in state], passes < 2, [*state[1:], state[0]]

    world[FIRST] = world.repeat(body, world[FIRST])


@pytest.mark.parametrize("worlds", [1, 5])
def test_variables_that_follow_each_other_are_read_before_they_are_written(worlds, monkeypatch):
    monkeypatch.setattr(emit, "DECODED", 0)
    monkeypatch.setattr(sections, "SHORTEST", 1)
    engine = Engine(
        Routine(swaps, "swaps", swaps, {FIRST: WIDTH}), Target.choose("cpu", "float64", worlds), worlds
    )
    engine[FIRST] = np.arange(WIDTH, dtype=float)
    floats = Interpreter(swaps, {FIRST: range(WIDTH)})
    engine.step(1)
    floats.step()

    assert engine[FIRST].tolist() == [floats[FIRST]] * worlds
