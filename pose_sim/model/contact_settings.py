"""The settings of contact, of the ground and of objects, each with its configuration key."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from pose_sim.model.config.contact_values import POSITION, Pairs, Poses, Scale, Sizes
from pose_sim.model.config.key import FRICTION, Key
from pose_sim.model.config.values import Flag, Name, Number, Optional, Real

GROUND = "ground"
"""What the ground is called among links and objects."""
SHAPE_KEYS = ("box", "sphere", "cylinder", "capsule", "mesh")

_SIZE = Real(least=1e-5, most=1e4)
_MASS = Real(least=1e-6, most=1e6)


@dataclass(frozen=True)
class GroundSettings:
    enabled: Annotated[
        bool, Key(Flag(), "", "false", "A level, endless ground. Giving `ground` at all makes this true")
    ] = False
    height: Annotated[Number, Key(POSITION, "m", "0", "Its z in the world frame")] = 0.0
    friction: Annotated[Number, Key(FRICTION, "", "0.8", "Its coefficient of friction")] = 0.8


@dataclass(frozen=True)
class ContactSettings:
    enabled: Annotated[
        bool | None,
        Key(Optional(Flag(), "auto"), "", "auto", "`auto` is on while there is a ground or an object"),
    ] = None
    friction: Annotated[
        Number, Key(FRICTION, "", "0.8", "Of whatever gives none. A pair takes the smaller of its two")
    ] = 0.8
    stiffness: Annotated[Number, Key(Real(least=1, most=1e12), "N/m", "1e6", "Of each point")] = 1e6
    self_collision: Annotated[
        bool, Key(Flag(), "", "true", "Whether the links of one body collide with each other")
    ] = True
    exclude: Annotated[
        tuple[tuple[str, str], ...],
        Key(
            Pairs(), "", "[]", "What never collides: links, objects or `ground`. Not a parameter of the node"
        ),
    ] = ()


@dataclass(frozen=True)
class ObjectSettings:
    """A rigid body outside the tree. Exactly one of its shapes is given."""

    box: Annotated[
        tuple[Number, Number, Number] | None, Key(Optional(Sizes(3, _SIZE)), "m", "null", "Its full sizes")
    ] = None
    sphere: Annotated[Number | None, Key(Optional(_SIZE), "m", "null", "Its radius")] = None
    cylinder: Annotated[
        tuple[Number, Number] | None,
        Key(Optional(Sizes(2, _SIZE)), "m", "null", "Its radius, and its length along z"),
    ] = None
    capsule: Annotated[
        tuple[Number, Number] | None,
        Key(Optional(Sizes(2, _SIZE)), "m", "null", "Its radius, and its length along z between the caps"),
    ] = None
    mesh: Annotated[str | None, Key(Optional(Name("a path")), "", "null", "An STL, Collada or OBJ file")] = (
        None
    )
    scale: Annotated[
        tuple[float, float, float], Key(Scale(), "", "1", "Of a mesh: 0.001 for one in millimetres")
    ] = (1.0, 1.0, 1.0)
    mass: Annotated[
        Number | None, Key(Optional(_MASS), "kg", "null", "With a mass it is free, and without one fixed")
    ] = None
    friction: Annotated[
        Number | None,
        Key(Optional(FRICTION, "auto"), "", "`contact.friction`", "Its coefficient of friction"),
    ] = None
    pose: Annotated[
        tuple[Number, ...], Key(Poses(), "m", "the origin", "Where it starts, and a reset puts it")
    ] = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)

    @property
    def shape(self) -> str:
        """The key of the one that is given."""
        return next(key for key in SHAPE_KEYS if getattr(self, key) is not None)
