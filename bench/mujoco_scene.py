"""A contact scene of the tests in MuJoCo, with its defaults but for the integrator."""

from pathlib import Path

import mujoco
import mujoco.rollout
import numpy as np
from contact.real_robots import plain
from contact.scene import STEP, G, Motion
from scipy.spatial.transform import Rotation

_FULL = mujoco.mjtState.mjSTATE_FULLPHYSICS
_HALVED = {"box": [0.5, 0.5, 0.5], "sphere": [1], "cylinder": [1, 0.5], "capsule": [1, 0.5]}
"""MuJoCo's sizes, per unit of ours."""


class MujocoScene:
    def __init__(self, scene):
        self.scene, self.config = scene, scene.config
        self.drives = self.config.get("joints", {})
        self.floats = self.config.get("base") == "on_ground"
        self.free = [name for name, keys in self.config["objects"].items() if "mass" in keys]
        spec = self._spec()
        self._exclude_overlaps(spec)
        self.model = spec.compile()
        self.data = self._placed(self.model)
        self.start = np.empty(mujoco.mj_stateSize(self.model, _FULL))
        mujoco.mj_getState(self.model, self.data, self.start, _FULL)
        self.controls = self._controls()
        self.states = np.zeros((1, scene.steps, len(self.start)))

    def run(self):
        """Stepped in C, on one thread."""
        steps = self.scene.steps
        mujoco.rollout.rollout(
            self.model, self.data, self.start, self.controls, nstep=steps, state=self.states
        )

    def motion(self):
        def columns(joint, count):
            first = 1 + self.model.joint(joint).qposadr[0]
            return self.states[0, :, first : first + count]

        def poses(joint):
            return columns(joint, 7)[:, [0, 1, 2, 4, 5, 6, 3]]

        joints = {name: columns(name, 1)[:, 0] for name in self.drives}
        if self.floats:
            base = poses("floating_base")
            joints["floating_base"] = np.c_[base[:, :3], Rotation.from_quat(base[:, 3:]).as_rotvec()]
        return Motion(joints, {name: poses(name) for name in self.free})

    def _spec(self):
        robot, config = self.scene.robot, self.config
        urdf = plain(robot) if isinstance(robot, Path) else robot
        options = '<mujoco><compiler strippath="false" fusestatic="false"/></mujoco>'
        spec = mujoco.MjSpec.from_string(urdf.replace("<link", options + "<link", 1))
        spec.option.timestep, spec.option.integrator = STEP, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        spec.option.gravity = config.get("gravity", [0, 0, -G])
        root = spec.worldbody.first_body()
        if self.floats:
            root.add_freejoint(name="floating_base")
        elif root.first_body():  # MuJoCo leaves out parent and child only where the parent moves.
            spec.add_exclude(bodyname1=root.name, bodyname2=root.first_body().name)
        for name, keys in self.drives.items():
            spec.joint(name).armature = keys.get("armature", 0)
            drive = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
            drive.biastype, drive.gainprm[0] = mujoco.mjtBias.mjBIAS_AFFINE, 1
            drive.biasprm[1:3] = -keys["stiffness"], -keys["damping"]
        self._furnish(spec)
        for geom in spec.geoms:
            geom.friction[0] = config["contact"]["friction"]
            if config.get("links", {}).get(geom.parent.name, {}).get("friction") == 0:
                geom.condim, geom.priority = 1, 1
        return spec

    def _furnish(self, spec):
        if "ground" in self.config:
            spec.worldbody.add_geom(name="ground", type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
        for name, keys in self.config["objects"].items():
            (kind,) = keys.keys() & _HALVED
            pose, size = keys.get("pose", [0, 0, 0, 0, 0, 0, 1]), np.multiply(keys[kind], _HALVED[kind])
            body = spec.worldbody.add_body(pos=pose[:3], quat=np.roll(pose[3:], 1))
            geom = body.add_geom(type=getattr(mujoco.mjtGeom, f"mjGEOM_{kind.upper()}"))
            geom.size[: len(size)], geom.mass = size, keys.get("mass", 1)
            if name in self.free:
                body.add_freejoint(name=name)

    def _placed(self, model):
        data = mujoco.MjData(model)
        for name, keys in self.drives.items():
            data.joint(name).qpos = keys.get("initial_position", 0)
        for name, twist in self.scene.twists.items():
            world_from_body = Rotation.from_quat(data.joint(name).qpos[3:], scalar_first=True)
            data.joint(name).qvel = [*twist[:3], *world_from_body.inv().apply(twist[3:])]
        if self.floats:
            mujoco.mj_kinematics(model, data)
            ground, shapes = (
                model.geom("ground").id,
                np.flatnonzero(model.body_rootid[model.geom_bodyid] == 1),
            )
            data.qpos[2] -= min(
                mujoco.mj_geomDistance(model, data, ground, each, 10, None) for each in shapes
            )
        mujoco.mj_forward(model, data)
        return data

    def _exclude_overlaps(self, spec):
        """Links that overlap at the start, which pose_sim leaves out too."""
        model = spec.compile()
        data = self._placed(model)
        overlaps = (point.geom for point in data.contact if point.dist < -1e-4)
        for pair in {tuple(model.body(body).name for body in model.geom_bodyid[geoms]) for geoms in overlaps}:
            if all(pair) and "world" not in pair:
                spec.add_exclude(bodyname1=pair[0], bodyname2=pair[1])

    def _controls(self):
        """All of a drive's effort that does not depend on the state. Its spring acts at the step's start."""
        scene, columns = self.scene, []
        follows_speed = self.config.get("controller", {}).get("velocity_feedforward", True)
        for name, keys in self.drives.items():
            start = keys.get("initial_position", 0)
            path = np.r_[start, np.broadcast_to(scene.targets.get(name, start), scene.steps)]
            pull = keys["stiffness"] * path[:-1] + follows_speed * keys["damping"] * np.diff(path) / STEP
            columns.append(pull + scene.feedforward.get(name, 0))
        return np.stack(columns, axis=1)[None] if columns else None


def play(scene):
    peer = MujocoScene(scene)
    peer.run()
    return peer.motion()
