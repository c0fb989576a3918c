"""The public Simulator."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis import assembly
from pose_sim.analysis.arrays import Array, normalised, per_world
from pose_sim.analysis.gains import automatic_joints
from pose_sim.analysis.link_targets import joint_targets_from_links
from pose_sim.analysis.loads import JointLoad
from pose_sim.compiler.budget import within_memory
from pose_sim.dynamics import fields
from pose_sim.dynamics.features import Features
from pose_sim.dynamics.world import UNLIMITED, Field
from pose_sim.errors import CommandError, suggestion
from pose_sim.model import ConfigLike, Model, load_model, update_model
from pose_sim.scene.scene import Scene
from pose_sim.simulator import diagnostics, placement, welds
from pose_sim.simulator.batch import Batch, Snapshot
from pose_sim.simulator.controller_params import PoseControllerParams, params_as_config, read_params
from pose_sim.simulator.moves import Moves
from pose_sim.simulator.options import choose_target, choose_threads, whole_number, world_mask
from pose_sim.simulator.rollout import Rollout, Tables


class Simulator(Moves):
    """Copies of one robot under an implicit PD pose controller, stepped by a kernel compiled for it.

    Units are SI and radians. A pose is [x, y, z, qx, qy, qz, qw], world from link. Every array has
    a leading world axis; inputs without one are broadcast, and results are copies. `worlds` is a mask
    or a list of indices, and the arrays beside it have a row for each. Bad input raises a PoseSimError
    and changes nothing. One thread at a time may use it, except for `prepare`.
    """

    def __init__(
        self,
        robot: str | os.PathLike[str] | Model,
        config: ConfigLike | None = None,
        *,
        worlds: int = 1,
        device: str = "auto",
        precision: str = "float64",
        threads: int | None = None,
    ) -> None:
        worlds = whole_number(worlds, "worlds", 1)
        with within_memory(f"{worlds:,} worlds"):
            if isinstance(robot, Model):
                model = update_model(robot, config, worlds=worlds) if config else robot
            else:
                model = load_model(robot, config, worlds=worlds)
            self._build(
                model, {"worlds": worlds, "device": device, "precision": precision, "threads": threads}
            )
            start = self._batch.engine[fields.POSITIONS][0]
            assembly.refuse_fighting_drives(self._batch.mechanism, start, self.automatic_joints)
            self._say(self.notes)
            self._warn()

    def _build(self, model: Model, options: dict[str, Any], scene: Scene | None = None) -> None:
        self._options, self._worlds = options, int(options["worlds"])
        target = choose_target(options["device"], options["precision"], self._worlds)
        super().__init__(Batch(model, target, self._worlds, choose_threads(options["threads"]), scene))

    # What is simulated.

    @property
    def model(self) -> Model:
        """The robot and its present settings, with automatic gains filled in."""
        return self._batch.model

    @property
    def declared_model(self) -> Model:
        """The same with automatic gains left as None."""
        return self._batch.declared

    @property
    def worlds(self) -> int:
        return self._worlds

    @property
    def device(self) -> str:
        """Either "cpu" or "cuda"."""
        return self._batch.engine.target.device

    @property
    def joint_names(self) -> list[str]:
        """The movable joints, mimic followers too, in file order."""
        return list(self.model.dofs)

    @property
    def link_names(self) -> list[str]:
        return [link.name for link in self.model.links]

    @property
    def num_dofs(self) -> int:
        return self._batch.tree.num_dofs

    def dofs(self, joint: str) -> slice:
        """A joint's slice of a DoF array."""
        if not isinstance(joint, str) or joint not in self.model.dofs:
            raise CommandError(f"There is no movable joint {joint!r}. {suggestion(joint, self.model.dofs)}")
        return self.model.dofs[joint]

    @property
    def time_step(self) -> float:
        return self._batch.declared.settings.time_step

    @property
    def automatic_joints(self) -> tuple[str, ...]:
        return automatic_joints(self._batch.declared.settings)

    @property
    def joint_loads(self) -> Mapping[str, JointLoad]:
        """Each joint's largest inertia and gravity effort, for the robot as it was built."""
        return dict(self._batch.gains.loads)

    # Commands.

    def set_state(
        self, positions: ArrayLike, velocities: ArrayLike | None = None, worlds: ArrayLike | None = None
    ) -> None:
        """Teleport. The target becomes that pose, with that velocity for the next step."""
        mask, chosen = world_mask(worlds, self._worlds)
        with within_memory("Setting the state"):
            state = (
                self._rows_of(fields.POSITIONS, positions, mask, chosen),
                self._rows_of(fields.VELOCITIES, 0.0 if velocities is None else velocities, mask, chosen),
            )
            if (
                max(np.abs(part).max(initial=0) for part in state)
                > np.finfo(self._batch.engine.target.dtype).max
            ):
                raise CommandError(f"That state is too large for {self._options['precision']}.")
            with welds.carried_along(self._batch, mask):
                self._batch.leads.release(worlds=mask)
                placement.set_state(self._batch, *state, mask)
        self._halted = 0
        self._say(diagnostics.open_gaps(self._batch))

    def reset(self, worlds: ArrayLike | None = None) -> None:
        """Back to the initial state, with no feedforward or wrench. The settings stay, and time goes on."""
        with within_memory("A reset"):
            self._batch.restart(world_mask(worlds, self._worlds)[0])
        self._halted = 0

    def set_joint_targets(self, targets: ArrayLike) -> None:
        """A new target, whose velocity is inferred from its change since the last step."""
        rows, batch = self._rows(targets, "targets"), self._batch
        batch.leads.yield_to(rows)
        batch.targets.aim_joints(rows)

    def set_link_targets(self, targets: Mapping[str, ArrayLike]) -> None:
        """The same for some links. The others keep theirs, and the joint targets follow from them all."""
        if not isinstance(targets, Mapping):
            raise CommandError(
                f"Link targets are a mapping from link names to poses, not a {type(targets).__name__}."
            )
        batch, poses = self._batch, self._batch.targets.all_links()
        for link, pose in targets.items():
            batch.mechanism.check_link(link)
            name = f"The target of {link!r}"
            poses[:, self._link_index[link]] = normalised(per_world(pose, name, self._worlds, 7), name)
        implied = joint_targets_from_links(self.model, poses, batch.engine[fields.TARGET])
        batch.leads.yield_to(implied)
        batch.targets.aim_joints(implied)
        batch.targets.aim_links(poses)
        self._say(batch.targets.unheeded(targets))

    def reset_joint_targets(self, targets: ArrayLike) -> None:
        """A new target with zero velocity: for jumps and hand-overs."""
        self.set_joint_targets(targets)
        self._batch.targets.give_velocity(0.0)

    def reset_link_targets(self, targets: Mapping[str, ArrayLike]) -> None:
        self.set_link_targets(targets)
        self._batch.targets.give_velocity(0.0)

    def set_target_velocity(self, velocities: ArrayLike) -> None:
        """The target's velocity, for the next step only."""
        self._batch.targets.give_velocity(self._rows(velocities, "velocities"))

    def set_feedforward(self, efforts: ArrayLike) -> None:
        """Added to the drives, within their effort limits, until it is changed."""
        self._batch.engine[fields.FEEDFORWARD] = self._rows(efforts, "efforts")

    def set_wrench(self, link: str, wrench: ArrayLike, worlds: ArrayLike | None = None) -> None:
        """A push from outside until it is changed: force, then torque, in world axes at the link's origin."""
        batch, (_, chosen) = self._batch, world_mask(worlds, self._worlds)
        batch.mechanism.check_link(link)
        rows = per_world(wrench, f"The wrench on {link!r}", len(chosen), 6)
        if np.abs(rows).max(initial=0) > UNLIMITED:
            raise CommandError(f"The wrench on {link!r} is beyond the limit of {UNLIMITED:g}.")
        if not batch.features.pushes:
            if not rows.any():
                return
            with within_memory("Pushing these worlds"):
                batch.configure(batch.declared, more=Features(pushes=True))
        pushes = batch.engine[fields.PUSH]
        pushes.reshape(self._worlds, -1, 6)[chosen, self._link_index[link]] = rows
        batch.engine[fields.PUSH] = pushes

    def step(self, count: int = 1) -> None:
        """Ctrl-C ends it between two steps."""
        batch, count = self._batch, whole_number(count, "count", 0, CommandError)
        if batch.leads.all:
            batch.leads.play(count, {})
        else:
            batch.engine.step(count)

    def rollout(
        self,
        targets: ArrayLike,
        *,
        velocities: ArrayLike | None = None,
        feedforward: ArrayLike | None = None,
        link_targets: Mapping[str, ArrayLike] | None = None,
        link_velocities: Mapping[str, ArrayLike] | None = None,
        record: Sequence[str] = ("positions", "velocities", "efforts"),
        on_device: bool = False,
        out: Rollout | None = None,
    ) -> Rollout:
        """`set_joint_targets` and `step` for each row, with no Python in between.

        Each table is (steps, length) or (worlds, steps, length), and its last row stays in force.
        Velocities that are not given are inferred; a link's are linear, then angular, in the world.
        Links without a table follow the joint targets. `on_device` leaves the results on the device.
        `out` is an earlier result of the same shape, whose arrays are written again.
        """
        with within_memory("This rollout"):
            tables = Tables(self._batch, targets)
            if velocities is not None:
                tables.add_velocities(velocities)
            if feedforward is not None:
                tables.add_feedforward(feedforward)
            if link_targets is not None:
                tables.add_links(fields.LINK_TARGET, fields.LINK_TARGET_GIVEN, link_targets)
                self._say(self._batch.targets.unheeded(link_targets, through_joints=False))
            if link_velocities is not None:
                tables.add_links(fields.LINK_VELOCITY, fields.LINK_VELOCITY_GIVEN, link_velocities)
            result = tables.play(record, out, on_device=on_device)
        if record and not on_device:
            self._report_trouble()
        return result

    # Settings.

    def update(self, config: ConfigLike) -> None:
        """Change the keys given and no other. A number may be an array, with one entry per world."""
        with within_memory("These settings"):
            self._batch.configure(update_model(self._batch.declared, config, worlds=self._worlds))
            self._say(self._batch.contact_notes)
            self._warn()

    def prepare(self, config: ConfigLike | None = None) -> None:
        """Compile now what stepping will need after `update(config)`. Another thread may step meanwhile."""
        batch = self._batch
        batch.compile_for(update_model(batch.declared, config or {}, worlds=self._worlds), batch.modes)

    @property
    def controller_params(self) -> PoseControllerParams:
        return read_params(self.model)

    @controller_params.setter
    def controller_params(self, params: PoseControllerParams) -> None:
        self.update(params_as_config(self.model, params))

    def enable_extra_joint(self, name: str, enabled: bool = True) -> None:
        """Attach or release. A gap closes at the joint's `closing_speed`."""
        known = self.model.settings.extra_joints
        if not isinstance(name, str) or name not in known:
            raise CommandError(f"There is no extra joint {name!r}. {suggestion(name, known)}")
        self.update({"extra_joints": {name: {"enabled": enabled}}})

    def snapshot(self) -> Snapshot:
        """Everything needed to repeat a run bit for bit, the settings too."""
        with within_memory("A snapshot"):
            return self._batch.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        if not isinstance(snapshot, Snapshot):
            raise CommandError(f"restore takes what snapshot() returned, not a {type(snapshot).__name__}.")
        with within_memory("Restoring this snapshot"):
            self._batch.restore(snapshot)

    def __getstate__(self) -> tuple[dict[str, Any], Snapshot, set[str]]:
        return self._options, self.snapshot(), self._said

    def __setstate__(self, state: tuple[dict[str, Any], Snapshot, set[str]]) -> None:
        options, snapshot, said = state
        self._build(snapshot.model, options, snapshot.scene)
        self._said = said
        self.restore(snapshot)

    def _rows(self, values: ArrayLike, name: str) -> Array:
        return per_world(values, name, self._worlds, self.num_dofs)

    def _rows_of(self, field: Field, values: ArrayLike, mask: Array | None, chosen: Array) -> Array:
        """For all worlds, from values for the chosen ones."""
        rows = per_world(values, field.name, len(chosen), self.num_dofs)
        if mask is None:
            return rows
        everyone = self._batch.engine[field].astype(float)
        everyone[chosen] = rows
        return everyone

    def _warn(self) -> None:
        """A batch is often a sweep that is meant to include unstable gains, so only its gaps are logged."""
        self._say((diagnostics.warnings if self._worlds == 1 else diagnostics.open_gaps)(self._batch))


def batch_of(sim: Simulator) -> Batch:
    """For this package's own layers, which also switch the drives' modes. It is no public interface."""
    return sim._batch
