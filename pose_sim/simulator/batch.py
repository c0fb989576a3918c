"""A batch of worlds under changing settings and modes: which kernel runs them, and with what parameters."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from operator import is_
from typing import Any

import numpy as np

from pose_sim.analysis import assembly
from pose_sim.analysis.arrays import Array
from pose_sim.analysis.gains import AutomaticGains
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.compiler import transfers
from pose_sim.compiler.engine import Engine
from pose_sim.compiler.kernels import kernel
from pose_sim.compiler.routine import Routine
from pose_sim.compiler.target import Target
from pose_sim.compiler.template import Template
from pose_sim.dynamics import fields
from pose_sim.dynamics.features import Features
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.world import Field, Role, Table
from pose_sim.model import Model
from pose_sim.scene.scene import Scene
from pose_sim.simulator import placement
from pose_sim.simulator.link_poses import LinkPoses
from pose_sim.simulator.modes import DriveSettings, Modes
from pose_sim.simulator.parameters import features_for, history_depth, inwards, parameter_fields
from pose_sim.simulator.queries import Queries
from pose_sim.simulator.reaching.leads import Leads
from pose_sim.simulator.snapshots import Snapshot
from pose_sim.simulator.stage import Stage
from pose_sim.simulator.targets import Targets

_NOTHING = Features()


class _Plan:
    """What some settings and modes come to. Making one changes nothing."""

    def __init__(
        self,
        declared: Model,
        modes: Modes,
        gains: AutomaticGains,
        tree: Tree,
        used: Features,
        scene: Scene | None,
    ) -> None:
        self.model = gains.fill(declared)
        self.mechanism = Mechanism(self.model, tree)
        self.drives = DriveSettings(self.mechanism, declared, gains)
        self.features = features_for(self.mechanism, modes, self.drives.fields(modes)).keeping(used)
        self.scene = Scene.following(scene, self.mechanism) if self.features.contact else None


class Batch:
    declared: Model
    """The model with its automatic gains left open."""
    model: Model
    mechanism: Mechanism
    modes: Modes
    features: Features
    engine: Engine
    stage: Stage | None = None
    """Once the step has contact."""
    _drives: DriveSettings
    _start: Template | None
    """The initial state under the present settings, once some worlds have been reset."""

    def __init__(
        self, model: Model, target: Target, worlds: int, threads: int, scene: Scene | None = None
    ) -> None:
        built = Mechanism(model)
        self.tree, self.gains, self.queries = built.tree, AutomaticGains(built), Queries(built)
        self.link_poses = LinkPoses(self.tree, target, worlds, threads)
        self.link_targets: Array | None = None
        """(worlds, links, 7), or None while they follow from the joints'. It is never changed in place."""
        self._epoch = (0.0, 0)
        """The time and the tick since which the step has had its present length."""
        self.leads = Leads(weakref.proxy(self))  # With no cycle, the worlds' memory goes with the batch.
        modes = Modes.configured(model.num_dofs)
        plan = _Plan(model, modes, self.gains, self.tree, Features(), scene)
        depth = history_depth(plan.mechanism, plan.features)
        engine = Engine(Routine.of_step(self.tree, plan.features), target, worlds, threads, depth)
        self._set_stage(plan, engine)
        self._adopt(model, modes, plan, engine, self._parameters(plan, engine))
        self.restart()

    @property
    def targets(self) -> Targets:
        return Targets(self)

    @property
    def springless(self) -> Array:
        """(worlds or 1, DoFs): those that the settings give no joint slice."""
        return self._drives.springless

    @property
    def scene(self) -> Scene | None:
        return self.stage.scene if self.stage else None

    @property
    def contact_notes(self) -> Iterator[str]:
        return self.scene.notes if self.scene and self.declared.settings.has_contact else iter(())

    @property
    def initial_positions(self) -> Array:
        return self.scene.start(self.mechanism) if self.scene else self.mechanism.initial_positions()

    @property
    def time(self) -> float:
        return self._epoch[0] + (self.engine.ticks.count - self._epoch[1]) * self.declared.settings.time_step

    def restart(self, worlds: Any = None) -> None:
        """Back to the initial state. Time goes on, and the noise starts again only if all worlds do.

        A mask may be on the worlds' device, and stays there unless the host has some of their state.
        """
        if worlds is None:
            self.leads.release()
            self._epoch, self.engine.ticks.count, self.link_targets = (self.time, 0), 0, None
            placement.restart(self, self.engine)
            return
        on_host = self.leads.all or self.link_targets is not None or self.features.encoder_noise
        if on_host:
            worlds = worlds.numpy() if transfers.is_on_device(worlds) else worlds
            self.leads.release(worlds=worlds)
        self._start = self._start or placement.start_of(self)
        self._start.stamp(self.engine, worlds)
        if on_host and worlds.any():
            memory = self.engine.only(np.flatnonzero(worlds))
            self.targets.take_links(memory, None)
            placement.read_encoders(self, memory)

    def compile_for(self, model: Model, modes: Modes, *, more: Features = _NOTHING) -> None:
        plan = _Plan(model, modes, self.gains, self.tree, self.features.keeping(more), self.scene)
        kernel(Routine.of_step(self.tree, plan.features), self.engine.target)

    def configure(self, model: Model, modes: Modes | None = None, *, more: Features = _NOTHING) -> None:
        """Takes new settings, and more features than they need.

        All that can fail comes before anything changes.
        """
        old, used, before, modes = self.engine, self.features, self.declared.settings, modes or self.modes
        plan = _Plan(model, modes, self.gains, self.tree, used.keeping(more), self.scene)
        engine = self._engine_for(plan.features, history_depth(plan.mechanism, plan.features))
        keeps_robot = (
            engine is old and modes is self.modes and model.settings.differs_in_objects_alone(before)
        )
        parameters = {} if keeps_robot else self._parameters(plan, engine)
        if engine is not old:
            self._carry_over(engine, plan.features)
        self._set_stage(plan, engine)

        if model.settings.time_step != before.time_step:
            self._epoch = (self.time, old.ticks.count)
        concerned = modes.changed_worlds(self.modes, engine.worlds) if model is self.declared else None
        self._adopt(model, modes, plan, engine, parameters)
        engine.clear(Role.ACTIVE_SET, worlds=concerned)
        changed = any(
            own.encoder is not before.joints[name].encoder for name, own in model.settings.joints.items()
        )
        if changed and not (used.encoder_delay and old.ticks.count):
            placement.read_encoders(self, engine)
        attached = [loop.joint.name for loop in assembly.attached_loops(self.mechanism)]
        if fresh := [name for name in attached if not before.extra_joints[name].enabled]:
            positions = assembly.assemble(self.mechanism, engine[fields.POSITIONS].astype(float))
            placement.rest_at(self, engine, positions, fresh)

    def switch(self, modes: Modes) -> None:
        """Takes new modes. Unless they need another kernel, that is a few writes."""
        old, features = self.modes, self.features
        if modes is old:
            return
        drives = self._drives.fields(modes)
        same_gains = modes.lent is old.lent or np.array_equal(modes.lent, old.lent)
        same_kind = same_gains and (modes.live, modes.servos) == (old.live, old.servos)
        if same_kind and (features.passive or not drives[fields.HAS_PASSIVE_JOINTS].any()):
            self.modes = modes
            self._write_drives(drives)
            self.engine[fields.AT_EFFORT_LIMIT] = 0.0
        else:
            self.configure(self.declared, modes)

    def snapshot(self, worlds: Array | None = None) -> Snapshot:
        """By default of all worlds, else of a list of them."""
        links, leads = self.link_targets, self.leads.images()
        if worlds is not None:
            links, leads = None if links is None else links[worlds], tuple(own.only(worlds) for own in leads)
        return Snapshot(
            *(self.declared, self.tree.structure, self.modes, self.gains, self.features),
            *(self.engine.image(worlds), links, self._epoch, self.scene, leads),
            is_whole=worlds is None,
        )

    def restore(self, snapshot: Snapshot) -> None:
        """A whole one of this robot, with one world or as many. A planner does this for every plan."""
        image, links = snapshot.image, snapshot.link_targets
        engine = self._engine_for(snapshot.features, image.history.shape[1] if image.history.size else 0)
        settings = snapshot.model, snapshot.modes, snapshot.gains, snapshot.scene
        if engine is self.engine and all(
            map(is_, settings, (self.declared, self.modes, self.gains, self.scene))
        ):
            engine.load(image)
            self._write_depth()
        else:
            plan = _Plan(*settings[:3], self.tree, snapshot.features, snapshot.scene)
            engine.load(image)
            if not (self.stage and self.stage.engine is engine and self.scene is plan.scene):
                self.stage = Stage(engine, plan.scene, self.stage) if plan.scene else None
            self.gains = snapshot.gains
            self._adopt(snapshot.model, snapshot.modes, plan, engine, {})
        self.link_targets = (
            None if links is None else np.broadcast_to(links, (engine.worlds, *links.shape[1:]))
        )
        self._epoch = snapshot.epoch
        self.leads.load(snapshot.leads)

    def _set_stage(self, plan: _Plan, engine: Engine) -> None:
        old = self.scene
        if plan.scene and not (self.stage and self.stage.engine is engine and old is plan.scene):
            stage = Stage(engine, plan.scene, self.stage)
            if old is not plan.scene:
                stage.take_over(old, self.tree)
            self.stage = stage

    def _engine_for(self, features: Features, depth: int) -> Engine:
        old = self.engine
        if features == self.features and depth <= old.depth:
            return old
        depth = max(depth, old.depth if depth else 0)
        return Engine(Routine.of_step(self.tree, features), old.target, old.worlds, old.threads, depth)

    def _carry_over(self, engine: Engine, features: Features) -> None:
        """Fills another engine with the present state."""
        old, used = self.engine, self.features
        engine.make_room({table: rows for table, rows in old.room.items() if table in engine.layout})
        for name in engine.layout.keys() & old.layout.keys():
            if isinstance(name, Table):
                engine.set_rows(name, old.rows(name))
            else:
                engine[name] = old[name]
        engine.ticks.count = old.ticks.count
        if _delayed_signals(features) == _delayed_signals(used):
            engine.load_history(old.history())
        else:  # Its delays fill up afresh.
            engine[fields.AGE] = 0.0
        self.targets.extend(
            engine, [link for link in features.tracked_links if link not in used.tracked_links]
        )

    def _parameters(self, plan: _Plan, engine: Engine) -> dict[Field, Array]:
        wanted, dtype = engine.routine.layout, engine.target.dtype
        return parameter_fields(plan.mechanism, self.gains.rotors, wanted, engine.worlds, dtype)

    def _adopt(
        self, declared: Model, modes: Modes, plan: _Plan, engine: Engine, values: dict[Field, Array]
    ) -> None:
        self.declared, self.model = declared, plan.model
        self.mechanism, self.features = plan.mechanism, plan.features
        self.modes, self._drives, self.engine = modes, plan.drives, engine
        self.queries.use(plan.mechanism)
        for field, value in values.items():
            engine[field] = value
        self._start = None
        self._write_depth()
        self._write_drives(plan.drives.fields(modes))

    def _write_depth(self) -> None:
        if self.features.delays:
            self.engine[fields.OLDEST] = float(self.engine.depth)

    def _write_drives(self, values: dict[Field, Array]) -> None:
        engine = self.engine
        values[fields.EFFORT_LIMIT] = inwards(values[fields.EFFORT_LIMIT], engine.target.dtype)
        for field, value in values.items():
            if field in engine.layout:
                engine[field] = value


def _delayed_signals(features: Features) -> object:
    return features.command_delay, features.encoder_delay, features.command_delay and features.tracked_links
