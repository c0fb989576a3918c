"""Hands the targets of links that have no gains to the simulator's leads, without waiting for a kernel."""

import math
from collections.abc import Callable, Collection, Mapping
from functools import partial

import numpy as np

from pose_sim.control.joint_commands import JointCommands
from pose_sim.control.setpoints.spline import POSES, Spline
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator, batch_of
from pose_sim.simulator.reaching.lead import Lead, leadable

WhenCompiled = Callable[[Callable[[], None], Callable[[], None]], object]
"""Has its first argument compile, on any thread, and then calls its second."""

_ONE_WORLD = np.ones(1, bool)


class Leading:
    def __init__(self, sim: Simulator, joints: JointCommands) -> None:
        self._batch, self._joints = batch_of(sim), joints
        self._oriented: dict[str, bool] = {}
        """Of each link that is led, or is waiting to be."""
        self._jumped: set[str] = set()
        """Those whose target has not moved smoothly since their lead last saw it."""

    def take(self, links: Collection[str], when_compiled: WhenCompiled, *, oriented: bool) -> None:
        batch, new = self._batch, [link for link in links if self._oriented.get(link) != oriented]
        if not new:
            return
        self._oriented |= dict.fromkeys(new, oriented)
        dofs = [dof for link in new for dof in leadable(batch.tree, link)]
        if batch.features.large_joint_drives or all(batch.tree.joints[dof].dof_count == 1 for dof in dofs):
            self._enlist(new, when_compiled)
        else:  # Such a joint may have to be lent gains, which the step has no code for yet.
            modes = batch.leads.modes_for(np.isin(range(batch.tree.num_dofs), dofs)[None])
            when_compiled(
                partial(batch.compile_for, batch.declared, modes), partial(self._enlist, new, when_compiled)
            )

    def jump(self, link: str, pose: Array, duration: float) -> None:
        if self._is_led(link):
            self._batch.leads.jump(link, pose[None], _ONE_WORLD, duration)
            self._jumped.add(link)

    def stream(self, link: str, poses: Array) -> None:
        if self._is_led(link):
            self._batch.leads.stream(link, poses[None], _ONE_WORLD)

    def restart(self, link: str) -> None:
        """For a stream that sets out from where the link is."""
        if self._is_led(link):
            self._batch.leads.end_jump(link, _ONE_WORLD)
            self._jumped.add(link)

    def steer(self, splines: Mapping[str, Spline], now: float) -> float:
        """Aims the leads whose period has ended, and returns the seconds until the next one does."""
        leads = self._batch.leads
        for link, spline in splines.items():
            if (lead := leads.of(link)) and lead.time_left <= 0:
                # Not the spline's own later value: a stream's has timed out by then, if its sample is old.
                pose, twist, acceleration = spline.at(now)
                ahead = POSES.add(pose, (twist + acceleration * lead.period / 2) * lead.period)
                leads.aim(link, ahead, before=pose if link in self._jumped else None)
                self._jumped.discard(link)
        leads.plan()
        return min((lead.time_left for lead in leads.all), default=math.inf)

    def release(self, links: Collection[str]) -> None:
        """Their joints stop where they are, unless other links have them too."""
        if links:
            leads, before = self._batch.leads, self._batch.leads.led[0]
            self._oriented = {link: each for link, each in self._oriented.items() if link not in links}
            leads.release(links)
            self._joints.take_up(np.flatnonzero(before & ~leads.led[0]))

    def forget(self) -> None:
        self._oriented.clear()

    def _is_led(self, link: str) -> bool:
        return bool((lead := self._batch.leads.of(link)) and lead.aimed(link)[0])

    def _enlist(self, links: Collection[str], when_compiled: WhenCompiled) -> None:
        leads, before = self._batch.leads, list(self._batch.leads.all)
        links = [link for link in links if link in self._oriented]  # Some may have ended while it compiled.
        leads.adopt(leads.arrange(links))
        for link in links:
            self._joints.let_go(np.array(leadable(self._batch.tree, link), np.intp))
        leads.enlist({link: self._oriented[link] for link in links})
        self._jumped.update(links)
        for lead in leads.all:
            if lead not in before and lead.links not in leads.compiled:
                lead.interpreted = True
                when_compiled(lead.compile, partial(_use_kernel, lead))


def _use_kernel(lead: Lead) -> None:
    lead.interpreted = False
