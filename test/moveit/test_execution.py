"""The bundled MoveIt configuration, under a client that makes all of MoveIt's checks."""

import numpy as np
import pytest
import yaml
from moveit.client import MoveItClient, MoveItError
from support.graph import Graph

from pose_sim.paths import bundled

JOINTS = [f"joint{index}" for index in range(1, 8)]
LIMITS = yaml.safe_load(bundled("config/arm_moveit_config/config/joint_limits.yaml").read_text())[
    "joint_limits"
]
ACCELERATIONS = np.array([LIMITS[joint]["max_acceleration"] for joint in JOINTS])
ARGS = ["--moveit-config", "arm_moveit_config"]
ACTION = "arm_controller/follow_joint_trajectory"


@pytest.mark.parametrize("simulated", [False, True], ids=["wall_time", "simulated_time"])
def test_seeded_goals_at_full_speed_end_within_2_mrad(simulated):
    with Graph() as graph:
        graph.start_sim(args=ARGS, **({"publish_clock": True, "real_time_factor": 2} if simulated else {}))
        client = MoveItClient(graph, ACTION, JOINTS, use_sim_time=simulated, patience=20.0)

        errors = [execution.error for execution in client.run(3, seed=1, accelerations=ACCELERATIONS)]

    assert max(errors) < 2e-3


def test_a_plan_can_start_from_a_joint_limit_but_not_on_the_wrong_clock():
    with Graph() as graph:
        graph.start_sim(config={"joints": {"*": {"encoder": {"noise": 1e-3}}}}, args=ARGS, publish_clock=True)
        client = MoveItClient(graph, ACTION, JOINTS, use_sim_time=True, patience=20.0)
        beyond = np.array([0, 0.4, 0, 1.4, 0, 2.2, 3.1])

        assert client.execute(client.plan(beyond, ACCELERATIONS)).error == pytest.approx(0.1)
        assert client.execute(client.plan(0.9 * beyond, ACCELERATIONS)).error < 2e-3
        with pytest.raises(MoveItError, match="No state with a recent stamp"):
            MoveItClient(graph, ACTION, JOINTS, use_sim_time=False).plan(beyond, ACCELERATIONS)
