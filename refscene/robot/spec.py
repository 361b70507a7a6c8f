"""The `robot` config group: a URDF, and what to change in it."""

from typing import Literal

from refscene.scene.schema import ContactMaterial
from refscene.scene.values import Frozen, Name, NonNegative, Number, Positive, Size, Vec3


class Drive(Frozen):
    """A position drive, per radian or per metre."""

    stiffness: Positive
    damping: NonNegative
    max_effort: Positive | None = None
    """The URDF's, if None."""


class ColliderMesh(Frozen):
    mesh: str
    yaw_deg: Number = 0.0


class LinkOverride(Frozen):
    """The link's centre of mass becomes its colliders' centroid, and its principal axes the link's axes."""

    mass: Positive
    inertia: Size
    collider: ColliderMesh | None = None


class RobotSpec(Frozen):
    name: Name
    description: str
    """How the observation's text names it."""
    credit: str
    urdf: str
    hand: Name
    tcp_offset_m: Vec3
    """In the hand's frame, whose z is the way that the fingers point."""
    finger_joints: tuple[Name, ...]
    gripper_boxes_m: tuple[tuple[Vec3, Vec3], ...]
    """Boxes round the hand and its open fingers, each by two corners in the hand's frame."""
    arm_radius_m: Positive
    """Planning sees the arm as spheres of this radius, strung from joint to joint."""
    arm_drive: Drive
    finger_drive: Drive
    contact: ContactMaterial
    gravity: Literal["compensated", "acts"]
    links: dict[Name, LinkOverride]
