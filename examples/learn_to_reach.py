"""PPO learns to bring the bundled arm's tool to a random point, in 256 worlds at once.

pip install '.[gym]' stable-baselines3
python examples/learn_to_reach.py [--plot curve.png]
"""

import argparse
import time

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

from pose_sim.gym import VectorEnv

WORLDS, EPISODE, EPISODES = 256, 40, 50
JOINTS = ["joint1", "joint2", "joint3", "joint4"]
READY = [0, 0.4, 0, 1.4, 0, 0.8, 0, 0, 0]
GOALS = (0.3, -0.3, 0.2), (0.55, 0.3, 0.6)
"""The corners of the box that they lie in."""


class Reach:
    def __init__(self):
        self.goals = np.zeros((WORLDS, 3))

    def start(self, sim, worlds, random):
        self.goals[worlds] = random.uniform(*GOALS, (len(worlds), 3))
        sim.set_state(READY + random.uniform(-0.3, 0.3, (len(worlds), 9)) * (np.arange(9) < 4), worlds=worlds)

    def observe(self, sim):
        """Each scaled to about 1. The way to the goal comes first."""
        positions = sim.positions[:, :4]
        lead = sim.joint_targets[:, :4] - positions
        return np.hstack([10 * self.way(sim), positions - READY[:4], 5 * lead])

    def reward(self, sim):
        distance = np.linalg.norm(self.way(sim), axis=1)
        return 0.1 * np.exp(-distance / 0.03) - 0.3 * distance

    def way(self, sim):
        return self.goals - sim.link_pose("tool")[:, :3]


class Adapter(VecEnv):
    """Stable-Baselines3 has a vector interface of its own. This one also notes how far each episode ended."""

    def __init__(self, env):
        self.env, self.misses = env, []
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self):
        return self.env.reset(seed=0)[0]

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        observations, rewards, terminated, truncated, info = self.env.step(self.actions)
        infos = [{} for _ in rewards]
        if len(ended := np.flatnonzero(terminated | truncated)):
            self.misses.append([np.linalg.norm(last[:3]) / 10 for last in info["final_obs"][ended]])
        for world in ended:
            infos[world] = {
                "terminal_observation": info["final_obs"][world],
                "TimeLimit.truncated": not terminated[world],
            }
        return observations, rewards, terminated | truncated, infos

    def get_attr(self, name, indices=None):
        return [getattr(self.env, name)] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = None


def plot(misses, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.5, 2.5), layout="constrained")
    axes, actions = figure.subplots(), WORLDS * EPISODE * np.arange(1, len(misses) + 1) / 1e6
    low, median, high = np.percentile(1e3 * np.array(misses), [10, 50, 90], axis=1)
    axes.fill_between(actions, low, high, color="#2b7bba", alpha=0.25, linewidth=0)
    axes.semilogy(actions, median, color="#2b7bba")
    axes.set(xlabel="Million actions", ylabel="Final miss, mm")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--plot", help="where to draw the learning curve, with matplotlib")
    arguments, task = parser.parse_args(), Reach()
    env = VectorEnv(
        *("arm", {"time_step": 0.005}, WORLDS, task.reward),
        observe=task.observe,
        start=task.start,
        control="velocity",
        joints=JOINTS,
        substeps=10,
        max_steps=EPISODE,
        autoreset_mode=AutoresetMode.SAME_STEP,
    )
    adapter, began = Adapter(env), time.process_time()
    learner = PPO(
        *("MlpPolicy", adapter),
        learning_rate=1e-3,
        n_steps=EPISODE,
        batch_size=512,
        n_epochs=5,
        gamma=0.9,
        policy_kwargs={"log_std_init": -0.5},
        seed=0,
    )
    learner.learn(WORLDS * EPISODE * EPISODES)
    print(f"It learned for {time.process_time() - began:.0f} s of CPU time.")
    if arguments.plot:
        plot(adapter.misses, arguments.plot)

    observations, _ = env.reset(seed=1)
    for _ in range(EPISODE - 1):
        observations, *_ = env.step(learner.predict(observations, deterministic=True)[0])
    misses = 1e3 * np.linalg.norm(task.way(env.sim), axis=1)
    print(
        f"New goals are missed by {np.median(misses):.1f} mm, and {np.mean(misses < 20):.0%} by under 20 mm."
    )


if __name__ == "__main__":
    main()
