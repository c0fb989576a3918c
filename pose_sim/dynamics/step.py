"""One time step of one world."""

from collections.abc import Sequence
from functools import partial

from pose_sim.dynamics import fields
from pose_sim.dynamics.contact import solver as contact
from pose_sim.dynamics.contact.robot import Robot
from pose_sim.dynamics.features import Features
from pose_sim.dynamics.forces.drives import Drives
from pose_sim.dynamics.forces.link_slices import LinkSlices
from pose_sim.dynamics.forces.loops import Closures
from pose_sim.dynamics.forces.pushes import pushes_on_bodies
from pose_sim.dynamics.forces.servo import CARRIES_WEIGHT, Servo
from pose_sim.dynamics.forces.transmissions import Transmissions
from pose_sim.dynamics.integration import energy
from pose_sim.dynamics.integration.active_set import ActiveSet
from pose_sim.dynamics.integration.free_bodies import about_its_centre, free_bodies
from pose_sim.dynamics.integration.midpoint import Balance, solve_at_midpoint
from pose_sim.dynamics.integration.prediction import predicted, remembered
from pose_sim.dynamics.integration.resolution import is_cut, resolvable
from pose_sim.dynamics.integration.velocity import Couplings, Problem, solve
from pose_sim.dynamics.math.linear import System
from pose_sim.dynamics.math.scalar import Scalar, Scalars, dot, minimum, moved, together, where, where_each
from pose_sim.dynamics.math.spatial import ZERO, Inertia, Transform, Vec3
from pose_sim.dynamics.multibody.inertia import Articulated, geared, is_deep, mass_matrix
from pose_sim.dynamics.multibody.kinematics import Kinematics, advance
from pose_sim.dynamics.multibody.regrouping import regrouping_of
from pose_sim.dynamics.multibody.rigid_body import (
    body_inertias,
    kinetic_energy,
    local_placements,
    rnea,
    world_placements,
)
from pose_sim.dynamics.multibody.tree import Tree, snapped
from pose_sim.dynamics.sensors import encoders
from pose_sim.dynamics.sensors.report import report_forces
from pose_sim.dynamics.setpoints import Setpoints, take_setpoints
from pose_sim.dynamics.world import UNLIMITED, Field, Role, World


def step(world: World, tree: Tree, features: Features) -> None:
    this = _Step(world, tree, features)
    assist, setpoints = this.assist(), take_setpoints(world, tree, features)
    problem = this.problem(setpoints, assist)
    balance, of_objects = this.solve(problem)
    end = this.end_state(problem, balance)
    if features.encoders:
        readings = encoders.read(world, tree, features, end.__getitem__)
        end[fields.ENCODER_POSITIONS], end[fields.ENCODER_VELOCITIES] = readings
    sound = this.commit(balance, end, of_objects)
    if features.contact:
        world.when(sound, contact.commit)
    world.branch(
        world.reporting, partial(report_forces, problem, features, balance, end, assist, sound), None
    )


