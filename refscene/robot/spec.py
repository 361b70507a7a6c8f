"""The `robot` config group: a URDF, and what to change in it."""

from typing import Literal

from refscene.scene.schema import ContactMaterial
from refscene.scene.values import Frozen, Name, NonNegative, Number, Positive, Size, Vec3


class Drive(Frozen):
    """The gains of a joint's position drive, per radian for a hinge and per metre for a slide."""

    stiffness: Positive
    damping: NonNegative
    max_effort: Positive | None = None
    """The largest force or torque of the drive, in N or N m. None takes the URDF's limit."""


class ColliderMesh(Frozen):
    """A mesh that replaces a link's colliders."""

    mesh: str
    """The mesh's file, as a path from the URDF's folder or as a `package://` address."""
    yaw_deg: Number = 0.0
    """The mesh's rotation about the link's z axis."""


class LinkOverride(Frozen):
    """A mass and inertia, and optionally a collider, that replace the URDF's for one link.

    The link's centre of mass becomes its colliders' centroid, and its principal axes become the link's axes.
    """

    mass: Positive
    """The link's mass, in kilograms."""
    inertia: Size
    """The moments of inertia about the link's x, y and z, in kg m²."""
    collider: ColliderMesh | None = None


class RobotSpec(Frozen):
    """The model of the `robot` config group."""

    name: Name
    description: str
    """The noun phrase by which an observation's text names the robot."""
    credit: str
    """The attribution and licence of the robot's model, which go into each package."""
    urdf: str
    """The URDF file, as a path or as a `package://` address."""
    hand: Name
    """The name of the link at the end of the arm."""
    tcp_offset_m: Vec3
    """The position of the tool centre point in the hand's frame, whose z is the way that the fingers point."""
    finger_joints: tuple[Name, ...]
    gripper_boxes_m: tuple[tuple[Vec3, Vec3], ...]
    """The boxes that enclose the hand and its open fingers, each given by two corners in the hand's frame."""
    arm_radius_m: Positive
    """The radius of the spheres, strung from joint to joint, that stand for the arm in planning."""
    arm_drive: Drive
    finger_drive: Drive
    contact: ContactMaterial
    """The contact material of all the robot's colliders."""
    gravity: Literal["compensated", "acts"]
    """Whether gravity `acts` on the links, or is `compensated` by being turned off for them."""
    links: dict[Name, LinkOverride]
    """The replacements for the URDF's values, by link name."""
