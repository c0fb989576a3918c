"""End stops and speed limits, as the range of each variable's next velocity."""

from pose_sim.dynamics import fields
from pose_sim.dynamics.features import Features
from pose_sim.dynamics.math.scalar import Scalar, Scalars, clamp, maximum, minimum
from pose_sim.dynamics.multibody.tree import Tree, Variable
from pose_sim.dynamics.world import World

RECOVERY = 0.2
"""The share of its distance beyond a limit that a joint gives back in each step."""

Range = tuple[Scalar, Scalar]


def is_plain(variable: Variable, features: Features) -> bool:
    """Whether it has neither gains nor limits, as with a floating base."""
    return variable.joint.dof_count > 1 and not features.large_joint_drives


class Limits:
    """lower <= q + h v' <= upper, and |v'| <= velocity_limit."""

    def __init__(self, world: World, tree: Tree, features: Features) -> None:
        self._world, self._tree, self._features = world, tree, features
        self._ranges = list(map(self._position_range, tree.variables))
        positions = tree.split(world[fields.POSITIONS], world[fields.PLAY])
        self.speeds = list(map(self._velocity_range, tree.variables, positions, self._ranges))
        """The velocities that each variable may have at the end of the step, or None."""

    def allowed(self, velocities: Scalars) -> list[Scalar]:
        return [clamp(v, *speeds) if speeds else v for v, speeds in zip(velocities, self.speeds, strict=True)]

    def within(self, positions: Scalars) -> list[Scalar]:
        """The solve keeps the DoFs' limits up to rounding. This makes them exact."""
        world, variable_of, inside = self._world, self._tree.variable_of, list(positions)
        for dof, before in enumerate(world[fields.POSITIONS]):
            if dof not in variable_of or self._ranges[variable_of[dof]]:
                lower, upper = world[fields.LOWER_LIMIT][dof], world[fields.UPPER_LIMIT][dof]
                inside[dof] = clamp(positions[dof], minimum(lower, before), maximum(upper, before))
        return inside

    def _position_range(self, variable: Variable) -> Range | None:
        world, dof = self._world, variable.dof
        backlash = dict(zip(self._tree.play_of, world[fields.BACKLASH], strict=True)).get(dof, 0.0)
        if variable.kind == "play":
            return -backlash, backlash
        if variable.kind == "ball" or is_plain(variable, self._features):
            return None
        # The motor stops short by the play, so that the link stays within the joint's range.
        return world[fields.LOWER_LIMIT][dof] + backlash, world[fields.UPPER_LIMIT][dof] - backlash

    def _velocity_range(self, variable: Variable, position: Scalar, limits: Range | None) -> Range | None:
        if is_plain(variable, self._features):
            return None
        speed = self._world[fields.VELOCITY_LIMIT][variable.dof]
        if limits is None:
            return -speed, speed
        to_lower, to_upper = ((limit - position) * self._world[fields.STEP_RATE][0] for limit in limits)
        lower, upper = minimum(to_lower, RECOVERY * to_lower), maximum(to_upper, RECOVERY * to_upper)
        if variable.kind == "play":
            return lower, upper
        return clamp(lower, -speed, speed), clamp(upper, -speed, speed)
