"""What one world keeps in memory, which depends on the features that its robot uses."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.multibody.tree import Tree

State = TypeVar("State")
Result = TypeVar("Result")
Body = Callable[[State, Scalar], tuple[Result, Scalar, State]]

UNLIMITED = 1e15
"""Stands for an infinite limit, so that a limit times zero is zero."""


@dataclass(frozen=True)
class Features:
    """What a compiled step includes. Whatever is off costs neither time nor memory."""

    explicit: bool = False
    friction: bool = False
    saturation: bool = False
    motors: bool = False
    gravity_compensation: bool = False
    command_delay: bool = False
    encoders: bool = False
    """Whether readings may differ from the state at all."""
    encoder_delay: bool = False
    encoder_noise: bool = False
    large_joint_drives: bool = False
    """Drives or limits on joints with several DoFs."""
    position_slices: frozenset[str] = frozenset()
    rotation_slices: frozenset[str] = frozenset()

    @property
    def tracked_links(self) -> list[str]:
        return sorted(self.position_slices | self.rotation_slices)


class Memory(Protocol):
    """The fields of a world."""

    def __getitem__(self, field: str) -> Scalars:
        """A field as it was at the start of the step."""

    def noise(self, channel: int) -> Scalar:
        """A standard normal number, fixed by the world's seed, the step and the channel."""


class World(Memory, Protocol):
    """One world's memory, and the machine that steps it."""

    epsilon: float
    """The relative precision of a scalar."""

    def __setitem__(self, field: str, values: Iterable[Scalar]) -> None:
        """What a field will be from the end of the step."""

    def recall(self, value: Scalar, steps_ago: Scalar) -> Scalar:
        """What the value was a whole number of steps ago: at least one, and at most `age`."""

    def repeat(self, body: Body[State, Result], state: State) -> Result:
        """Run `result, again, state = body(state, passes so far)` until `again` is false.

        States and results are scalars, nested in lists and named tuples. What only the next state
        needs is not worked out in the last pass.
        """


def only_if(
    world: World, condition: Scalar, work: Callable[[Scalars], Scalars], inputs: Scalars, otherwise: Scalars
) -> Scalars:
    """where(condition, work(inputs), otherwise), with the work left undone unless some world needs it."""

    def body(state: list[Scalars], passes: Scalar) -> tuple[Scalars, Scalar, list[Scalars]]:
        return state[1], condition & (passes == 0), [state[0], work(state[0])]

    return world.repeat(body, [inputs, otherwise])


def fields(tree: Tree, features: Features) -> dict[str, int]:
    """The length of each field of a world."""
    dofs, variables, plays = tree.num_dofs, len(tree.variables), len(tree.play_of)
    sizes: dict[str, int] = {}

    def add(used: bool, length: int, *names: str) -> None:
        sizes.update(dict.fromkeys(names if used else (), length))

    # Parameters, which the host writes.
    add(True, 1, "time_step", "step_rate", "infers_velocity")
    add(True, 3, "gravity")
    add(True, 10, *(f"inertia/{body}" for body in bodies_with_links(tree)))
    add(True, dofs, "stiffness", "damping", "armature", "passive_damping")
    add(True, dofs, "effort_limit", "velocity_limit", "lower_limit", "upper_limit")
    add(True, plays, "backlash")
    add(features.friction, dofs, "friction")
    add(features.saturation, dofs, "saturation")
    add(features.motors, dofs, "stall_effort", "motor_damping")
    add(features.gravity_compensation, dofs, "compensated")
    add(features.explicit, 1, "sample_steps")
    add(features.command_delay, 1, "command_lag")
    add(features.encoders, dofs, "output_side", "encoder_resolution", "encoder_offset")
    add(features.encoder_delay, dofs, "encoder_lag")
    add(features.encoder_noise, dofs, "encoder_noise")
    add(features.encoder_noise, 1, "seed")
    add(features.command_delay or features.encoder_delay, 1, "oldest")
    add(True, 3, *(f"position_gains/{link}" for link in sorted(features.position_slices)))
    add(True, 3, *(f"rotation_gains/{link}" for link in sorted(features.rotation_slices)))
    add(True, len(tree.loops), "attached", "closing_speed")

    # Commands, which the host or a table writes. A velocity that is given lasts one step.
    add(True, dofs, "target", "previous_target", "target_velocity", "feedforward")
    add(True, 1, "velocity_given")
    for link in features.tracked_links:
        add(True, 7, f"link_target/{link}", f"previous_link_target/{link}")
        add(True, 6, f"link_velocity/{link}")
        add(True, 1, f"link_target_given/{link}", f"link_velocity_given/{link}")
    add(True, 6, *(f"rest_gap/{loop.joint.name}" for loop in tree.loops))

    # State and results, which the step writes.
    add(True, dofs, "positions", "velocities", "efforts", "controller_efforts")
    add(True, plays, "play", "play_velocity")
    add(True, variables, "drive_piece", "stop_piece")
    add(features.motors, variables, "motor_piece")
    add(bool(features.tracked_links or tree.loops), variables, "last_change")
    add(features.explicit, dofs, "held_effort")
    add(features.explicit, 1, "steps_to_sample")
    add(features.encoders, dofs, "encoder_positions", "encoder_velocities")
    add(features.command_delay or features.encoder_delay, 1, "age")
    add(True, 1, "unconverged_steps", "halted")
    return sizes


def bodies_with_links(tree: Tree) -> list[int]:
    return sorted({frame.body for frame in tree.frames.values() if frame.body >= 0})
