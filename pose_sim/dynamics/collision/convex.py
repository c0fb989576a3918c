"""The points at which two convex shapes may touch."""

from typing import NamedTuple

from pose_sim.dynamics.collision import gjk, seams
from pose_sim.dynamics.collision.clipping import PATCH, Patch, PatchPoint, clip, clip_afresh
from pose_sim.dynamics.collision.found import QUERY, collect, radii
from pose_sim.dynamics.collision.gjk import Gap
from pose_sim.dynamics.collision.support import FIRST, SECOND, extremes, facing
from pose_sim.dynamics.collision.tables import Axis
from pose_sim.dynamics.math.scalar import Scalar, minimum, negate, where
from pose_sim.dynamics.math.spatial import AXES
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import World

EXPLAINED = 2e-5
"""A patch whose deepest point is within this of the gap has the nearest features."""
DEEP = 5e-4
"""From this overlap, the last axis may be on the wrong side."""


class Meeting(NamedTuple):
    """How two shapes face each other. The patch's points are in PATCH."""

    gap: Gap = Gap()
    face: Scalar = 0
    patch: Patch = Patch()

    @property
    def is_explained(self) -> Scalar:
        return self.patch.deepest < self.gap.size + EXPLAINED


def meet(world: World, last: Axis) -> Meeting:
    """Adds its points to those found. While the last face still has the nearest, there is no search."""
    reach, is_new = world.row(QUERY, 0).margin + radii(world), last.direction.dot(last.direction) == 0
    gap = gjk.measure(world, either(is_new, AXES[2], last.direction))

    def follow_the_face() -> Gap:
        normal, _ = world.call(facing, SECOND, -gap.direction)
        return world.branch(normal.dot(normal) > 0, lambda: gjk.measure(world, -normal), gap)

    gap = world.branch(last.face == 1 + SECOND, follow_the_face, gap)

    def near() -> Meeting:
        is_lost = is_new | (gap.size < radii(world) - DEEP)
        patch = world.branch(
            (last.face > 0) & negate(is_lost), lambda: world.call(clip, gap.direction), Patch()
        )
        meeting = Meeting(gap, last.face, patch)
        meeting = world.branch(
            negate(meeting.is_explained), lambda: world.call(search, gap, where(is_lost, 1, 0)), meeting
        )
        return world.branch(
            meeting.gap.size <= reach, lambda: world.call(take, witnessed(world, meeting)), meeting
        )

    return world.branch(gap.size <= reach, near, Meeting(gap))


def search(world: World, start: Gap, is_lost: Scalar) -> Meeting:
    """The nearest features from scratch. An axis that is nearly a face's normal is made exactly that."""
    gap = gjk.widest(world, world.branch(is_lost > 0, lambda: gjk.afresh(world, start), start))

    def near() -> Meeting:
        world.call(extremes, gap.direction)
        (first, _), (second, _) = (
            world.call(facing, FIRST, gap.direction),
            world.call(facing, SECOND, -gap.direction),
        )

        def snap(meeting: Meeting, turn: Scalar) -> Meeting:
            normal = either(turn == 0, -second, first)  # The first shape's comes last, and wins a tie.

            def attempt() -> Meeting:
                found = gjk.measure(world, normal)._replace(witness=gap.witness)
                return either(found.size > gap.size - 0.1 * EXPLAINED, Meeting(found, 2 - turn), meeting)

            return world.branch(normal.dot(gap.direction) > 0.9999, attempt, meeting)

        meeting = world.fold(2, snap, Meeting(gap))
        return meeting._replace(patch=clip_afresh(world, meeting.gap.direction))

    return world.branch(gap.size <= world.row(QUERY, 0).margin + radii(world), near, Meeting(gap))


def witnessed(world: World, meeting: Meeting) -> Meeting:
    """With the nearest point, if the patch lacks it."""
    gap, face, (points, deepest) = meeting
    world.set_row(PATCH, points, PatchPoint(gap.witness, gap.size))
    return Meeting(gap, face, Patch(points + where(meeting.is_explained, 0, 1), minimum(deepest, gap.size)))


def take(world: World, meeting: Meeting) -> Meeting:
    """Adds the patch to the points found, unless the shapes only graze each other."""
    query = world.row(QUERY, 0)

    def over_seams() -> Meeting:
        verdict, gap = seams.past_the_edge(world, meeting.gap, meeting.face, world.row(PATCH, 0).position)
        patch = either(verdict == seams.KEPT, meeting.patch, Patch())
        patch = world.branch(verdict == seams.TURNED, lambda: clip_afresh(world, gap.direction), patch)
        world.update(
            QUERY,
            0,
            covered=where(verdict == seams.KEPT, query.covered, minimum(query.covered, 2 * query.margin)),
        )
        return Meeting(gap, where(verdict == seams.KEPT, meeting.face, 0), patch)

    ahead = meeting.gap.size - radii(world) + query.shift.dot(meeting.gap.direction)
    may_catch = (query.loaded == 0) & (ahead < 0.5 * query.margin) & (meeting.patch.points > 0)
    taken = world.branch(may_catch, over_seams, meeting)
    collect(world, taken.gap.direction, taken.patch.points)
    return taken
