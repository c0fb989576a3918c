"""Traced loops over tables, branches and calls give the bits that floats give in the debugger.

Kernels fuse a product with a sum, and multiply by a constant's reciprocal. Python does neither, so the
routine here gives them nothing to round otherwise.
"""

import numpy as np
import pytest

from pose_sim.compiler import kernels
from pose_sim.compiler.engine import Engine
from pose_sim.compiler.routine import Routine
from pose_sim.compiler.target import Target
from pose_sim.dynamics.interpreter import Interpreter
from pose_sim.dynamics.math.scalar import sqrt
from pose_sim.dynamics.world import Field, Role, Table

COUNT, TOTAL = (Field(name, Role.STATE, "", "world") for name in ("count", "total"))
POINTS = Table("points", [0.0, 0.0, 0])
"""Two numbers, and the index of another row."""


def blend(world, pair):
    """The arithmetic-harmonic mean, which takes more passes for some numbers than for others."""

    def closer(state, passes):
        a, b = state
        return a, abs(a - b) > 1e-3, [(a + b) / 2, 2 / (1 / a + 1 / b)]

    return sqrt(world.repeat(closer, pair))


def sweep(world):
    def visit(total, index):
        x, y, other = world.row(POINTS, index)

        def rewrite():
            world.set_row(POINTS, other, [world.call(blend, [y, total]), x, index])
            return x / y

        return total + world.branch(x > y, rewrite, world.call(blend, [x, world.row(POINTS, other)[1]]))

    (count,) = world[COUNT]
    world[TOTAL] = [sqrt(world.fold(count, visit, world[TOTAL][0]))]
    world[COUNT] = [count + 1]


SWEEP = Routine(sweep, "a sweep", sweep, {COUNT: 1, TOTAL: 1}, (POINTS,))


@pytest.mark.parametrize(
    ("target", "worlds"),
    [
        (Target("float64"), 1),
        (Target.choose("cpu", "float64", 11), 11),
        (Target("float64", coalesced=True), 3),
    ],
    ids=["one world", "lanes", "a GPU's layout"],
)
def test_a_loop_over_a_growing_table_gives_the_debuggers_bits(target, worlds, monkeypatch):
    engine, rng = Engine(SWEEP, target, worlds), np.random.default_rng(0)
    engine.prepare()
    monkeypatch.setattr(kernels, "generate", lambda *_: pytest.fail("A longer table compiled again."))
    for rows in (8, 21, 200):
        engine.make_room({POINTS: rows})
        points = rng.uniform(0.1, 10, (worlds, rows, 3))
        points[..., 2] = rng.integers(0, rows, (worlds, rows))
        engine[POINTS], engine[TOTAL] = points.reshape(worlds, -1), 1.0
        engine[COUNT] = rng.integers(rows // 2, rows - 1, (worlds, 1)).astype(float)
        floats = [
            Interpreter(sweep, {name: engine[name][w].tolist() for name in engine.layout})
            for w in range(worlds)
        ]
        engine.step(3)
        for world in floats * 3:
            world.step()

        for field in (COUNT, TOTAL):
            assert engine[field].tolist() == [world[field] for world in floats]
        assert engine.rows(POINTS).tolist() == [[w.row(POINTS, row) for row in range(rows)] for w in floats]
        assert (engine[POINTS] != points.reshape(worlds, -1)).any()


def test_a_called_function_is_compiled_once():
    program, _ = kernels.generate(SWEEP, Target("float64"))

    assert len(program.functions) == 1


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_it_compiles_for_cuda(precision, tmp_path):
    _, source = kernels.generate(SWEEP, Target.choose("cuda", precision, 1))

    assert kernels.compile_for_cuda(source, 90, tmp_path).read_bytes().startswith(b"\x7fELF")
