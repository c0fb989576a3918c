"""The solve for the next velocities v' of the variables, by implicit Euler:

M (v' - v) = h (drives + link slices + friction + limits + loops + contact - passive_damping v' - bias),
with everything on the right but the bias evaluated at q' = q ⊕ h v'.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pose_sim.dynamics.contact.matrix import Loaded, Loads
from pose_sim.dynamics.fields import POSITIONS, STEP_RATE, STOP, TIME_STEP
from pose_sim.dynamics.forces.drives import Drives
from pose_sim.dynamics.forces.link_slices import Impedance, LinkSlices
from pose_sim.dynamics.forces.loops import Closures
from pose_sim.dynamics.forces.transmissions import Transmissions
from pose_sim.dynamics.integration.active_set import ActiveSet, JointForces, Line, Rows, search
from pose_sim.dynamics.integration.clutches import Clutches
from pose_sim.dynamics.math.linear import Symmetric, System
from pose_sim.dynamics.math.scalar import (
    Scalar,
    Scalars,
    dot,
    is_zero,
    largest,
    moved,
    negate,
    together,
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
CURVATURE_SHARE = 0.75
"""Any share below 1 guarantees descent. An exact quadratic model uses 0.5."""


class Linearised(NamedTuple):
    """The inertia, link slices and loops around trial velocities. The loops' rows follow the motors'."""

    system: System
    impedance: Impedance
    compliances: Scalars = ()
    corrections: Scalars = ()
    clutches: Clutches | None = None


@dataclass(frozen=True)
class Couplings:
    """What ties the variables together beyond their inertia."""

    inertia: Symmetric
    slices: LinkSlices
    closures: Closures
    clutches: bool
    """Whether the effort limits bound the slices too."""

    def around(self, problem: "Problem", trial: Scalars, to_first_order: Scalar) -> Linearised:
        world, tree = problem.world, problem.tree
        velocities, closures = tree.dof_velocities(trial), self.closures
        end = Kinematics(tree, advance(tree, world[POSITIONS], velocities, world[TIME_STEP][0]))
        impedance = self.slices.impedance(end, velocities)
        corrections = closures.corrections(end, trial, to_first_order)
        inertia = problem.contact.matrix if problem.contact else self.inertia
        system, clutches = (
            problem.system(problem.bordered(closures.bordered(inertia + impedance.matrix))),
            None,
        )
        if self.clutches and (limits := problem.drives.effort_limits(impedance.variables)):
            clutches = Clutches(
                problem.bordered(closures.bordered(inertia)), impedance, problem.system, limits
            )
        return Linearised(system, impedance, closures.compliances, corrections, clutches)


@dataclass(frozen=True)
class Problem:
    """All of a step but its bias."""

    world: World
    tree: Tree
    velocities: Scalars
    inertia: System
    viscosity: Scalars
    """h times the passive damping."""
    drives: Drives
    couplings: Couplings | None
    transmissions: Transmissions | None
    contact: Loads | None = None

    def passive(self, bias: Scalars, velocities: Scalars) -> list[Scalar]:
        impulses = [-b - d * v for b, d, v in zip(bias, self.viscosity, velocities, strict=True)]
        if self.transmissions:
            impulses = moved(impulses, self.transmissions.drag(velocities), -1.0)
        return moved(impulses, self.contact.impulses) if self.contact else impulses

    def system(self, matrix: Symmetric | None = None) -> System:
        """By default of the inertia alone. Over one step, contact acts as more of that."""
        if self.contact:
            return Loaded(matrix or self.contact.matrix, self.contact)
        return matrix or self.inertia

    def bordered(self, matrix: Symmetric) -> Symmetric:
        return self.transmissions.bordered(matrix) if self.transmissions else matrix

    def uncoupled_system(self) -> System:
        """With the motors' rows, and with no link slices or loops."""
        if not self.transmissions:
            return self.system()
        inertia = self.contact.matrix if self.contact else self.inertia
        assert isinstance(inertia, Symmetric)
        return self.system(self.bordered(inertia))

    def motor_rows(self, velocities: Scalars) -> Rows:
        return self.transmissions.rows(velocities) if self.transmissions else Rows()


class Outcome(NamedTuple):
    velocities: Scalars
    efforts: Scalars
    """What the drives and the link slices gave each variable."""
    active: Sequence[ActiveSet]
    multipliers: Scalars
    """Of the variables that limits or friction hold, as impulses."""
    loop_multipliers: Scalars
    unconverged: Scalar
    motor_impulses: Scalars
    """What dry friction took from each motor of the transmissions."""


def solve(problem: Problem, bias: Scalars, guess: Scalars, active: Sequence[ActiveSet]) -> Outcome:
    """`bias` is an impulse. The guess and the active set only say where to start."""
    if problem.couplings or not problem.drives.linear:
        return _gauss_newton(problem, bias, guess if problem.couplings else problem.velocities, active)
    forces, passive = problem.drives.forces(problem.velocities), problem.passive(bias, problem.velocities)
    motors = problem.motor_rows(problem.velocities)
    rows = motors.then(Rows(forces, problem.viscosity, passive, active))
    dry, found = search(problem.world, problem.uncoupled_system(), *rows).split(len(motors.joints))
    efforts = problem.drives.efforts(forces, found.changes)
    velocities = moved(problem.velocities, found.changes)
    for each in zip(velocities, efforts, strict=True):
        together(*each)
    return Outcome(velocities, efforts, found.active, found.multipliers, [], found.unsettled, dry)


