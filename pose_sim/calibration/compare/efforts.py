"""The efforts that a measured motion takes: what a log with no commands is compared with."""

import numpy as np

from pose_sim.analysis.friction import dry_friction, transmission_friction
from pose_sim.calibration.motion import Motion
from pose_sim.calibration.replay import per_dof
from pose_sim.model import Model
from pose_sim.recordings.log import LogError
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator


def require_tree(model: Model, source: str) -> None:
    """Inverse dynamics knows nothing of the forces in a loop, or of a base that the log did not follow."""
    closed = [joint.name for joint in model.extra_joints if model.settings.extra_joints[joint.name].enabled]
    if closed:
        raise LogError(
            f"{source}: it has no commands, and efforts cannot be worked out from the motion alone while "
            f"the extra joint {closed[0]!r} is attached."
        )


def rigid_efforts(sim: Simulator, motion: Motion) -> Array:
    """(times, DoFs): for the links and armatures of a simulator with one world."""
    return with_every_payload(sim).inverse_dynamics(motion.positions, motion.velocities, motion.accelerations)


def with_every_payload(sim: Simulator) -> Simulator:
    """The robot carries those too that its controller does not know."""
    if all(link.payload.known for link in sim.model.settings.links.values()):
        return sim
    return Simulator(sim.declared_model, {"links": {"*": {"payload": {"known": True}}}}, device="cpu")


def friction_efforts(model: Model, motion: Motion) -> Array:
    """(worlds, times, DoFs). At rest, friction may hold any effort within its reach, and is taken as zero."""
    dry = [
        dry_friction(model.settings.joints[name], speeds)
        for name, dofs in model.dofs.items()
        for speeds in motion.velocities.T[dofs]
    ]
    efforts = per_dof(model, "passive_damping") * motion.velocities
    efforts = efforts + np.stack(np.broadcast_arrays(*dry), axis=-1) * motion.directions
    if model.gearing:
        efforts = efforts + transmission_friction(model, motion.velocities, motion.directions)
    return np.asarray(efforts @ model.coupling)
