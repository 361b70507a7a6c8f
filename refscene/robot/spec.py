"""The `robot` config group: a URDF or MJCF file, and what to change in it."""

from typing import Literal

from refscene.scene.schema import ContactMaterial
from refscene.scene.values import Frozen, Name, NonNegative, Number, Positive, Size, Vec3


class Drive(Frozen):
    """The gains of a joint's position drive, per radian for a hinge and per metre for a slide."""

    stiffness: Positive
    damping: NonNegative
    max_effort: Positive | None = None
    """The largest force or torque of the drive, in N or N m. None takes the file's limit."""
    armature: NonNegative = 0.0
    """The inertia of the motor as the joint feels it, in kg or kg m². It steadies stiff drives on light links."""


class Attachment(Frozen):
    """A gripper from a file of its own, which takes the place of whatever hangs on one of the arm's links."""

    urdf: str
    to: str
    """The name of the arm's link or frame that the gripper's root is fixed to."""
    position_m: Vec3 = (0.0, 0.0, 0.0)
    rpy_deg: Vec3 = (0.0, 0.0, 0.0)


class ColliderMesh(Frozen):
    """A mesh that replaces a link's colliders."""

    mesh: str
    """The mesh's file, as a path from the URDF's folder or as a `package://` address."""
    yaw_deg: Number = 0.0
    """The mesh's rotation about the link's z axis."""


class LinkOverride(Frozen):
    """A mass and inertia, and optionally a collider, that replace the URDF's for one link.

    The link's centre of mass becomes its colliders' centroid, and its principal axes become the link's axes. The
    damping and the friction that the file gives its joint are left out too.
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
    """The URDF or MJCF file, as a path or as a `package://` address."""
    hand: str
    """The name of the link or the frame at the end of the arm. Its z points along the fingers, which close along y."""
    tcp_offset_m: Vec3
    """The position of the tool centre point in the hand's frame, whose z is the way that the fingers point."""
    finger_joints: tuple[str, ...]
    """The gripper's driven joints. Joints that mimic them follow."""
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
    links: dict[str, LinkOverride]
    """The replacements for the URDF's values, by link name."""
    attach: Attachment | None = None
    base_yaw_deg: Number = 0.0
    """The turn about z that makes the file's robot face +x, as families expect."""
    hand_rpy_deg: Vec3 = (0.0, 0.0, 0.0)
    """The roll, pitch and yaw that turn the file's frame of `hand` into one whose axes are as that key says."""
    pads: dict[str, Vec3] = {}
    """A point on each of the two gripping faces, by link and in its frame. Plain sliding fingers need none."""
    locked_joints: dict[str, Number] = {}
    """The joints that are neither the arm's nor the gripper's, each with the position at which it is fixed."""
    capsules: dict[str, tuple[Vec3, Vec3, Positive]] = {}
    """Two ends and a radius round each of the arm's links, in its frame. They take the place of `arm_radius_m`."""
    home: tuple[Number, ...] | None = None
    """The arm's own starting pose, which takes the place of a family's pose that was chosen for another arm."""
