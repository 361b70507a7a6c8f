"""The physics of a USD file as plain data: in SI units and radians, with z up, whatever units the file has."""

import math
from dataclasses import dataclass

from refscene.scene.schema import MassProperties
from refscene.scene.values import Array

_NO_LIMIT = 1e30
"""The force from which a drive has no limit. USD stores that as infinity or as the largest 32-bit float."""


@dataclass(frozen=True)
class SavedBody:
    """A rigid body, as it is read from the USD."""

    to_world: Array
    mass: MassProperties
    """The mass properties as the file has or implies them. They are not validated, so they may be impossible."""
    has_gravity: bool
    damping: tuple[float, float]
    """PhysX's own linear and angular damping of the body."""
    is_kinematic: bool = False


@dataclass(frozen=True)
class SavedMaterial:
    """A physics material, as it is read from the USD."""

    name: str
    static_friction: float
    dynamic_friction: float
    restitution: float
    combine_modes: tuple[str, str]
    """The rules by which two materials' frictions, and their restitutions, are combined."""


UNBOUND = SavedMaterial("(none)", 0.5, 0.5, 0.0, ("average", "average"))
"""The material of a collider that has none. UsdPhysics leaves this to the simulator, and these are PhysX's values."""


@dataclass(frozen=True)
class SavedCollider:
    """A collision shape, as it is read from the USD."""

    body: str | None
    """The name of the collider's rigid body. It is None for a static collider, whose `to_body` leads to the world."""
    to_body: Array
    kind: str
    """One of `box`, `sphere`, `cylinder`, `capsule`, `cone`, `plane` and `mesh`. A shape's own axis is z."""
    size: Array
    """The shape's full extents."""
    points: Array | None
    """The points of a mesh."""
    material: SavedMaterial
    approximation: str = "convexHull"
    """The shape that a mesh asks to collide as."""


@dataclass(frozen=True)
class SavedJoint:
    """A joint and its drive. `to_parent` and `to_child` lead from the joint's frame to each body's."""

    kind: str
    """One of `fixed`, `prismatic`, `revolute`, `spherical`, `distance` and `d6`."""
    parent: str | None
    """The name of the body that is nearer to the world or to the root of the tree, or None for the world."""
    child: str
    to_parent: Array
    to_child: Array
    axis: str = "X"
    limits: tuple[float, float] = (0.0, 0.0)
    position: float = 0.0
    target: float = 0.0
    stiffness: float = 0.0
    damping: float = 0.0
    max_effort: float = math.inf
    static_friction: float = 0.0
    dynamic_friction: float = 0.0
    armature: float = 0.0
    mimic: tuple[str, float, float] | None = None
    """The joint that this one follows, with the multiplier and the offset that give its position from that one's."""

    @property
    def is_driven(self) -> bool:
        """Whether a motor drives the joint. A mere spring has a stiffness too, but no limit on its force."""
        return bool(self.stiffness) and self.max_effort < _NO_LIMIT


@dataclass(frozen=True)
class SavedPhysics:
    """All the physics of a USD file, with its parts by name, and what could not be taken from the file as it is."""

    root: str
    """The path of the prim that all names are relative to. It is empty if no one prim holds all the parts."""
    gravity: Array
    dt: float
    bounce_threshold_m_s: float
    bodies: dict[str, SavedBody]
    colliders: dict[str, SavedCollider]
    joints: dict[str, SavedJoint]
    articulation_roots: tuple[str, ...]
    assumed: list[str]
    """A sentence for each thing that the file leaves unsaid, with what was taken in its place."""
    broken: list[str]
    """A sentence for each part that makes no sense as it is written, and that was left out or read only roughly."""
    unread: dict[str, list[str]]
    """The physics attributes that the file sets and that were not read, each with the names of its prims."""
