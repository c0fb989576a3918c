"""One scenario, set up alike for pose_sim, MuJoCo and MuJoCo Warp.

A runner makes generators, which yield once when they are ready, and then the final positions.
"""

import importlib.metadata
import inspect
import re
import xml.etree.ElementTree as ET
from dataclasses import dataclass, field
from pathlib import Path

import mujoco
import mujoco.rollout
import numpy as np

from pose_sim import Simulator

TIME_STEP = 1e-3
EXAMPLES = Path(
    importlib.metadata.distribution("example-robot-data").locate_file(
        "cmeel.prefix/share/example-robot-data/robots"
    )
)
PANDA = EXAMPLES / "panda_description/urdf/panda.urdf"
G1 = EXAMPLES / "g1_description/urdf/g1_29dof_rev_1_0.urdf"


def bare(urdf):
    """A URDF without shapes, mimic joints and friction, which the simulators treat differently."""
    robot = ET.fromstring(urdf.read_text() if isinstance(urdf, Path) else urdf)
    for parent in (robot, *robot.findall("link"), *robot.findall("joint")):
        for child in list(parent):
            if child.tag in ("visual", "collision", "mimic", "dynamics", "mujoco"):
                parent.remove(child)
    return ET.tostring(robot, encoding="unicode")


def again(sim, result):
    """The arguments that record into that result. A release without `out` reuses arrays by itself."""
    return {"out": result} if "out" in inspect.signature(sim.rollout).parameters else {}


@dataclass
class Scenario:
    """Every joint follows a sine about the middle of its range, with a phase of its own in each world."""

    urdf: str
    stiffness: float = 400.0
    damping: float = 40.0
    armature: float = 0.05
    config: dict = field(default_factory=dict)

    def simulator(self, **options):
        gains = {"stiffness": self.stiffness, "damping": self.damping, "armature": self.armature}
        return Simulator(self.urdf, {"time_step": TIME_STEP, "joints": {"*": gains}} | self.config, **options)

    def targets(self, worlds, steps):
        """(worlds, steps + 1, dofs). The first row is the start."""
        joints = self.simulator().model.settings.joints.values()
        lower, upper = np.array([(joint.lower_limit, joint.upper_limit) for joint in joints]).T
        phase = np.random.default_rng(0).uniform(0, 2 * np.pi, (worlds, 1, len(lower)))
        wave = np.sin(np.pi * TIME_STEP * np.arange(steps + 1)[:, None] + phase)
        return (lower + upper) / 2 + np.minimum(0.2, (upper - lower) / 4) * wave

    def pose_sim(self, worlds, steps, record=("positions", "velocities", "efforts"), **options):
        sim, targets = self.simulator(worlds=worlds, **options), self.targets(worlds, steps)
        sim.set_state(targets[:, 0])
        start, table = sim.snapshot(), np.ascontiguousarray(targets[:, 1:])

        reused = again(sim, sim.rollout(table, record=record))

        def run():
            sim.restore(start)
            yield
            sim.rollout(table, record=record, **reused)
            yield sim.positions

        return run

    def mujoco_model(self):
        spec = mujoco.MjSpec.from_string(self.urdf)
        spec.option.timestep, spec.option.integrator = TIME_STEP, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        for name in self.simulator().joint_names:
            spec.joint(name).armature = self.armature
            actuator = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
            actuator.set_to_position(kp=self.stiffness, kv=self.damping)
        model = spec.compile()
        return model, [model.joint(name).qposadr[0] for name in self.simulator().joint_names]

    def controls(self, targets):
        """MuJoCo's position actuator takes no target velocity, so that goes into its target."""
        return targets[:, :-1] + self.damping / self.stiffness * np.diff(targets, axis=1) / TIME_STEP

    def mujoco(self, worlds, steps):
        """Stepped in C, on one thread."""
        (model, order), targets = self.mujoco_model(), self.targets(worlds, steps)
        data, controls = mujoco.MjData(model), self.controls(targets)
        start = np.zeros((worlds, mujoco.mj_stateSize(model, mujoco.mjtState.mjSTATE_FULLPHYSICS)))
        start[:, np.add(order, 1)] = targets[:, 0]
        states = np.empty((worlds, steps, start.shape[1]))

        def run():
            yield
            mujoco.rollout.rollout(model, data, start, controls, state=states)
            yield states[:, -1, np.add(order, 1)]

        return run

    def mujoco_warp(self, worlds, steps, device):
        """A captured graph per step, with the controls already on the device."""
        import mujoco_warp
        import warp as wp

        (host, order), targets = self.mujoco_model(), self.targets(worlds, steps)
        start = np.zeros((worlds, host.nq), np.float32)
        start[:, order] = targets[:, 0]
        with wp.ScopedDevice(device):
            model, data = mujoco_warp.put_model(host), mujoco_warp.make_data(host, nworld=worlds)
            controls = [
                wp.array(row, dtype=float) for row in self.controls(targets).transpose(1, 0, 2).copy()
            ]
            mujoco_warp.step(model, data)
            with wp.ScopedCapture() as capture:
                mujoco_warp.step(model, data)

        def run():
            data.qpos.assign(start)
            data.qvel.zero_()
            yield
            for row in controls:
                wp.copy(data.ctrl, row)
                wp.capture_launch(capture.graph)
            yield data.qpos.numpy()[:, order]

        return run


def panda_arm(hybrid):
    """Its seven arm joints, with or without slices on the hand."""
    slices = {"position": {"stiffness": 3000, "damping": 100}, "rotation": {"stiffness": 50, "damping": 5}}
    arm = re.sub(r'type="prismatic"', 'type="fixed"', bare(PANDA))
    return Scenario(arm, config={"links": {"panda_hand": slices}} if hybrid else {})


class FourBar:
    """The bundled four-bar with its crank driven at 6 rad/s. MuJoCo closes it with a connect equality."""

    def __init__(self, steps):
        self.sim, self.speeds = Simulator("four_bar"), np.full((steps, 3), 6.0)
        self.crank = self.sim.joint_names[0]
        self.sim.update({"joints": {self.crank: {"stiffness": 0, "damping": 0.5}}})

    def pose_sim(self):
        sim, start = self.sim, self.sim.snapshot()

        def run():
            yield sim.restore(start)
            yield sim.rollout(0 * self.speeds, velocities=self.speeds).positions[0, -1]

        return run

    def mujoco(self):
        (closure,), spec = self.sim.model.extra_joints, mujoco.MjSpec.from_string(bare(self.sim.model.urdf))
        spec.option.timestep, spec.option.integrator = TIME_STEP, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        equality = spec.add_equality(type=mujoco.mjtEq.mjEQ_CONNECT, objtype=mujoco.mjtObj.mjOBJ_BODY)
        equality.name1, equality.name2 = closure.link1, closure.link2
        equality.data[:3] = closure.link1_from_joint[:3]
        spec.add_actuator(target=self.crank, trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_velocity(kv=0.5)
        model = spec.compile()
        data = mujoco.MjData(model)

        def run():
            yield
            yield mujoco.rollout.rollout(model, data, np.zeros(7), self.speeds[:, :1])[0][0, -1, 1:4]

        return run


def calls(function, count):
    """A runner that calls it from Python, over and over."""

    def run():
        yield
        for _ in range(count - 1):
            function()
        yield function()

    return run
