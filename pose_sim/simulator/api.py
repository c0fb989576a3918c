"""The public Simulator."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis import assembly
from pose_sim.analysis.arrays import Array, normalised, per_world, scalars
from pose_sim.analysis.gains import automatic_joints
from pose_sim.analysis.link_targets import joint_targets_from_links
from pose_sim.analysis.loads import JointLoad
from pose_sim.analysis.mechanism import dense
from pose_sim.errors import CommandError, suggestion
from pose_sim.model import ConfigLike, Model, load_model, update_model
from pose_sim.simulator import diagnostics
from pose_sim.simulator.batch import Batch, Snapshot
from pose_sim.simulator.controller_params import PoseControllerParams, params_as_config, read_params
from pose_sim.simulator.options import choose_target, choose_threads, whole_number
from pose_sim.simulator.rollout import Rollout, Tables, result_field

logger = logging.getLogger(__name__)


class Simulator:
    """Copies of one robot under an implicit PD pose controller, stepped by a kernel compiled for it.

    Units are SI and radians. A pose is [x, y, z, qx, qy, qz, qw], world from link. Every array has
    a leading world axis; inputs without one are broadcast, and results are copies. Bad input raises
    a PoseSimError and changes nothing. One thread at a time may use it, except for `prepare`.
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
        self._worlds = whole_number(worlds, "worlds", 1)
        self._options = {"worlds": self._worlds, "device": device, "precision": precision, "threads": threads}
        if isinstance(robot, Model):
            model = update_model(robot, config, worlds=self._worlds) if config else robot
        else:
            model = load_model(robot, config, worlds=self._worlds)
        self._batch = batch = Batch(
            model, choose_target(device, precision, worlds), self._worlds, choose_threads(threads)
        )
        assembly.refuse_fighting_drives(batch.mechanism, batch.engine["positions"][0], self.automatic_joints)
        self._said: set[str] = set()
        self._halted = 0
        self._say(self.notes)
        self._warn()

    # What is simulated.

    @property
    def model(self) -> Model:
        """The robot and its present settings, with automatic gains filled in."""
        return self._batch.mechanism.model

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
        return self._batch.engine.tree.num_dofs

    def dofs(self, joint: str) -> slice:
        """A joint's slice of a DoF array."""
        if not isinstance(joint, str) or joint not in self.model.dofs:
            raise CommandError(f"There is no movable joint {joint!r}. {suggestion(joint, self.model.dofs)}")
        return self.model.dofs[joint]

    @property
    def time_step(self) -> float:
        return self._batch.declared.settings.time_step

    @property
    def notes(self) -> tuple[str, ...]:
        """Every repair or assumption that was made."""
        return (*self.model.notes, *diagnostics.rotor_notes(self._batch), *diagnostics.open_gaps(self._batch))

    @property
    def automatic_joints(self) -> tuple[str, ...]:
        return automatic_joints(self._batch.declared.settings)

    @property
    def joint_loads(self) -> Mapping[str, JointLoad]:
        """Each joint's largest inertia and gravity effort, for the robot as it was built."""
        return dict(self._batch.gains.loads)

    # The state, as (worlds, num_dofs).

    @property
    def time(self) -> float:
        return self._batch.time

    @property
    def positions(self) -> Array:
        self._report_halts()
        return self._batch.engine["positions"]

    @property
    def velocities(self) -> Array:
        return self._batch.engine["velocities"]

    @property
    def efforts(self) -> Array:
        """All that the drives and link slices applied in the last step. A follower's is on its leader."""
        return self._batch.engine["efforts"]

    @property
    def controller_efforts(self) -> Array:
        """`efforts` less feedforward and gravity compensation."""
        return self._batch.engine["controller_efforts"]

    @property
    def encoder_positions(self) -> Array:
        return self._batch.engine[result_field(self._batch, "encoder_positions")]

    @property
    def encoder_velocities(self) -> Array:
        return self._batch.engine[result_field(self._batch, "encoder_velocities")]

    @property
    def joint_targets(self) -> Array:
        return self._batch.joint_targets()

    def device_array(self, name: str) -> Any:
        """A copy of one of the six results above that stays on the device, for `from_dlpack`."""
        return self._batch.engine.export(result_field(self._batch, name))

    def link_pose(self, link: str) -> Array:
        """(worlds, 7)."""
        return self.link_poses([link])[:, 0]

    def diagnostics(self) -> diagnostics.Diagnostics:
        return diagnostics.diagnose(self._batch)

    # Commands.

    def set_state(self, positions: ArrayLike, velocities: ArrayLike | None = None) -> None:
        """Teleport. The target becomes that pose, with that velocity for the next step."""
        state = (
            self._rows(positions, "positions"),
            self._rows(0.0 if velocities is None else velocities, "velocities"),
        )
        if max(np.abs(part).max(initial=0) for part in state) > np.finfo(self._batch.engine.target.dtype).max:
            raise CommandError(f"That state is too large for {self._options['precision']}.")
        self._batch.place(*state)
        self._halted = 0
        self._say(diagnostics.open_gaps(self._batch))

    def reset(self) -> None:
        """Back to the initial state, with no feedforward. The settings stay, and time goes on."""
        self._batch.restart()
        self._halted = 0

    def set_joint_targets(self, targets: ArrayLike) -> None:
        """A new target, whose velocity is inferred from its change since the last step."""
        self._batch.aim_joints(self._rows(targets, "targets"))

    def set_link_targets(self, targets: Mapping[str, ArrayLike]) -> None:
        """The same for some links. The others keep theirs, and the joint targets follow from them all."""
        if not isinstance(targets, Mapping):
            raise CommandError(
                f"Link targets are a mapping from link names to poses, not a {type(targets).__name__}."
            )
        batch, poses = self._batch, self._batch.all_link_targets()
        for link, pose in targets.items():
            batch.mechanism.check_link(link)
            name = f"The target of {link!r}"
            poses[:, self.link_names.index(link)] = normalised(per_world(pose, name, self._worlds, 7), name)
        batch.aim_joints(joint_targets_from_links(self.model, poses, batch.engine["target"]))
        batch.aim_links(poses)

    def reset_joint_targets(self, targets: ArrayLike) -> None:
        """A new target with zero velocity: for jumps and hand-overs."""
        self.set_joint_targets(targets)
        self._batch.give_velocity(0.0)

    def reset_link_targets(self, targets: Mapping[str, ArrayLike]) -> None:
        self.set_link_targets(targets)
        self._batch.give_velocity(0.0)

    def set_target_velocity(self, velocities: ArrayLike) -> None:
        """The target's velocity, for the next step only."""
        self._batch.give_velocity(self._rows(velocities, "velocities"))

    def set_feedforward(self, efforts: ArrayLike) -> None:
        """Added to the drives, within their effort limits, until it is changed."""
        self._batch.engine["feedforward"] = self._rows(efforts, "efforts")

    def step(self, count: int = 1) -> None:
        """One launch, however many steps."""
        self._batch.engine.step(whole_number(count, "count", 0, CommandError))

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
    ) -> Rollout:
        """`set_joint_targets` and `step` for each row, in one launch.

        Each table is (steps, length) or (worlds, steps, length), and its last row stays in force.
        Velocities that are not given are inferred; a link's are linear, then angular, in the world.
        Links without a table follow the joint targets. `on_device` leaves the results on the device.
        """
        tables = Tables(self._batch, targets)
        if velocities is not None:
            tables.add_velocities(velocities)
        if feedforward is not None:
            tables.add_feedforward(feedforward)
        if link_targets is not None:
            tables.add_links("link_target", link_targets)
        if link_velocities is not None:
            tables.add_links("link_velocity", link_velocities)
        result = tables.play(record, on_device=on_device)
        if record and not on_device:
            self._report_halts()
        return result

    # Settings.

    def update(self, config: ConfigLike) -> None:
        """Change the keys given and no other. A number may be an array, with one entry per world."""
        self._batch.configure(update_model(self._batch.declared, config, worlds=self._worlds))
        self._warn()

    def prepare(self, config: ConfigLike | None = None) -> None:
        """Compile now what stepping will need after `update(config)`. Another thread may step meanwhile."""
        self._batch.compile_for(update_model(self._batch.declared, config or {}, worlds=self._worlds))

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
        return self._batch.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        if not isinstance(snapshot, Snapshot):
            raise CommandError(f"restore takes what snapshot() returned, not a {type(snapshot).__name__}.")
        self._batch.restore(snapshot)

    def __getstate__(self) -> tuple[dict[str, Any], Snapshot, set[str]]:
        return self._options, self.snapshot(), self._said

    def __setstate__(self, state: tuple[dict[str, Any], Snapshot, set[str]]) -> None:
        options, snapshot, self._said = state
        self._options, self._worlds, self._halted = options, options["worlds"], 0
        target = choose_target(options["device"], options["precision"], self._worlds)
        self._batch = Batch(snapshot.model, target, self._worlds, choose_threads(options["threads"]))
        self.restore(snapshot)

    # The mechanism at the present positions, or at N others, worked out on the host.

    def link_poses(self, links: Iterable[str] | None = None, positions: ArrayLike | None = None) -> Array:
        """(N, links, 7). By default, of all links."""
        links = self.link_names if links is None else list(links)
        for link in links:
            self._batch.mechanism.check_link(link)
        return self._batch.mechanism.link_poses(links, self._poses(positions, None))

    def link_jacobian(self, link: str, positions: ArrayLike | None = None) -> Array:
        """(N, 6, num_dofs): linear, then angular, in the world. A leader's column includes its followers'."""
        self._batch.mechanism.check_link(link)
        return self._batch.mechanism.link_jacobian(link, self._poses(positions, None))

    def mass_matrix(self, positions: ArrayLike | None = None) -> Array:
        """(N, num_dofs, num_dofs), of the tree with its armatures. Followers keep their own rows."""
        poses = self._poses(positions, self._worlds if self._worlds > 1 else None)
        return dense(self._batch.mechanism.mass_matrix(scalars(poses)), len(poses))

    def inverse_dynamics(
        self, positions: ArrayLike, velocities: ArrayLike = 0.0, accelerations: ArrayLike = 0.0
    ) -> Array:
        """(N, num_dofs): what inertia, armature and gravity take. A follower's share is on its leader."""
        poses = self._poses(positions, self._worlds if self._worlds > 1 else None)
        rows = max(len(poses), self._worlds)
        rates = [
            per_world(v, name, rows, self.num_dofs)
            for name, v in (("velocities", velocities), ("accelerations", accelerations))
        ]
        return self._batch.mechanism.inverse_dynamics(poses, *rates)

    def _poses(self, positions: ArrayLike | None, rows: int | None) -> Array:
        return self.positions if positions is None else per_world(positions, "positions", rows, self.num_dofs)

    def _rows(self, values: ArrayLike, name: str) -> Array:
        return per_world(values, name, self._worlds, self.num_dofs)

    def _say(self, sentences: Iterable[str]) -> None:
        for sentence in sentences:
            if sentence not in self._said:
                self._said.add(sentence)
                logger.warning("%s", sentence)

    def _warn(self) -> None:
        """A batch is often a sweep that is meant to include unstable gains, so only its gaps are logged."""
        self._say((diagnostics.warnings if self._worlds == 1 else diagnostics.open_gaps)(self._batch))

    def _report_halts(self) -> None:
        halted = int(np.count_nonzero(self._batch.engine["halted"]))
        if halted > self._halted:
            self._say(diagnostics.warnings(self._batch))
        self._halted = halted
