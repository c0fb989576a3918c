"""The 3D scene: the links where they are, and their ghosts where they should be."""

from collections.abc import Mapping

import numpy as np
import trimesh
import viser

from pose_sim import rotations
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.model.description import Joint, Model
from pose_sim.rotations import Array
from pose_sim.viewer.messages import Frame
from pose_sim.viewer.shapes import Part, link_parts

ACCENT = (56, 189, 248)

# In m and rad. A ghost that is closer to its link than this is not drawn.
_GHOST_DISTANCE, _GHOST_ANGLE = 0.002, 0.01


def place(node: viser.SceneNodeHandle, pose: Array) -> None:
    node.position = pose[:3]
    node.wxyz = pose[[6, 3, 4, 5]]


def separation(a: Array, b: Array) -> tuple[Array, Array]:
    """The distance and the angle between poses."""
    turn = rotations.log(rotations.multiply(rotations.conjugate(a[..., 3:]), b[..., 3:]))
    return np.linalg.norm(a[..., :3] - b[..., :3], axis=-1), np.linalg.norm(turn, axis=-1)


def moving_joint(model: Model, link: str | None) -> Joint | None:
    """The first movable joint on the way from a link to the world."""
    while link is not None:
        joint = model.inbound_joint[link]
        if joint.dof_count:
            return joint
        link = joint.parent
    return None


def add_parts(scene: viser.SceneApi, parent: str, parts: list[Part]) -> list[viser.SceneNodeHandle]:
    def add(name: str, part: Part) -> viser.SceneNodeHandle:
        if part.color is None:
            return scene.add_mesh_trimesh(name, part.mesh)
        return scene.add_mesh_simple(
            name,
            part.mesh.vertices,
            part.mesh.faces,
            color=np.clip(part.color[:3], 0.0, 1.0),
            opacity=part.color[3] if part.color[3] < 1 else None,
            flat_shading=True,
        )

    return [add(f"{parent}/{i}", part) for i, part in enumerate(parts)]


def _inset(mesh: trimesh.Trimesh) -> Array:
    """The vertices, moved inwards a little: a surface that a ghost shares with its link would flicker."""
    return np.asarray(mesh.vertices - 0.005 * mesh.scale * mesh.vertex_normals)


class Scene:
    def __init__(self, server: viser.ViserServer, model: Model) -> None:
        self._model = model
        self._mechanism = Mechanism(model)
        self._scene, self.tree = server.scene, self._mechanism.tree
        self.visuals: list[viser.SceneNodeHandle] = []
        parts = link_parts(model)
        self._names = list(parts)
        # Nodes are numbered because viser reads a slash in a name as a level of its tree.
        self._links = [self._add_link(f"/links/{i}", drawn) for i, drawn in enumerate(parts.values())]
        self._ghosts = [self._add_ghost(f"/ghosts/{i}", drawn) for i, drawn in enumerate(parts.values())]
        self.links = dict(zip(self._names, self._links, strict=True))
        (initial,) = self._mechanism.link_poses(self._names, self._mechanism.initial_positions())
        self._set_stage(server.initial_camera, parts, initial)

    @property
    def movable_links(self) -> dict[str, viser.FrameHandle]:
        return {link: node for link, node in self.links.items() if moving_joint(self._model, link)}

    def show(self, frame: Frame, *, ghost: bool) -> dict[str, Array]:
        """Draws a frame, and returns each link's pose in it."""
        actual, wanted = self._mechanism.link_poses(
            self._names, np.stack([frame.positions, self._model.coupled(frame.joint_targets)])
        )
        self._move_to_targets(wanted, frame.link_targets)
        self.floor = self._lowest if frame.ground is None else frame.ground
        self._grid.position = (0.0, 0.0, self.floor)
        distance, angle = separation(actual, wanted)
        apart = (distance > _GHOST_DISTANCE) | (angle > _GHOST_ANGLE)
        for i, (link, double) in enumerate(zip(self._links, self._ghosts, strict=True)):
            place(link, actual[i])
            double.visible = bool(ghost and apart[i])
            if double.visible:
                place(double, wanted[i])
        return dict(zip(self._names, actual, strict=True))

    def _move_to_targets(self, poses: Array, link_targets: Mapping[str, Array]) -> None:
        """Moves each link that has a target there, with the links that are fixed to it or carried by it."""
        shifts = {
            moving_joint(self._model, link): rotations.compose(
                target, rotations.invert(poses[self._names.index(link)])
            )
            for link, target in link_targets.items()
        }
        for i, link in enumerate(self._names if shifts else ()):
            joint = moving_joint(self._model, link)
            while joint is not None and joint not in shifts:
                joint = moving_joint(self._model, joint.parent)
            if joint is not None:
                poses[i] = rotations.compose(shifts[joint], poses[i])

    def _add_link(self, name: str, parts: list[Part]) -> viser.FrameHandle:
        node = self._scene.add_frame(name, show_axes=False)
        self.visuals += add_parts(self._scene, name, parts)
        return node

    def _add_ghost(self, name: str, parts: list[Part]) -> viser.FrameHandle:
        node = self._scene.add_frame(name, show_axes=False, visible=False)
        if parts:
            vertices, faces = trimesh.util.append_faces(
                [_inset(part.mesh) for part in parts], [part.mesh.faces for part in parts]
            )
            self._scene.add_mesh_simple(
                f"{name}/mesh",
                vertices,
                faces,
                color=ACCENT,
                opacity=0.4,
                flat_shading=True,
            )
        return node

    def _set_stage(
        self, camera: viser.InitialCameraConfig, parts: Mapping[str, list[Part]], poses: Array
    ) -> None:
        """Lays a floor under the robot and points the camera at it, whatever its size."""
        points = np.concatenate(
            [
                pose[:3]
                + rotations.rotate(pose[3:], part.mesh.vertices[:: 1 + len(part.mesh.vertices) // 500])
                for pose, drawn in zip(poses, parts.values(), strict=True)
                for part in drawn
            ]
        )
        low, high = points.min(axis=0), points.max(axis=0)
        self.size = size = max(float(np.linalg.norm(high - low)), 0.1)
        # viser's shadows are made for rooms: they start a hand's breadth away from what casts them.
        self._scene.configure_default_lights(cast_shadow=False)
        camera.fov = np.radians(35)
        camera.look_at = (low + high) / 2
        camera.position = (low + high) / 2 + size * np.array([1.25, -1.7, 0.7])
        cell = 10.0 ** round(np.log10(size / 10))
        self.floor = self._lowest = min(float(low[2]), 0.0)
        self._grid = self._scene.add_grid(
            "/floor",
            infinite_grid=True,
            cell_size=cell,
            cell_color=(62, 68, 80),
            section_size=5 * cell,
            section_color=(88, 98, 116),
            fade_from="origin",
            fade_distance=3 * size + float(np.linalg.norm(high)),
            shadow_opacity=0.0,
            position=(0.0, 0.0, self.floor),
        )
