"""Commands of every kind, in any order."""

import numpy as np
import pytest

from pose_sim import Simulator
from pose_sim.control.commander import Commander
from pose_sim.control.setpoints.spline import Spline
from pose_sim.control.setpoints.track import Samples

HOLDS = ["zero_order", "first_order", "second_order", "override"]


class Goal:
    ended = False

    def displaced(self, reason):
        assert not self.ended
        self.ended = True


def random_command(commander, rng):
    dofs = rng.permutation(commander.sim.num_dofs)[: rng.integers(1, commander.sim.num_dofs + 1)]
    count = rng.choice([1, 1, 2, 5])
    times = (
        commander.time
        + rng.choice([-0.3, -0.01, 0, 1e-8, 0.002, 0.2])
        + np.cumsum(rng.uniform(1e-6, 0.05, count))
    )
    times -= rng.choice([0, times[0] - commander.time])
    rows = rng.uniform(-1, 1, (3, count, len(dofs)))
    sparse = np.where(rng.random((3, len(dofs))) < 0.5, np.nan, rows[:, 0])
    poses = commander.sim.link_poses(["tool0"], rng.uniform(-1, 1, (count, 6)))[:, 0]
    commands = [
        lambda: commander.sample(dofs, Samples(times, *rows[: rng.integers(1, 4)])),
        lambda: commander.command(dofs, *sparse, time=times[0]),
        lambda: commander.follow(dofs, Spline.through(times, *rows), Goal()),
        lambda: commander.track(
            {"tool0": Samples(times, poses, *rng.normal(size=(rng.integers(3), count, 6)))}
        ),
        lambda: (commander.follow(dofs, Spline.through(times, rows[0])), commander.limit_effort(dofs, 5)),
        lambda: commander.brake(dofs),
        lambda: commander.configure({"hold": str(rng.choice(HOLDS))}),
    ]
    commands[rng.integers(len(commands))]()


@pytest.mark.parametrize("seed", range(3))
def test_whatever_came_before_a_position_command_is_obeyed_with_the_users_settings(ur5, seed):
    commander, rng = Commander(Simulator(ur5), command_timeout=0.05), np.random.default_rng(seed)
    settings = commander.sim.declared_model.settings
    for _ in range(200):
        random_command(commander, rng)
        commander.advance(rng.choice([0, 1, 7, 40]))
    commander.advance(500)
    commander.configure({"hold": settings.hold})
    commander.command(np.arange(6), np.full(6, -0.5))
    commander.advance(6000)

    np.testing.assert_allclose(commander.sim.positions, -0.5, atol=1e-3)
    assert commander.sim.declared_model.settings == settings