class _Step:
    def __init__(self, world: World, tree: Tree, features: Features) -> None:
        self._world, self._tree, self._features = world, tree, features
        (self._h,) = world[fields.TIME_STEP]
        self._start = Kinematics(tree, world[fields.POSITIONS])
        self._gravity = Vec3(*world[fields.GRAVITY])
        self._regrouping = None if features.contact else regrouping_of(tree)
        self._placements = (
            self._regrouping.placements(world[fields.POSITIONS])
            if self._regrouping
            else world_placements(self._start)
        )
        self._inertias = self._placed_inertias(fields.INERTIA)
        self._own_inertias = body_inertias(tree, world[fields.INERTIA])
        pushes = pushes_on_bodies(self._start, world[fields.PUSH]) if features.pushes else {}
        self._pushes = {body: self._placed_from_own(body).force(push) for body, push in pushes.items()}
        self._velocities = tree.split(world[fields.VELOCITIES], world[fields.PLAY_VELOCITY])
        motors = world[fields.MOTOR_ARMATURE] if features.transmissions else ()
        self._geared = geared(motors, tree.gearing, len(tree.variables))
        """The inertia of the transmissions' motors."""
        self._constraints = [f for f in fields.step_fields(tree, features) if f.role is Role.ACTIVE_SET]

    def assist(self) -> list[Scalar]:
        """Each DoF's feedforward and gravity compensation."""
        world, features = self._world, self._features
        assist = self._tree.on_leaders(world[fields.FEEDFORWARD])
        if not features.gravity_compensation:
            return assist
        known = fields.KNOWN_INERTIA if features.unknown_payloads else fields.INERTIA
        return self._with_weights(assist, known, fields.COMPENSATED)

    def problem(self, setpoints: Setpoints, assist: Scalars) -> Problem:
        world, tree, features = self._world, self._tree, self._features
        if Servo in features.laws:
            assist = self._with_weights(assist, fields.INERTIA, CARRIES_WEIGHT)
        drives = Drives(world, tree, features, setpoints, assist)
        armatures, dampings = map(self._of_motors, (fields.ARMATURE, fields.PASSIVE_DAMPING))
        parts = tree, self._placements, self._inertias, armatures, world.epsilon
        is_coupled, couplings, motors = bool(setpoints.links or tree.loops), None, None
        inertia: System
        if is_coupled or features.transmissions or not (is_deep(tree) or features.contact):
            inertia = matrix = mass_matrix(*parts) + self._geared
            motors = Transmissions(world, tree, matrix) if features.transmissions else None
            if is_coupled:
                slices = LinkSlices(world, features, self._start, setpoints)
                couplings = Couplings(matrix, slices, Closures(world, self._start, matrix), features.clutches)
        else:
            inertia = Articulated(*parts)
        velocities = resolvable(world, tree, self._velocities, but_for_wheels=True)
        viscosity = [self._h * damping for damping in dampings]
        return Problem(world, tree, velocities, inertia, viscosity, drives, couplings, motors)

    def solve(self, problem: Problem) -> tuple[Balance, Scalar]:
        """Also gives the size of the objects' motion."""
        world, guess = self._world, predicted(self._world, self._features, problem.velocities)
        active: Sequence[ActiveSet] = [
            {field: world[field][index] for field in self._constraints} for index in range(len(guess))
        ]
        if not self._features.contact:
            return self._solve(problem, guess, active), 0.0
        free = free_bodies(self._tree, self._features) if self._features.passive else {}
        armatures = self._of_motors(fields.ARMATURE)
        robot = Robot(world, self._start, self._placements, self._inertias, armatures, self._geared)
        robot.place(self._velocities, problem.velocities, free)
        return contact.solve_with_contact(problem, robot, self._solve, guess, active)

    def _solve(self, problem: Problem, guess: Scalars, active: Sequence[ActiveSet]) -> Balance:
        if self._features.passive:
            return solve_at_midpoint(problem, self._bias, guess, active)
        bias = self._bias(self._velocities)
        return Balance(solve(problem, bias, guess, active), self._velocities, bias)

    def end_state(self, problem: Problem, balance: Balance) -> dict[Field, Scalars]:
        world, tree, h, outcome = self._world, self._tree, self._h, balance.outcome
        limits, end = problem.drives.limits, problem.drives.advance(outcome.velocities, outcome.active)
        speeds = limits.allowed(outcome.velocities)
        velocities = tree.dof_velocities(speeds)
        positions = limits.within(tree.coupled(advance(tree, world[fields.POSITIONS], velocities, h)))
        end[fields.PLAY] = moved(world[fields.PLAY], [speeds[index] for index in tree.play_of.values()], h)
        cut = is_cut(world, tree, self._features, self._velocities, speeds)
        if self._features.passive or problem.couplings:
            end |= remembered(world, self._features, problem.velocities, outcome.velocities)
        if self._features.passive:
            free = free_bodies(tree, self._features)
            exempt = {tree.variable_of[dof] for dofs in free.values() for dof in range(dofs.start, dofs.stop)}
            scale, *surplus = energy.audit(
                problem, balance, partial(self._bias, None), partial(self._kinetic, positions), exempt
            )
            speeds = [speed if index in exempt else scale * speed for index, speed in enumerate(speeds)]
            end[fields.SURPLUS_ENERGY], end[fields.UNDER_WAY], cut = surplus, [1.0], cut | (scale < 1)
            velocities = tree.dof_velocities(speeds)
            middle = tree.dof_velocities(resolvable(world, tree, balance.velocities))
            for body, dofs in free.items():
                positions[dofs], velocities[dofs] = about_its_centre(
                    world, dofs, self._own_inertias[body], middle, positions, velocities
                )
        return end | {
            fields.POSITIONS: positions,
            fields.VELOCITIES: velocities,
            fields.PLAY_VELOCITY: [speeds[index] for index in tree.play_of.values()],
            fields.EFFORTS: tree.at_drives(outcome.efforts),
            fields.CUT_STEPS: [world[fields.CUT_STEPS][0] + where(cut, 1.0, 0.0)],
        }

    def commit(self, balance: Balance, end: dict[Field, Scalars], of_objects: Scalar) -> Scalar:
        """Writes the end of the step, unless it is not finite: then the world halts where it was."""
        world, outcome = self._world, balance.outcome
        size = sum(together(*(dot(each, each) for each in (outcome.velocities, end[fields.EFFORTS]))))
        sound = (size + of_objects * of_objects < UNLIMITED * UNLIMITED) & (world[fields.HALTED][0] == 0)
        together(sound)
        for field, values in end.items():
            world[field] = end[field] = where_each(sound, values, world[field])
        for field in self._constraints:
            world[field] = [active[field] for active in outcome.active]
        world[fields.HALTED] = [where(sound, 0.0, 1.0)]
        world[fields.UNCONVERGED_STEPS] = [world[fields.UNCONVERGED_STEPS][0] + outcome.unconverged]
        if self._features.delays:
            world[fields.AGE] = [minimum(world[fields.AGE][0] + 1, world[fields.OLDEST][0])]
        return sound

    def _bias(self, velocities: Scalars | None) -> list[Scalar]:
        """The impulse that gravity, pushes and these velocities take from each variable."""
        tree = self._tree
        rates = None if velocities is None else tree.dof_velocities(resolvable(self._world, tree, velocities))
        forces = rnea(tree, self._placements, self._inertias, self._gravity, rates, external=self._pushes)
        return [together(self._h * force)[0] for force in tree.variable_forces(forces)]

    def _kinetic(self, positions: Scalars, velocities: Scalars) -> Scalar:
        tree, placements = self._tree, local_placements(Kinematics(self._tree, positions))
        of_rotors = 0.5 * dot(self._of_motors(fields.ARMATURE), [speed * speed for speed in velocities])
        of_rotors += 0.5 * dot(velocities, self._geared.apply(velocities))
        return of_rotors + kinetic_energy(
            tree, placements, self._own_inertias, tree.dof_velocities(velocities)
        )

    def _with_weights(self, efforts: Scalars, inertia: Field, flags: Field) -> list[Scalar]:
        """With gravity's effort added where a flag is set."""
        tree, world = self._tree, self._world
        weights = tree.on_leaders(rnea(tree, self._placements, self._placed_inertias(inertia), self._gravity))
        return [
            effort + on * weight for effort, on, weight in zip(efforts, world[flags], weights, strict=True)
        ]

    def _placed_from_own(self, body: int) -> Transform:
        """From a body's own frame to the one that the placements give it."""
        if self._regrouping:
            return snapped(self._regrouping.own_from_new[body].inverse())
        return Transform(self._start.base_from_body(body).rotation, ZERO)

    def _placed_inertias(self, field: Field) -> dict[int, Inertia]:
        if self._regrouping:
            regrouped = fields.REGROUPED if field is fields.INERTIA else fields.KNOWN_REGROUPED
            return self._regrouping.with_zeros(body_inertias(self._tree, self._world[regrouped]))
        inertias = body_inertias(self._tree, self._world[field])
        return {body: inertia.moved(self._placed_from_own(body)) for body, inertia in inertias.items()}

    def _of_motors(self, field: Field) -> list[Scalar]:
        values = self._world[field]
        return [0.0 if variable.kind == "play" else values[variable.dof] for variable in self._tree.variables]
