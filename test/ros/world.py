"""The bundled arm with objects around it, and a client of the entity services."""

import numpy as np
from geometry_msgs.msg import Twist, Vector3
from ros.stepped import pose_stamped
from simulation_interfaces import srv
from simulation_interfaces.msg import EntityState

UPRIGHT = [0, 0, 0, 1]
WITH_CONTACT = {
    "contact": {"enabled": True},
    # These do next to nothing, but give the step that the demonstration compiles too.
    "controller": {"gravity_compensation": True},
    "links": {"tool": {"position": {"stiffness": 1e-6}, "rotation": {"stiffness": 1e-6}}},
}


def urdf(*collisions, mass=0.6, moments=(0.001, 0.001, 0.001), centre="0 0 0", more=""):
    """By default the inertia is that of a cube of 0.1 m."""
    ixx, iyy, izz = moments
    inertial = f"""<inertial><origin xyz="{centre}"/><mass value="{mass}"/>
        <inertia ixx="{ixx}" iyy="{iyy}" izz="{izz}" ixy="0" ixz="0" iyz="0"/></inertial>"""
    link = f"<link name='body'>{inertial if mass else ''}{''.join(collisions)}</link>"
    return f"<robot name='thing'>{link}{more}</robot>"


def collision(shape, xyz="0 0 0"):
    return f"<collision><origin xyz='{xyz}'/><geometry>{shape}</geometry></collision>"


CUBE = urdf(collision("<box size='0.1 0.1 0.1'/>"))


class Entities:
    def __init__(self, graph):
        self.graph = graph

    def spawn(self, name, text=CUBE, pose=(1, 0, 1, *UPRIGHT), frame="", **fields):
        request = srv.SpawnEntity.Request(
            name=name, resource_string=text, initial_pose=pose_stamped(pose, frame), **fields
        )
        return self.graph.call(srv.SpawnEntity, "spawn_entity", request)

    def delete(self, name):
        return self.graph.call(
            srv.DeleteEntity, "delete_entity", srv.DeleteEntity.Request(entity=name)
        ).result

    def list(self, **filters):
        request = srv.GetEntities.Request()
        for name, value in filters.items():
            setattr(request.filters, name, value)
        return self.graph.call(srv.GetEntities, "get_entities", request)

    @property
    def names(self):
        return list(self.list().entities)

    def get(self, name):
        return self.graph.call(
            srv.GetEntityState, "get_entity_state", srv.GetEntityState.Request(entity=name)
        )

    def pose(self, name):
        pose = self.get(name).state.pose
        return np.array([*xyz(pose.position), *xyz(pose.orientation), pose.orientation.w])

    def twist(self, name):
        twist = self.get(name).state.twist
        return np.array([*xyz(twist.linear), *xyz(twist.angular)])

    def set(self, name, pose, twist=(0,) * 6, frame=""):
        stamped = pose_stamped(pose, frame)
        linear, angular = (
            Vector3(x=x, y=y, z=z) for x, y, z in np.reshape(twist, (2, 3)).astype(float).tolist()
        )
        state = EntityState(
            header=stamped.header, pose=stamped.pose, twist=Twist(linear=linear, angular=angular)
        )
        request = srv.SetEntityState.Request(entity=name, state=state)
        return self.graph.call(srv.SetEntityState, "set_entity_state", request).result


def xyz(vector):
    return [vector.x, vector.y, vector.z]
