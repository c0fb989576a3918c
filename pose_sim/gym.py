"""A Simulator's worlds as Gymnasium environments. It needs the extra `gym`."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis.arrays import Array, finite, on_host, per_world, stacked
from pose_sim.dynamics.fields import HALTED
from pose_sim.errors import CommandError, ConfigError, suggestion
from pose_sim.model import ConfigLike
from pose_sim.simulator import Simulator, batch_of
from pose_sim.simulator.options import whole_number, world_mask

try:
    import gymnasium
    from gymnasium.spaces import Box
    from gymnasium.vector import AutoresetMode
    from gymnasium.vector.utils import batch_space
except ModuleNotFoundError as error:
    error.add_note("pose_sim.gym needs an extra: in its source folder, pip install '.[gym]'.")
    raise

__all__ = ["Env", "VectorEnv"]

Reading = Callable[[Simulator], ArrayLike]
"""Gives a row for each world."""
Start = Callable[[Simulator, Array, np.random.Generator], None]
"""Varies the worlds of a list of indices, which have just been reset."""
Info = dict[str, Any]

_LIMITS = {"position": "upper_limit", "velocity": "velocity_limit", "effort": "effort_limit"}
_LARGEST = float(np.finfo(np.float32).max)


def sense(sim: Simulator) -> Array:
    """The encoders' positions and velocities, then each object's pose and velocity."""
    readings = (read(name) for name in sim.object_names for read in (sim.object_pose, sim.object_velocity))
    return np.hstack([sim.encoder_positions, sim.encoder_velocities, *readings])


class VectorEnv(gymnasium.vector.VectorEnv[Array, Array, Array]):
    """Each world is an environment, and `sim` has them all.

    An action has a number from -1 to 1 for each of `joints`, and lasts `substeps` steps. By `control`, it
    spans the joint's range, its velocity limit or its effort limit. An episode is terminated where `done`
    holds, and truncated after `max_steps` actions, or if its world halts. `options` go to the Simulator.
    """

    def __init__(
        self,
        robot: str | os.PathLike[str],
        config: ConfigLike | None = None,
        worlds: int = 1,
        reward: Reading | None = None,
        done: Reading | None = None,
        *,
        observe: Reading = sense,
        start: Start | None = None,
        control: str = "position",
        joints: list[str] | None = None,
        substeps: int = 20,
        max_steps: int | None = None,
        autoreset_mode: AutoresetMode = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        for name, function in {"reward": reward, "done": done, "observe": observe, "start": start}.items():
            if not (function is None or callable(function)):
                raise ConfigError(f"{name} must be a function of the Simulator, not {function!r:.80}.")
        if autoreset_mode not in list(AutoresetMode):
            raise ConfigError(
                f"autoreset_mode must be one of Gymnasium's AutoresetMode, not {autoreset_mode!r}."
            )
        self._reward, self._done, self._observe, self._start = reward, done, observe, start
        self._substeps = whole_number(substeps, "substeps", 1)
        self._max_steps = math.inf if max_steps is None else whole_number(max_steps, "max_steps", 1)
        self.sim = Simulator(robot, config, worlds=worlds, **options)
        self._actuators = _Actuators(self.sim, control, joints)
        self.joints, self.num_envs = self._actuators.joints, self.sim.worlds
        self.metadata = {"autoreset_mode": autoreset_mode}
        self._steps, self._ended = np.zeros(self.num_envs, int), np.zeros(self.num_envs, bool)

        self.single_observation_space = Box(-_LARGEST, _LARGEST, self._observation().shape[1:], np.float32)
        self.single_action_space = Box(-1.0, 1.0, (len(self._actuators.dofs),), np.float32)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        """Of all worlds, or of `options["reset_mask"]`. For all, a seed is also that of the noise."""
        mask, _ = world_mask(on_host((options or {}).get("reset_mask"), "reset_mask"), self.num_envs)
        if seed is not None:
            seed = whole_number(seed, "seed", 0, CommandError)
            super().reset(seed=seed)
        if seed is not None and mask is None:
            if batch_of(self.sim).features.encoder_noise:
                self.sim.update({"seed": seed % 2**31})
            self.sim.reset()
        self._restart(np.ones(self.num_envs, bool) if mask is None else mask)
        return self._observation(), {}

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Array, Array, Info]:
        """Actions beyond -1 and 1 count as those."""
        sim, mode = self.sim, self.metadata["autoreset_mode"]
        self._actuators.command(actions, self._substeps * sim.time_step)
        sim.step(self._substeps)
        self._steps += 1
        rewards = self._read(self._reward, "reward").astype(float)
        terminated = self._read(self._done, "done") != 0
        truncated = (self._steps >= self._max_steps) | (batch_of(sim).engine[HALTED][:, 0] > 0)

        info: Info = {}
        if mode is AutoresetMode.NEXT_STEP and (fresh := self._ended.copy()).any():
            self._restart(fresh)
            rewards[fresh], terminated[fresh], truncated[fresh] = 0.0, False, False
        self._ended = terminated | truncated
        if mode is AutoresetMode.SAME_STEP and (ended := self._ended.copy()).any():
            last, final = self._observation(), np.full(self.num_envs, None, object)
            for world in np.flatnonzero(ended):
                final[world] = last[world]
            info = {"final_obs": final, "_final_obs": ended, "final_info": {}, "_final_info": ended.copy()}
            self._restart(ended)
        return self._observation(), rewards, terminated, truncated, info

    def _restart(self, mask: Array) -> None:
        self.sim.reset(mask)
        if self._start:
            self._start(self.sim, np.flatnonzero(mask), self.np_random)
        self._steps[mask], self._ended[mask] = 0, False

    def _observation(self) -> Array:
        rows = finite(self._observe(self.sim), "What observe gave")
        if rows.ndim < 2 or len(rows) != self.num_envs:
            raise CommandError(
                f"observe gave the shape {rows.shape}, and must give ({self.num_envs}, length)."
            )
        return rows.astype(np.float32)

    def _read(self, reading: Reading | None, name: str) -> Array:
        values = np.asarray(on_host(reading(self.sim), name) if reading else 0.0)
        if values.shape not in ((), (self.num_envs,)):
            raise CommandError(f"{name} gave the shape {values.shape}, and must give ({self.num_envs},).")
        numbers = values if values.dtype == bool else finite(values, f"What {name} gave")
        return np.broadcast_to(numbers, self.num_envs)


class Env(gymnasium.Env[Array, Array]):
    """One world, with the arguments of VectorEnv. Its functions still see a world axis."""

    def __init__(self, robot: str | os.PathLike[str], config: ConfigLike | None = None, **keys: Any) -> None:
        self._world = world = VectorEnv(robot, config, 1, autoreset_mode=AutoresetMode.DISABLED, **keys)
        self.sim, self.joints = world.sim, world.joints
        self.observation_space, self.action_space = world.single_observation_space, world.single_action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self._world.np_random = self.np_random
        observations, info = self._world.reset(seed=seed)
        self._np_random = self._world.np_random  # A seed gives it another.
        return observations[0], info

    def step(self, action: ArrayLike) -> tuple[Array, float, bool, bool, Info]:
        observations, rewards, terminated, truncated, info = self._world.step(action)
        return observations[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info


class _Actuators:
    """From actions to commands, by the limits that the joints had when the environment was made."""

    def __init__(self, sim: Simulator, control: str, joints: list[str] | None) -> None:
        if not isinstance(control, str) or control not in _LIMITS:
            raise ConfigError(f"control is {control!r}. {suggestion(control, _LIMITS)}")
        self._sim, self._control, model = sim, control, sim.model
        own = {
            joint.name: joint for joint in model.movable_joints if joint.dof_count == 1 and not joint.mimic
        }
        self.joints = [name for name in own if self._responds(name)] if joints is None else list(joints)
        for name in self.joints:
            if name not in own or self.joints.count(name) > 1:
                raise ConfigError(
                    f"joints has {name!r}, and takes each joint once that has one DoF and follows no other. "
                    f"{suggestion(name, own)}"
                )
            self._check(name)
        if not self.joints:
            raise ConfigError(f"No joint of {model.name!r} responds to {control} control.")
        self.dofs = [sim.dofs(name).start for name in self.joints]
        self._lower, self._upper, self._most = (
            stacked(getattr(model.settings.joints[name], key) for name in self.joints)
            for key in ("lower_limit", "upper_limit", _LIMITS[control])
        )

    def command(self, actions: ArrayLike, duration: float) -> None:
        sim = self._sim
        shares = np.clip(per_world(actions, "actions", sim.worlds, len(self.dofs)), -1.0, 1.0)
        if self._control == "effort":
            efforts = np.zeros((sim.worlds, sim.num_dofs))
            efforts[:, self.dofs] = shares * self._most
            sim.set_feedforward(efforts)
            return
        targets, lower, upper = sim.joint_targets, self._lower, self._upper
        if self._control == "velocity":
            targets[:, self.dofs] = np.clip(
                targets[:, self.dofs] + shares * self._most * duration, lower, upper
            )
        else:  # A joint with no ends spans one turn.
            lower = np.where(
                np.isfinite(lower), lower, np.where(np.isfinite(upper), upper - math.tau, -math.pi)
            )
            upper = np.where(np.isfinite(upper), upper, lower + math.tau)
            targets[:, self.dofs] = lower + (upper - lower) * (shares + 1) / 2
        sim.reset_joint_targets(targets)

    def _responds(self, joint: str) -> bool:
        own = self._sim.model.settings.joints[joint]
        return bool(np.all(own.effort_limit > 0) and (self._control == "effort" or np.all(own.stiffness)))

    def _check(self, joint: str) -> None:
        key, control = _LIMITS[self._control], self._control
        if not self._responds(joint):
            raise ConfigError(
                f"Joint {joint!r} has no stiffness or no effort, so {control} control cannot move it."
            )
        if (
            control != "position"
            and not np.isfinite(getattr(self._sim.model.settings.joints[joint], key)).all()
        ):
            raise ConfigError(f"Joint {joint!r} needs a finite {key} for {control} control to span.")
        if control == "effort" and joint in self._sim.automatic_joints:
            raise ConfigError(
                f"Joint {joint!r} has automatic gains, which would hold it against any effort. "
                "Give it stiffness: 0 and a damping, or leave it out of `joints`."
            )
