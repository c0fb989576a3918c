"""A batch of worlds under changing settings: which kernel runs them, and what they start from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pose_sim.analysis import assembly
from pose_sim.analysis.arrays import Array, scalars, stacked
from pose_sim.analysis.gains import AutomaticGains
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.compiler.engine import Engine, Image
from pose_sim.compiler.kernels import kernel
from pose_sim.compiler.target import Target
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.multibody.kinematics import advance
from pose_sim.dynamics.sensors import encoders
from pose_sim.dynamics.world import Features
from pose_sim.errors import CommandError
from pose_sim.model import Model
from pose_sim.simulator.parameters import features_for, history_depth, parameter_fields

_TRANSIENT = (
    *("efforts", "controller_efforts", "drive_piece", "stop_piece", "motor_piece"),
    *("play_velocity", "last_change", "held_effort", "steps_to_sample", "age", "halted"),
)


@dataclass(frozen=True)
class Snapshot:
    """All of a Simulator at one instant: settings, state, targets, delays and noise. It is opaque."""

    model: Model
    gains: AutomaticGains
    features: Features
    image: Image
    link_targets: Array | None
    epoch: tuple[float, int]


class Batch:
    def __init__(self, model: Model, target: Target, worlds: int, threads: int) -> None:
        built = Mechanism(model)
        self.declared = model
        """The model with its automatic gains left open."""
        self.gains = AutomaticGains(built)
        self.mechanism = Mechanism(self.gains.fill(model), built.tree)
        features = features_for(self.mechanism, Features())
        self.engine = Engine(
            built.tree, features, target, worlds, threads, history_depth(self.mechanism, features)
        )
        self.link_targets: Array | None = None
        """(worlds, links, 7), or None while every link's target follows from the joints'."""
        self._epoch = (0.0, 0)
        """The time and the tick since which the step has had its present length."""
        self._write_parameters()
        self.restart()

    @property
    def time(self) -> float:
        return self._epoch[0] + (self.engine.tick - self._epoch[1]) * self.declared.settings.time_step

    def restart(self) -> None:
        """Back to the initial state and the start of the noise. Time goes on."""
        self._epoch, self.engine.tick = (self.time, 0), 0
        self.engine["feedforward"] = 0.0
        initial = self.mechanism.initial_positions()
        self.place(initial, np.zeros_like(initial))

    def place(self, positions: Array, velocities: Array) -> None:
        """Teleport, closing any loop that the positions leave open, and make that the target."""
        engine, tree = self.engine, self.engine.tree
        positions = stacked(tree.coupled(scalars(positions)), len(positions))
        if any((np.linalg.norm(positions[:, dofs], axis=1) > np.pi).any() for dofs in tree.balls):
            positions = stacked(advance(tree, scalars(positions), [0.0] * tree.num_dofs, 0.0))
        if loops := assembly.attached_loops(self.mechanism):
            positions = assembly.assemble(self.mechanism, positions)
            self._rest_at(positions, [loop.joint.name for loop in loops])
        moving = tree.split(scalars(velocities), [0.0] * len(tree.play_of))
        velocities = stacked(tree.dof_velocities(moving), len(velocities))

        lower, upper = self._range
        inside = (positions > lower - 1e-6) & (positions < upper + 1e-6)  # As far as rounding can take them.
        positions = np.where(inside, np.clip(positions, lower, upper), positions)
        engine["positions"], engine["velocities"] = positions, velocities
        if plays := list(tree.play_of):  # Centred, unless the link is too near a limit for that.
            half = engine["backlash"]
            motors = np.clip(positions[:, plays], lower[:, plays] + half, upper[:, plays] - half)
            engine["play"] = np.clip(positions[:, plays] - motors, -half, half)
        self._clear(*_TRANSIENT)
        self.aim_joints(positions)
        self.give_velocity(velocities)
        self._read_encoders()

    def aim_joints(self, targets: Array) -> None:
        """Every link's target then follows from these."""
        self.engine["target"] = targets
        self.link_targets = None
        for link in self.engine.features.tracked_links:
            self.engine[f"link_target_given/{link}"] = 0.0

    def aim_links(self, poses: Array) -> None:
        self.link_targets = poses
        index = {link.name: i for i, link in enumerate(self.declared.links)}
        for link in self.engine.features.tracked_links:
            self.engine[f"link_target/{link}"] = poses[:, index[link]]
            self.engine[f"link_target_given/{link}"] = 1.0

    def give_velocity(self, velocities: Array | float) -> None:
        self.engine["target_velocity"], self.engine["velocity_given"] = velocities, 1.0

    def joint_targets(self) -> Array:
        targets = self.engine["target"]
        if len(self.engine.tree.variable_of) == self.engine.tree.num_dofs:
            return targets
        return stacked(self.engine.tree.coupled(scalars(targets)), len(targets))

    def all_link_targets(self) -> Array:
        """A copy, as (worlds, links, 7)."""
        if self.link_targets is not None:
            return self.link_targets.copy()
        links = [link.name for link in self.declared.links]
        poses = self.mechanism.link_poses(links, self.joint_targets())
        for link in self.engine.features.tracked_links:  # A rollout may have given it one of its own.
            if self.engine[f"link_target_given/{link}"].any():
                poses[:, links.index(link)] = self.engine[f"link_target/{link}"]
        return poses

    def compile_for(self, model: Model) -> None:
        engine = self.engine
        kernel(
            engine.tree,
            features_for(Mechanism(self.gains.fill(model), engine.tree), engine.features),
            engine.target,
        )

    def configure(self, model: Model) -> None:
        """Take new settings. All that can fail comes before anything changes."""
        old, before = self.engine, self.declared.settings
        mechanism = Mechanism(self.gains.fill(model), old.tree)
        features = features_for(mechanism, old.features)
        engine = self._engine_for(features, history_depth(mechanism, features))

        if model.settings.time_step != before.time_step:
            self._epoch = (self.time, old.tick)
        self.declared, self.mechanism, self.engine = model, mechanism, engine
        if engine is not old:
            self._carry_over(old)
        self._write_parameters()
        self._clear("drive_piece", "stop_piece", "motor_piece")
        changed = any(
            own.encoder is not before.joints[name].encoder for name, own in model.settings.joints.items()
        )
        if changed and not (old.features.encoder_delay and old.tick):
            self._read_encoders()
        attached = [loop.joint.name for loop in assembly.attached_loops(mechanism)]
        if fresh := [name for name in attached if not before.extra_joints[name].enabled]:
            self._rest_at(assembly.assemble(mechanism, engine["positions"].astype(float)), fresh)

    def _engine_for(self, features: Features, depth: int) -> Engine:
        old = self.engine
        if features == old.features and depth <= old.depth:
            return old
        return Engine(
            old.tree, features, old.target, old.worlds, old.threads, max(depth, old.depth if depth else 0)
        )

    def _carry_over(self, old: Engine) -> None:
        engine = self.engine
        if engine.features == old.features:
            engine.load(old.image())
            return
        engine.tick = old.tick
        # Another variant remembers other values, so its delays fill up afresh.
        for field in engine.layout.keys() & old.layout.keys() - {"age"}:
            engine[field] = old[field]
        poses = self.all_link_targets()
        for index, link in enumerate(self.declared.links):
            if link.name in set(engine.features.tracked_links) - set(old.features.tracked_links):
                engine[f"previous_link_target/{link.name}"] = poses[:, index]
        if self.link_targets is not None:
            self.aim_links(self.link_targets)

    def _write_parameters(self) -> None:
        engine = self.engine
        values = dict(parameter_fields(self.mechanism, self.gains.rotors, engine.worlds, engine.target.dtype))
        values["oldest"] = np.array([[float(engine.depth)]])
        for field in values.keys() & engine.layout.keys():
            engine[field] = values[field]
        self._range = values["lower_limit"], values["upper_limit"]

    def _clear(self, *fields: str) -> None:
        for field in self.engine.layout.keys() & fields:
            self.engine[field] = 0.0

    def _rest_at(self, positions: Array, names: list[str]) -> None:
        """What is still open in the best pose stays so: pulling on it could only add energy."""
        values = assembly.gaps(self.mechanism, positions)[0]
        for index, loop in enumerate(assembly.attached_loops(self.mechanism)):
            if loop.joint.name in names:
                gap = values[:, index]
                self.engine[f"rest_gap/{loop.joint.name}"] = np.where(
                    abs(gap) > 100 * assembly.CLOSED, gap, 0.0
                )

    def _read_encoders(self) -> None:
        engine = self.engine
        if engine.features.encoders:
            memory = _HostMemory(engine, self.declared.settings.seed)
            positions, velocities = encoders.sensed(memory, engine.tree, memory.__getitem__)
            engine["encoder_positions"] = stacked(
                encoders.digitised(memory, engine.tree, engine.features, positions)
            )
            engine["encoder_velocities"] = stacked(velocities)

    def snapshot(self) -> Snapshot:
        engine = self.engine
        return Snapshot(
            self.declared, self.gains, engine.features, engine.image(), self.link_targets, self._epoch
        )

    def restore(self, snapshot: Snapshot) -> None:
        engine, memory = self.engine, snapshot.image.memory
        mechanism = Mechanism(snapshot.gains.fill(snapshot.model))
        if (mechanism.tree.structure, len(memory), memory.dtype) != (
            engine.tree.structure,
            engine.worlds,
            engine.target.dtype,
        ):
            raise CommandError("This snapshot is of another robot, number of worlds or precision.")
        engine = self._engine_for(
            snapshot.features, snapshot.image.history.shape[1] if snapshot.image.history.size else 0
        )
        engine.load(snapshot.image)
        self.declared, self.gains, self.mechanism, self.engine = (
            snapshot.model,
            snapshot.gains,
            mechanism,
            engine,
        )
        self.link_targets, self._epoch = snapshot.link_targets, snapshot.epoch
        self._write_parameters()


class _HostMemory:
    """An engine's fields as scalars, for running a part of the step on the host."""

    def __init__(self, engine: Engine, seed: int) -> None:
        self._engine, self._seed = engine, seed
        self._fields: dict[str, Scalars] = {}

    def __getitem__(self, field: str) -> Scalars:
        if field not in self._fields:
            self._fields[field] = scalars(self._engine[field])
        return self._fields[field]

    def noise(self, channel: int) -> Scalar:
        return np.random.default_rng([self._seed, self._engine.tick, channel]).standard_normal(
            self._engine.worlds
        )
