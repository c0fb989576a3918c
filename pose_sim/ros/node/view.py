"""The node's side of the view in the browser: the frames that it draws, and the commands that it gives."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from pose_sim.control.capacity import per_dof
from pose_sim.control.setpoints.track import Samples
from pose_sim.errors import PoseSimError
from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import Loop
from pose_sim.viewer.messages import Frame, Request, Setup
from pose_sim.viewer.process import Viewer

_LEAD = 0.1  # s. Targets lie this far ahead, so that the hold joins up a drag's uneven samples.


def serve_view(options: Mapping[str, Any], loop: Loop, inbox: Inbox) -> None:
    """Starts the view, if the node's parameters ask for it."""
    if not options["view"]:
        return
    model = loop.commander.sim.model
    viewer = Viewer(Setup(model, options["tip_link"] or None, options["view_host"], options["view_port"]))
    loop.on_tick.append(partial(viewer.answer, partial(_respond, loop, inbox)))
    loop.on_shutdown.append(viewer.close)


def _respond(loop: Loop, inbox: Inbox, request: Request) -> Frame:
    try:
        _carry_out(loop, request)
    except PoseSimError as error:
        inbox.refuse("the view", error)
    commander, sim = loop.commander, loop.commander.sim
    positions = sim.positions[0]
    return Frame(
        time=commander.time,
        paused=loop.paused,
        positions=positions,
        joint_targets=np.where(per_dof(sim, "stiffness") > 0, commander.setpoint().position, positions),
        efforts=sim.efforts[0],
        link_targets=commander.link_targets(),
    )


def _carry_out(loop: Loop, request: Request) -> None:
    if request.action:
        {"pause": loop.pause, "resume": loop.resume, "reset": loop.reset}[request.action]()
    commander = loop.commander
    times = np.array([commander.time + _LEAD])
    if request.joint_targets:
        positions = np.array([list(request.joint_targets.values())])
        commander.sample(commander.dofs(list(request.joint_targets)), Samples(times, positions))
    if request.link_targets:
        commander.track({link: Samples(times, pose[None]) for link, pose in request.link_targets.items()})
