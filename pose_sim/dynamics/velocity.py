"""The solve for the next velocities v' of the variables:

M (v' - v) = h (drives + link slices + friction + limits + loops - passive_damping v' - bias),
with everything on the right but the bias evaluated at q' = q ⊕ h v'.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pose_sim.dynamics.forces.drives import Drives
from pose_sim.dynamics.forces.joint_laws import JointLaw, Line, Pieces, search
from pose_sim.dynamics.forces.link_slices import LinkSlices, Pull
from pose_sim.dynamics.forces.loops import Closures
from pose_sim.dynamics.math.linear import Symmetric, System
from pose_sim.dynamics.math.scalar import (
    Scalar,
    Scalars,
    clamp,
    dot,
    is_zero,
    largest,
    negate,
    where,
    where_each,
)
from pose_sim.dynamics.multibody.kinematics import Kinematics, advance
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.world import World

MAX_PASSES = 60
EXACT_LOOP_PASSES = 30
"""A step too long for its loops to close settles for closing them to first order, which is stable."""
TOLERANCE = 1e-8
"""The iteration ends once it moves no position by more than this, in metres or radians."""
OPEN = 1e-5
"""A loop that misses its target by more than this has not closed."""
SMOOTH = 1e-3
"""A step whose change of velocity moved a position by more than this predicts nothing."""
CURVATURE_SHARE = 0.75
"""Any share below 1 guarantees descent. An exact quadratic model uses 0.5."""


@dataclass(frozen=True)
class Problem:
    world: World
    tree: Tree
    velocities: Scalars
    bias: Scalars
    """As an impulse over the step."""
    viscosity: Scalars
    """h times the passive damping."""
    drives: Drives
    pieces: Sequence[Pieces]

    def passive(self, velocities: Scalars) -> list[Scalar]:
        return [-bias - d * v for bias, d, v in zip(self.bias, self.viscosity, velocities, strict=True)]


class Outcome(NamedTuple):
    velocities: Scalars
    efforts: Scalars
    """What the drives and the link slices gave each variable."""
    pieces: Sequence[Pieces]
    unconverged: Scalar


def solve_linear(problem: Problem, inertia: System) -> Outcome:
    laws = problem.drives.laws(problem.velocities)
    forces = problem.passive(problem.velocities)
    changes, pieces, unsettled = search(
        problem.world, inertia, laws, problem.viscosity, forces, problem.pieces
    )
    velocities = _moved(problem.velocities, changes, 1.0)
    return Outcome(velocities, problem.drives.efforts(laws, changes), pieces, unsettled)


class Linearised(NamedTuple):
    """The inertia, link slices and loops around trial velocities. The loops' rows come first."""

    system: System
    pull: Pull
    compliances: Scalars = ()
    corrections: Scalars = ()


@dataclass(frozen=True)
class Couplings:
    """What ties the variables together beyond their inertia."""

    inertia: Symmetric
    slices: LinkSlices
    closures: Closures

    def around(self, problem: Problem, trial: Scalars, to_first_order: Scalar) -> Linearised:
        world, tree, closures = problem.world, problem.tree, self.closures
        velocities = tree.dof_velocities(trial)
        end = Kinematics(tree, advance(tree, world["positions"], velocities, world["time_step"][0]))
        pull = self.slices.pull(end, velocities)
        corrections = closures.corrections(end, trial, to_first_order)
        return Linearised(
            closures.bordered(self.inertia + pull.matrix), pull, closures.compliances, corrections
        )


def _uncoupled(inertia: System, trial: Scalars) -> Linearised:
    return Linearised(inertia, Pull(0.0, [0.0] * len(trial), Symmetric(len(trial)), 0.0))


class Iterate(NamedTuple):
    """The last velocities that were accepted, and the Newton step from them."""

    velocities: Scalars
    step: Scalars
    efforts: Scalars
    pieces: Sequence[Pieces]
    loop_impulses: Scalars
    fraction: Scalar = 1.0
    """How much of the step to try next."""
    energy: Scalar = 0.0
    slope: Scalar = 0.0
    curvature: Scalar = 0.0
    unsettled: Scalar = 0.0


