"""The public Simulator."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from pose_sim.analysis import assembly
from pose_sim.analysis.arrays import normalised, per_world
from pose_sim.analysis.gains import automatic_joints
from pose_sim.analysis.link_targets import joint_targets_from_links
from pose_sim.analysis.loads import JointLoad
from pose_sim.compiler.budget import within_memory
from pose_sim.dynamics import fields
from pose_sim.dynamics.features import Features
from pose_sim.dynamics.world import UNLIMITED
from pose_sim.errors import CommandError, suggestion
from pose_sim.model import ConfigLike, Model, load_model, update_model
from pose_sim.scene.scene import Scene
from pose_sim.simulator import diagnostics
from pose_sim.simulator.batch import Batch
from pose_sim.simulator.controller_params import PoseControllerParams, params_as_config, read_params
from pose_sim.simulator.linearization import Linearization, Linearizer
from pose_sim.simulator.options import choose_target, choose_threads, whole_number
from pose_sim.simulator.rollout import Rollout, Tables
from pose_sim.simulator.snapshots import Snapshot
from pose_sim.simulator.states import States


class Simulator(States):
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
        self._linearizer: Linearizer | None = None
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
        """Either "cpu" or "cuda", with its number if one was asked for."""
        alias = self._batch.engine.target.device
        return alias if alias == self._options["device"] else alias.partition(":")[0]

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
        for link, pose in self._on_host(targets).items():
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
        batch, count, name = self._batch, self._only(worlds).worlds, f"The wrench on {link!r}"
        batch.mechanism.check_link(link)
        if worlds is None:
            rows = self._inputs.rows(wrench, name, 6)
        else:
            rows = per_world(self._inputs.host(wrench, name), name, count, 6)
        if not self._inputs.is_within(rows, UNLIMITED):
            raise CommandError(f"{name} is beyond the limit of {UNLIMITED:g}.")
        if not batch.features.pushes:
            if self._inputs.is_within(rows, 0.0):
                return
            with within_memory("Pushing these worlds"):
                batch.configure(batch.declared, more=Features(pushes=True))
        self._only(worlds).fill(fields.PUSH, rows, 6 * self._link_index[link])

    def step(self, count: int = 1) -> None:
        """Ctrl-C ends it between two steps."""
        batch, count = self._batch, whole_number(count, "count", 0, CommandError)
        if batch.leads.all:
            batch.leads.play(count, {})
        else:
            batch.engine.step(count)

    def rollout(
        self,
        targets: ArrayLike | None = None,
        *,
        substeps: int = 1,
        velocities: ArrayLike | None = None,
        feedforward: ArrayLike | None = None,
        link_targets: Mapping[str, ArrayLike] | None = None,
        link_velocities: Mapping[str, ArrayLike] | None = None,
        record: Sequence[str] = ("positions", "velocities", "efforts"),
        on_device: bool = False,
        out: Rollout | None = None,
    ) -> Rollout:
        """`set_joint_targets` and `step(substeps)` for each row, with no Python in between.

        Each table is (rows, length) or (worlds, rows, length), and its last row stays in force. Without
        `targets`, the present ones do. Velocities that are not given are inferred; a link's are linear, then
        angular, in the world. Links without a table follow the joint targets. A row is recorded at its end.
        `on_device` leaves the results on the device. `out` is an earlier result of the same shape, whose
        arrays are written again.
        """
        with within_memory("This rollout"):
            tables = Tables(self._batch, self._inputs, whole_number(substeps, "substeps", 1, CommandError))
            if targets is not None:
                tables.add_targets(targets)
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

    def linearize(self) -> Linearization:
        """The derivatives of the next positions and velocities by the present ones, and by the feedforward.

        They are exact, with the targets held still and with the limits and contacts that are active.
        Nothing moves. A rotation is in the coordinates of `positions`: a rotation vector.
        """
        batch, own = self._batch, self._linearizer
        if own is None or own.source is not batch.engine:
            with within_memory("The derivatives"):
                own = self._linearizer = Linearizer(batch)
        return own.linearize(batch)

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

    def __getstate__(self) -> tuple[dict[str, Any], Snapshot, set[str]]:
        return self._options, self.snapshot(), self._said

    def __setstate__(self, state: tuple[dict[str, Any], Snapshot, set[str]]) -> None:
        options, snapshot, said = state
        self._build(snapshot.model, options, snapshot.scene)
        self._said = said
        self.restore(snapshot)

    def _rows(self, values: ArrayLike, name: str) -> Any:
        return self._inputs.rows(values, name, self.num_dofs)

    def _warn(self) -> None:
        """A batch is often a sweep that is meant to include unstable gains, so only its gaps are logged."""
        self._say((diagnostics.warnings if self._worlds == 1 else diagnostics.open_gaps)(self._batch))


def batch_of(sim: Simulator) -> Batch:
    """For this package's own layers, which also switch the drives' modes. It is no public interface."""
    return sim._batch