class Iterate(NamedTuple):
    """The last velocities that were accepted, and the Newton step from them."""

    velocities: Scalars
    step: Scalars
    efforts: Scalars
    active: Sequence[ActiveSet]
    loop_multipliers: Scalars
    multipliers: Scalars = ()
    motor_impulses: Scalars = ()
    fraction: Scalar = 1.0
    """How much of the step to try next."""
    energy: Scalar = 0.0
    slope: Scalar = 0.0
    curvature: Scalar = 0.0
    unsettled: Scalar = 0.0


def _gauss_newton(problem: Problem, bias: Scalars, guess: Scalars, active: Sequence[ActiveSet]) -> Outcome:
    """Minimises the kinetic and link-slice energy, with the joints' own forces solved exactly in each pass.

    Those are convex and each step is optimal for them, so backtracking need only check that the
    smooth energy curves no more than its model said: the usual test of proximal Newton methods.
    """
    world, couplings, zeros = problem.world, problem.couplings, [0.0] * len(guess)
    (h,) = world[TIME_STEP]
    uncoupled = Linearised(problem.uncoupled_system(), Impedance(0.0, zeros, Symmetric(len(guess)), 0.0))

    def improve(last: Iterate, passes: Scalar) -> tuple[Outcome, Scalar, Iterate]:
        trial = moved(last.velocities, last.step, last.fraction)
        give_up = (passes >= EXACT_LOOP_PASSES) & bool(problem.tree.loops)
        linearised = couplings.around(problem, trial, give_up) if couplings else uncoupled
        found = _newton_step(problem, bias, linearised, trial, last)

        excess = found.energy - last.energy - last.fraction * (last.slope + CURVATURE_SHARE * last.curvature)
        rounding = 16 * world.epsilon * (found.energy + linearised.impedance.magnitude)
        accepted = (passes == 0) | (excess <= rounding) | is_zero(linearised.impedance.energy)
        moving = h * largest(found.step) > max(TOLERANCE, 50 * world.epsilon)
        # Near a singular pose the passes can run off until velocity limits stop them, with a loop still open.
        stuck = (h * largest(linearised.corrections) > OPEN) & negate(give_up)
        converged = accepted & negate(moving | stuck)
        following = Iterate(
            where_each(accepted, found.velocities, last.velocities),
            where_each(accepted, found.step, last.step),
            where_each(accepted, found.efforts, last.efforts),
            found.active,
            found.loop_multipliers,
            fraction=where(accepted, 1.0, 0.5 * last.fraction),
            energy=where(accepted, found.energy, last.energy),
            slope=where(accepted, found.slope, last.slope),
            curvature=where(accepted, found.curvature, last.curvature),
        )
        outcome = Outcome(
            # A step that was never checked is taken only if it is the last, small one.
            moved(following.velocities, found.step, where(converged, 1.0, 0.0)),
            following.efforts,
            found.active,
            found.multipliers,
            found.loop_multipliers,
            where(converged & negate(give_up), found.unsettled, 1.0),
            found.motor_impulses,
        )
        if linearised.clutches:  # Only a whole step balances its efforts, and their limits bound it.
            outcome = outcome._replace(velocities=moved(trial, found.step), efforts=found.efforts)
        return outcome, negate(converged) & (passes < MAX_PASSES), following

    rows = len(couplings.closures.compliances) if couplings else 0
    start = Iterate(problem.drives.limits.allowed(guess), zeros, zeros, active, [0.0] * rows)
    return world.converge(improve, start, lambda iterate: (iterate.velocities, iterate.step))


def _newton_step(
    problem: Problem, bias: Scalars, linearised: Linearised, trial: Scalars, last: Iterate
) -> Iterate:
    system, impedance, compliances, corrections, clutches = linearised
    change = moved(trial, problem.velocities, -1.0)
    inertia = problem.system()
    momentum = inertia.apply(change)
    gradient = moved(momentum, impedance.impulses, -1.0)

    # The compliance yields only to a change of multiplier, so a loop ends up rigid under any load.
    corrections = [
        c + give * held for c, give, held in zip(corrections, compliances, last.loop_multipliers, strict=True)
    ]

    forces, motors, count = problem.drives.forces(trial), problem.motor_rows(trial), len(corrections)
    impulses = moved(problem.passive(bias, trial), momentum if clutches else gradient, -1.0)
    border = motors.then(
        Rows([JointForces(Line(0.0))] * count, compliances, corrections, [{STOP: 0.0}] * count)
    )
    rows = border.then(Rows(forces, problem.viscosity, impulses, last.active))
    if clutches:
        found, seen, passed = clutches.search(problem.world, *rows)
    else:
        found = search(problem.world, system, *rows)
        seen, passed = found.changes[len(border.joints) :], {}
    of_border, found = found.split(len(border.joints))
    step = found.changes
    from_links = moved(impedance.impulses, impedance.matrix.apply(seen), -1.0)
    efforts = moved(problem.drives.efforts(forces, seen), from_links, problem.world[STEP_RATE][0])
    return Iterate(
        trial,
        step,
        [passed.get(index, effort) for index, effort in enumerate(efforts)],
        found.active,
        of_border[len(motors.joints) :],
        found.multipliers,
        of_border[: len(motors.joints)],
        energy=0.5 * dot(change, momentum) + impedance.energy,
        slope=dot(gradient, step),
        curvature=dot(step, moved(inertia.apply(step), impedance.matrix.apply(step))),
        unsettled=found.unsettled,
    )