def solve_nonlinear(problem: Problem, inertia: System, couplings: Couplings | None) -> Outcome:
    """Gauss-Newton on the kinetic and link-slice energy, with the joint laws solved exactly in each pass.

    The laws are convex and each step is optimal for them, so backtracking need only check that the
    smooth energy curves no more than its model said: the usual test of proximal Newton methods.
    """
    world = problem.world
    (h,) = world["time_step"]

    def improve(last: Iterate, passes: Scalar) -> tuple[Outcome, Scalar, Iterate]:
        trial = _moved(last.velocities, last.step, last.fraction)
        give_up = (passes >= EXACT_LOOP_PASSES) & bool(problem.tree.loops)
        linearised = couplings.around(problem, trial, give_up) if couplings else _uncoupled(inertia, trial)
        found = _newton_step(problem, inertia, linearised, trial, last)

        excess = found.energy - last.energy - last.fraction * (last.slope + CURVATURE_SHARE * last.curvature)
        rounding = 16 * world.epsilon * (found.energy + linearised.pull.magnitude)
        accepted = (passes == 0) | (excess <= rounding) | is_zero(linearised.pull.energy)
        moving = h * largest(found.step) > max(TOLERANCE, 50 * world.epsilon)
        # Near a singular pose the passes can run off until velocity limits stop them, with a loop still open.
        stuck = (h * largest(linearised.corrections) > OPEN) & negate(give_up)
        converged = accepted & negate(moving | stuck)
        following = Iterate(
            where_each(accepted, found.velocities, last.velocities),
            where_each(accepted, found.step, last.step),
            where_each(accepted, found.efforts, last.efforts),
            found.pieces,
            found.loop_impulses,
            fraction=where(accepted, 1.0, 0.5 * last.fraction),
            energy=where(accepted, found.energy, last.energy),
            slope=where(accepted, found.slope, last.slope),
            curvature=where(accepted, found.curvature, last.curvature),
        )
        outcome = Outcome(
            # A step that was never checked is taken only if it is the last, small one.
            _moved(following.velocities, found.step, where(converged, 1.0, 0.0)),
            following.efforts,
            found.pieces,
            where(converged & negate(give_up), found.unsettled, 1.0),
        )
        return outcome, negate(converged) & (passes < MAX_PASSES), following

    guess = problem.velocities
    if (
        couplings
    ):  # In smooth motion the last step's change predicts this one's so well that one pass will do.
        guess = _moved(
            guess, world["last_change"], where(h * largest(world["last_change"]) < SMOOTH, 1.0, 0.0)
        )
    start = [
        clamp(v, *speeds) if speeds else v for v, speeds in zip(guess, problem.drives.speeds, strict=True)
    ]
    zeros, rows = [0.0] * len(start), len(couplings.closures.compliances) if couplings else 0
    outcome = world.repeat(improve, Iterate(start, zeros, zeros, problem.pieces, [0.0] * rows))
    if couplings:
        world["last_change"] = _moved(outcome.velocities, problem.velocities, -1.0)
    return outcome


def _newton_step(
    problem: Problem, inertia: System, linearised: Linearised, trial: Scalars, last: Iterate
) -> Iterate:
    system, pull, compliances, corrections = linearised
    change = _moved(trial, problem.velocities, -1.0)
    momentum = inertia.apply(change)
    gradient = _moved(momentum, pull.impulses, -1.0)

    # The compliance yields only to a change of impulse, so a loop ends up rigid under any load.
    corrections = [
        c + give * held for c, give, held in zip(corrections, compliances, last.loop_impulses, strict=True)
    ]

    laws, rows = problem.drives.laws(trial), len(corrections)
    found = search(
        problem.world,
        system,
        [*[JointLaw(Line(0.0))] * rows, *laws],
        [*compliances, *problem.viscosity],
        [*corrections, *_moved(problem.passive(trial), gradient, -1.0)],
        [*[Pieces()] * rows, *last.pieces],
    )
    step = found.changes[rows:]
    relief = pull.matrix.apply(step)
    from_links = _moved(pull.impulses, relief, -1.0)
    return Iterate(
        trial,
        step,
        _moved(problem.drives.efforts(laws, step), from_links, problem.world["step_rate"][0]),
        found.pieces[rows:],
        found.changes[:rows],
        energy=0.5 * dot(change, momentum) + pull.energy,
        slope=dot(gradient, step),
        curvature=dot(step, _moved(inertia.apply(step), relief, 1.0)),
        unsettled=found.unsettled,
    )


def _moved(start: Scalars, direction: Scalars, fraction: Scalar) -> list[Scalar]:
    return [a + fraction * b for a, b in zip(start, direction, strict=True)]
