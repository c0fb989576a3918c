"""One time step of one world."""

from pose_sim.dynamics.forces.drives import Drives
from pose_sim.dynamics.forces.joint_laws import Pieces
from pose_sim.dynamics.forces.link_slices import LinkSlices
from pose_sim.dynamics.forces.loops import Closures
from pose_sim.dynamics.math.scalar import Scalar, Scalars, clamp, dot, maximum, minimum, where, where_each
from pose_sim.dynamics.math.spatial import Inertia, Vec3
from pose_sim.dynamics.multibody.inertia import Articulated, is_deep, mass_matrix
from pose_sim.dynamics.multibody.kinematics import Kinematics, advance
from pose_sim.dynamics.multibody.rigid_body import local_placements, rnea
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.sensors import encoders
from pose_sim.dynamics.setpoints import take_setpoints
from pose_sim.dynamics.velocity import Couplings, Outcome, Problem, solve_linear, solve_nonlinear
from pose_sim.dynamics.world import UNLIMITED, Features, World, bodies_with_links


def step(world: World, tree: Tree, features: Features) -> None:
    (h,), (rate,) = world["time_step"], world["step_rate"]
    start = Kinematics(tree, world["positions"])
    placements, gravity = local_placements(start), Vec3(*world["gravity"])
    inertias = {body: Inertia.unpack(world[f"inertia/{body}"]) for body in bodies_with_links(tree)}
    felt, carried = _resolvable(tree, tree.split(world["velocities"], world["play_velocity"]), rate)
    bias = rnea(tree, placements, inertias, gravity, tree.dof_velocities(felt))

    assist = tree.at_drives(tree.variable_forces(world["feedforward"]))
    if features.gravity_compensation:
        weights = tree.at_drives(tree.variable_forces(rnea(tree, placements, inertias, gravity)))
        assist = [a + on * w for a, on, w in zip(assist, world["compensated"], weights, strict=True)]
    setpoints = take_setpoints(world, tree, features)
    drives = Drives(world, tree, features, setpoints, assist)

    problem = Problem(
        world,
        tree,
        velocities=carried,
        bias=[h * force for force in tree.variable_forces(bias)],
        viscosity=[h * damping for damping in _of_motors(tree, world["passive_damping"])],
        drives=drives,
        pieces=_previous_pieces(world, features),
    )
    armatures = _of_motors(tree, world["armature"])
    if setpoints.links or tree.loops:
        matrix = mass_matrix(tree, placements, inertias, armatures, world.epsilon)
        couplings = Couplings(
            matrix, LinkSlices(world, features, start, setpoints), Closures(world, start, matrix)
        )
        outcome = solve_nonlinear(problem, matrix, couplings)
    else:
        inertia = (Articulated if is_deep(tree) else mass_matrix)(
            tree, placements, inertias, armatures, world.epsilon
        )
        outcome = solve_linear(problem, inertia) if drives.linear else solve_nonlinear(problem, inertia, None)

    end = _end_state(world, tree, drives, outcome)
    end["controller_efforts"] = [total - share for total, share in zip(end["efforts"], assist, strict=True)]
    if features.encoders:
        end["encoder_positions"], end["encoder_velocities"] = encoders.read(
            world, tree, features, end.__getitem__
        )
    _commit(world, features, outcome, end)


def _resolvable(tree: Tree, velocities: Scalars, rate: Scalar) -> tuple[list[Scalar], list[Scalar]]:
    """The velocities that the bias force sees, and those that the step starts from.

    Turns are held to a radian a step. Beyond that the bias, being explicit and quadratic, would feed
    on itself. A wheel, which carries no other joint, cannot, and so keeps any speed.
    """
    parents = {body.parent for body in tree.bodies}
    wheels = {b.dofs[0] for index, b in enumerate(tree.bodies) if b.kind == "hinge" and index not in parents}
    felt, carried = list(velocities), list(velocities)
    for dof, index in tree.variable_of.items():
        if tree.variables[index].kind != "slide":
            felt[index] = clamp(velocities[index], -rate, rate)
            carried[index] = velocities[index] if dof in wheels else felt[index]
    return felt, carried


def _of_motors(tree: Tree, values: Scalars) -> list[Scalar]:
    return [0.0 if variable.kind == "play" else values[variable.dof] for variable in tree.variables]


def _previous_pieces(world: World, features: Features) -> list[Pieces]:
    motors = world["motor_piece"] if features.motors else [0.0] * len(world["stop_piece"])
    return list(map(Pieces, world["drive_piece"], motors, world["stop_piece"]))


def _end_state(world: World, tree: Tree, drives: Drives, outcome: Outcome) -> dict[str, Scalars]:
    """The solve keeps the limits up to rounding. Clamping makes them exact."""
    (h,) = world["time_step"]
    speeds = [
        clamp(v, *allowed) if allowed else v
        for v, allowed in zip(outcome.velocities, drives.speeds, strict=True)
    ]
    velocities = tree.dof_velocities(speeds)
    positions = tree.coupled(advance(tree, world["positions"], velocities, h))
    for dof, before in enumerate(world["positions"]):
        if dof not in tree.variable_of or drives.ranges[tree.variable_of[dof]]:
            lower, upper = (
                minimum(world["lower_limit"][dof], before),
                maximum(world["upper_limit"][dof], before),
            )
            positions[dof] = clamp(positions[dof], lower, upper)
    play_velocities = [speeds[index] for index in tree.play_of.values()]
    return {
        "positions": positions,
        "velocities": velocities,
        "efforts": tree.at_drives(outcome.efforts),
        "play": [play + h * v for play, v in zip(world["play"], play_velocities, strict=True)],
        "play_velocity": play_velocities,
    }


def _commit(world: World, features: Features, outcome: Outcome, end: dict[str, Scalars]) -> None:
    """Write the end of the step, unless it is not finite: then the world halts where it was."""
    size = dot(outcome.velocities, outcome.velocities) + dot(end["efforts"], end["efforts"])
    sound = (size < UNLIMITED * UNLIMITED) & (world["halted"][0] == 0)
    for field, values in end.items():
        world[field] = where_each(sound, values, world[field])
    world["halted"] = [where(sound, 0.0, 1.0)]
    world["unconverged_steps"] = [world["unconverged_steps"][0] + outcome.unconverged]
    world["drive_piece"] = [pieces.drive for pieces in outcome.pieces]
    world["stop_piece"] = [pieces.stop for pieces in outcome.pieces]
    if features.motors:
        world["motor_piece"] = [pieces.motor for pieces in outcome.pieces]
    if features.command_delay or features.encoder_delay:
        world["age"] = [minimum(world["age"][0] + 1, world["oldest"][0])]
