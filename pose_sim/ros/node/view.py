"""The node's side of the view in the browser: the frames that it draws, and the commands that it gives."""

import time
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from pose_sim.analysis.link_targets import has_gains
from pose_sim.control.capacity import per_dof
from pose_sim.control.chains import chain_of
from pose_sim.control.pull import Pull, allow_pushes, can_be_pushed, compile_pushes
from pose_sim.control.setpoints.track import Samples
from pose_sim.errors import PoseSimError
from pose_sim.model import Model
from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.node.objects import WorldObjects
from pose_sim.ros.node.view_objects import Dropper, carry
from pose_sim.rotations import Array
from pose_sim.viewer.messages import Frame, Grab, Request, Setup
from pose_sim.viewer.process import Viewer

_LEAD = 0.1  # s. Targets lie this far ahead, so that the hold joins up a drag's uneven samples.
_GRAB_LASTS = 1.0  # s of wall time, so that a view that hangs or dies leaves no push behind.


def serve_view(options: Mapping[str, Any], loop: Loop, inbox: Inbox, objects: WorldObjects) -> None:
    """Starts the view, if the node's parameters ask for it."""
    if not options["view"]:
        return
    model = loop.commander.sim.model
    viewer = Viewer(Setup(model, options["tip_link"] or None, options["view_host"], options["view_port"]))
    pusher = _Pusher(loop, inbox, objects)
    loop.on_tick += [partial(viewer.answer, _Responder(loop, inbox, pusher, objects).respond), pusher.tick]
    loop.on_shutdown.append(viewer.close)


class _Pusher:
    """Turns a user's grab into a force on a link, or the motion of an object, anew at each tick."""

    def __init__(self, loop: Loop, inbox: Inbox, objects: WorldObjects) -> None:
        self._objects = objects
        self.force: float | None = None
        self._loop, self._inbox, self._sim = loop, inbox, loop.commander.sim
        self._grab: Grab | None = None
        self._lapses_at = 0.0
        self._pull: Pull | None = None

    def hold(self, grab: Grab | None) -> None:
        if self._on_link(grab) and not self._on_link(self._grab) and not can_be_pushed(self._sim):
            self._loop.when_compiled(partial(compile_pushes, self._sim), partial(allow_pushes, self._sim))
        self._grab, self._lapses_at = grab, time.monotonic() + _GRAB_LASTS

    def tick(self) -> None:
        grab = self._grab if time.monotonic() < self._lapses_at else None
        if self._pull and not (grab and grab.link == self._pull.link):
            self._pull.end()
            self._pull = self.force = None
        try:
            if grab and grab.link in self._objects.settings:
                carry(self._loop, self._objects, grab)
            elif grab and self._on_link(grab) and can_be_pushed(self._sim):
                self._pull = self._pull or Pull(self._sim, grab.link)
                self.force = float(np.linalg.norm(self._pull.apply(grab.point, grab.pointer)))
        except PoseSimError as error:
            self._grab = None
            self._inbox.refuse("the view", error)

    def _on_link(self, grab: Grab | None) -> bool:
        return grab is not None and grab.link in self._sim.model.settings.links


class _Responder:
    def __init__(self, loop: Loop, inbox: Inbox, pusher: _Pusher, objects: WorldObjects) -> None:
        self._objects, self._dropper, self._revision = objects, Dropper(loop, objects), -1
        self._loop, self._inbox, self._pusher, self._commander = loop, inbox, pusher, loop.commander
        self._due = 0.0
        """When the view's newest targets are."""
        self._aimed_dofs: set[int] = set()
        self._aimed_links: set[str] = set()
        self._model: Model | None = None

    def respond(self, request: Request) -> Frame:
        refusal = ""
        try:
            self._pusher.hold(request.grab)
            self._carry_out(request)
        except PoseSimError as error:
            refusal = str(error)
            self._inbox.refuse("the view", error)
        return self._frame(refusal or self._dropper.news(), request.forces)

    def _carry_out(self, request: Request) -> None:
        loop, commander = self._loop, self._commander
        if request.action == "release":
            commander.release_links(commander.link_targets())
        elif request.action:
            {"pause": loop.pause, "resume": loop.resume, "reset": loop.reset}[request.action]()
        if request.drop:
            self._dropper.drop(request.drop)
        if commander.time >= self._due:
            self._aimed_dofs, self._aimed_links = set(), set()
        if request.joint_targets or request.link_targets:
            self._due = commander.time + _LEAD
        times = np.array([self._due])
        if request.joint_targets:
            dofs = commander.dofs(list(request.joint_targets))
            commander.sample(dofs, Samples(times, np.array([list(request.joint_targets.values())])))
            self._aimed_dofs.update(dofs.tolist())
        for link, pose in request.link_targets.items():
            if rivals := _rivals(commander.sim.model, link, commander.link_targets()):
                commander.release_links(rivals)
            commander.track({link: Samples(times, pose[None])})
            self._aimed_links.add(link)

    def _frame(self, refusal: str, forces: bool) -> Frame:
        commander, sim = self._commander, self._commander.sim
        if sim.model is not self._model:
            self._model, self._sprung = sim.model, per_dof(sim, "stiffness") > 0
            self._tuned = {link: chain_of(sim.model, link) for link in _links_with_gains(sim.model)}
        ahead = self._loop.paused and commander.time < self._due
        joint_targets, link_targets = self._targets(ahead)
        driven, pulled = self._sprung.copy(), self._sprung.copy()
        for link, chain in self._tuned.items():  # Its target follows from the joints', unless it has its own.
            driven[chain] = True
            pulled[chain] |= link not in link_targets
        positions, implicit = sim.positions[0], sim.model.settings.controller.mode == "implicit"
        objects, ground = self._objects, sim.model.settings.ground
        sent, self._revision = self._revision, objects.revision
        return Frame(
            time=commander.time,
            paused=self._loop.paused,
            positions=positions,
            joint_targets=np.where(pulled, joint_targets, positions),
            efforts=sim.efforts[0],
            link_targets=link_targets,
            ahead=ahead,
            driven=driven,
            why_no_handle=""
            if implicit
            else "There is no handle: link targets need controller.mode: implicit.",
            refusal=refusal,
            compiling=self._loop.compiling,
            push_force=self._pusher.force,
            ground=float(ground.height) if ground.enabled else None,
            objects=None if sent == objects.revision else objects.settings,
            object_poses=objects.poses(),
            arrows=objects.arrows() if forces else None,
        )

    def _targets(self, ahead: bool) -> tuple[Array, dict[str, Array]]:
        """While time stands, what users aimed is shown where it is bound for."""
        commander = self._commander
        joints, links = commander.setpoint().position.copy(), commander.link_targets()
        if ahead:
            dofs, later = sorted(self._aimed_dofs), commander.link_targets(self._due)
            joints[dofs] = commander.setpoint(self._due).position[dofs]
            links |= {link: later[link] for link in self._aimed_links & later.keys()}
        return joints, links


def _links_with_gains(model: Model) -> list[str]:
    return [link.name for link in model.links if has_gains(model, link.name)]


def _rivals(model: Model, link: str, others: Iterable[str]) -> list[str]:
    """Those that share a joint with the link, so that their targets would fight its own."""
    chain = chain_of(model, link)
    return [other for other in others if other != link and np.isin(chain_of(model, other), chain).any()]
