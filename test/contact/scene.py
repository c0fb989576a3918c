"""A scene is a robot, its configuration and its commands. Any simulator that plays one gives a Motion."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pose_sim import Simulator

STEP = 1e-3
G = 9.81
STIFFNESS = 1e6
"""Of each point of contact, by default."""


def times(seconds):
    """When each step ends."""
    return STEP * np.arange(1, round(seconds / STEP) + 1)


@dataclass
class Scene:
    """One world. Commands have an entry for each step, and joints without a target keep their own."""

    robot: str | Path
    config: dict
    seconds: float = 0.0
    targets: dict = field(default_factory=dict)
    feedforward: dict = field(default_factory=dict)
    twists: dict = field(default_factory=dict)
    """Of the objects that start moving."""

    @property
    def steps(self):
        return len(times(self.seconds))


@dataclass
class Motion:
    """After each step: every joint's position, (steps,) or (steps, 6), and every object's pose."""

    joints: dict
    objects: dict
    sim: Simulator | None = None


def merged(values):
    """Several worlds' configurations as one, with an array wherever they differ."""
    if isinstance(values[0], dict):
        return {key: merged([value[key] for value in values]) for key in values[0]}
    return values[0] if all(np.array_equal(values[0], value) for value in values) else np.array(values)


def build(*scenes, **options):
    """A simulator with a world for each scene. They may differ in numbers only."""
    sim = Simulator(scenes[0].robot, merged([each.config for each in scenes]), worlds=len(scenes), **options)
    for name in scenes[0].twists:
        sim.set_object_state(name, sim.object_pose(name), [each.twists[name] for each in scenes])
    return sim


def commands(sim, scenes):
    """The tables that `rollout` takes."""

    def table(rest, columns):
        rows = np.repeat(rest[:, None], scenes[0].steps, axis=1)
        for world, by_joint in enumerate(columns):
            for joint, values in by_joint.items():
                rows[world, :, sim.dofs(joint).start] = values
        return rows

    tables = {"targets": table(sim.positions, [each.targets for each in scenes])}
    if scenes[0].feedforward:
        tables["feedforward"] = table(0 * sim.positions, [each.feedforward for each in scenes])
    return tables


def recorded(sim):
    return ("positions", "object_poses") if sim.object_names else ("positions",)


def motions(sim, result):
    return [
        Motion(
            {name: result.positions[world][:, sim.dofs(name)].squeeze() for name in sim.joint_names},
            {name: result.object_poses[world, :, index] for index, name in enumerate(sim.object_names)},
            sim,
        )
        for world in range(sim.worlds)
    ]


def play_together(scenes, unconverged=0, **options):
    """Each scene's motion, provided that no more than that many steps failed to converge."""
    sim = build(*scenes, **options)
    result = sim.rollout(**commands(sim, scenes), record=recorded(sim))
    report = sim.diagnostics()
    assert not report.halted_worlds, report.warnings
    assert report.unconverged_steps <= unconverged, f"{report.unconverged_steps} steps did not converge."
    return motions(sim, result)


def play(scene, worlds=1, **options):
    return play_together([scene] * worlds, **options)[0]


def force(sim, name, other=None):
    """On a link or an object of the first world."""
    return sim.contact_wrench(name, other)[0, :3]


def forces(sim, name, steps):
    """The same in each of the next steps."""
    history = []
    for _ in range(steps):
        sim.step()
        history.append(force(sim, name))
    return np.array(history)
