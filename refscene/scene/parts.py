"""Building blocks for layouts: boxes by their bounds, mass from parts, anchors and stances."""

import math
from collections.abc import Sequence

import numpy as np

from refscene.scene.pose import Pose, apply, quaternion
from refscene.scene.schema import Body, Hull, Joint, MassProperties, RobotPlacement, Shape
from refscene.scene.values import Array, Frozen, NonNegative, Number, Vec2, significant, tidy

Span = tuple[float, float]
"""The two ends of an interval along one axis, in metres."""
ROUND_AXES = {"box": 0, "cylinder": 2, "sphere": 3}
"""The number of axes, counted from x, in which each kind of primitive is round."""
_GROUND_TOP_M = 1e-3


def box(
    name: str,
    x: Span,
    y: Span,
    z: Span,
    *,
    material: str | None = None,
    appearance: str | None = None,
    bevel_m: float = 0.0,
) -> Shape:
    """Make a box from the interval that it spans along each axis of its body's frame.

    Args:
        name: The shape's name, which must be unique within its body.
        x: The two ends of the box along x, in metres and in either order.
        y: The two ends along y.
        z: The two ends along z.
        material: A key of `Scene.materials`. Without one, the box does not collide.
        appearance: A key of `Scene.appearances`. Without one, the box is invisible.
        bevel_m: The size of the bevel on the box's edges in images. The collider keeps sharp edges.

    Examples:
        >>> from refscene import kit
        >>> top = kit.box("top", (-0.5, 0.5), (0, 0.6), (0.7, 0.74), material="wood", appearance="oak")
        >>> top.size, top.pose.position
        ((1.0, 0.6, 0.04), (0.0, 0.3, 0.72))
    """
    spans = np.array([x, y, z], dtype=float)
    return Shape(
        name=name,
        size=tidy(np.abs(spans[:, 1] - spans[:, 0])),
        pose=Pose.at(spans.mean(axis=1)),
        material=material,
        appearance=appearance,
        bevel_m=bevel_m,
    )


def around(center: float, size: float) -> Span:
    """Return the two ends of an interval from its centre and length, in the form that `box` takes.

    Args:
        center: The middle of the interval, in metres.
        size: The interval's full length, in metres.

    Examples:
        >>> from refscene import kit
        >>> kit.around(1.0, 0.5)
        (0.75, 1.25)
    """
    return (center - size / 2, center + size / 2)


def volume(shape: Shape) -> float:
    """Return a primitive's volume, in cubic metres."""
    return math.prod(shape.size) * {"box": 1.0, "cylinder": math.pi / 4, "sphere": math.pi / 6}[shape.kind]


def bounds(body: Body) -> Array:
    """Return the lowest and the highest corner of the world-aligned box round a body's colliders."""
    ends = []
    for shape in body.colliders:
        frame = body.pose.matrix() @ shape.pose.matrix()
        if isinstance(shape, Hull):
            ends += list(apply(frame, shape.points))
            continue
        axes, count = frame[:3, :3] * np.divide(shape.size, 2), ROUND_AXES[shape.kind]
        reach = np.linalg.norm(axes[:, :count], axis=1) + np.abs(axes[:, count:]).sum(axis=1)
        ends += [frame[:3, 3] - reach, frame[:3, 3] + reach]
    return np.array([np.min(ends, axis=0), np.max(ends, axis=0)])


def is_ground(body: Body) -> bool:
    """Return whether a body is static, has colliders, and lies wholly below z = 0."""
    return body.mass is None and bool(body.colliders) and bool(bounds(body)[1, 2] <= _GROUND_TOP_M)


def _second_moments(shape: Shape) -> Array:
    """Return the mean of r rᵀ over the shape's volume, in its body's frame."""
    divisors = {"box": (12, 12, 12), "cylinder": (16, 16, 12), "sphere": (20, 20, 20)}[shape.kind]
    axes = shape.pose.matrix()[:3, :3]
    about_center = axes @ np.diag(np.square(shape.size) / divisors) @ axes.T
    return about_center + np.outer(shape.pose.position, shape.pose.position)


def solid_mass(shapes: Sequence[Shape], mass: float) -> MassProperties:
    """Compute a body's centre of mass and inertia by spreading a mass evenly over its colliding shapes.

    Args:
        shapes: The body's shapes. Only shapes with a `material` count. There must be at least one, and they must not
            overlap.
        mass: The total mass, in kilograms.

    Returns:
        The value for `Body.mass`. It has the `mass`, and the `center_of_mass`, `principal_inertia` and
        `principal_axes` in the body's frame.

    Examples:
        >>> from refscene import kit
        >>> cube = kit.box("cube", (0, 0.1), (0, 0.1), (0, 0.1), material="wood")
        >>> properties = kit.solid_mass([cube], 0.6)
        >>> properties.center_of_mass, properties.principal_inertia
        ((0.05, 0.05, 0.05), (0.001, 0.001, 0.001))
    """
    solids = [shape for shape in shapes if shape.material]
    weights = [volume(shape) for shape in solids]
    center = np.average([shape.pose.position for shape in solids], axis=0, weights=weights)
    spread = np.average([_second_moments(shape) for shape in solids], axis=0, weights=weights)
    spread -= np.outer(center, center)
    return principal(mass, center, mass * (np.trace(spread) * np.eye(3) - spread))


def principal(mass: float, center: Array, inertia: Array) -> MassProperties:
    """Make mass properties by diagonalising an inertia tensor that is taken about the centre of mass."""
    if np.abs(inertia - np.diag(np.diag(inertia))).max() < 1e-9 * np.trace(inertia):
        moments, axes = np.diag(inertia), np.eye(3)
    else:
        moments, axes = np.linalg.eigh(inertia)
        # An eigenvector's sign is arbitrary; fix it so that every machine writes the same file.
        axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(3)])
        axes[:, 1] = np.cross(axes[:, 2], axes[:, 0])
    return MassProperties(
        mass=mass,
        center_of_mass=tidy([significant(value) for value in center]),
        principal_inertia=tidy([significant(value) for value in moments], 20),
        principal_axes=tidy(quaternion(axes), 7),
    )


def inertia_tensor(properties: MassProperties) -> Array:
    """Return the 3×3 inertia tensor about the centre of mass, in the body's frame."""
    axes = Pose(orientation=properties.principal_axes).matrix()[:3, :3]
    return axes @ np.diag(properties.principal_inertia) @ axes.T


def anchor(name: str, pose: Pose) -> tuple[Body, Joint]:
    """Make a shapeless body that is welded to the world, to be the parent of a moving joint.

    A joint cannot hang from the world or from a static body, because PhysX gives joint friction only to
    articulations, and an articulation needs a base body.

    Args:
        name: The body's name. The weld is named `<name>_anchor`.
        pose: The body's pose in the world frame.

    Returns:
        The body, for `Scene.bodies`, and the fixed joint that welds it, for `Scene.joints`.

    Examples:
        >>> from refscene import kit
        >>> base, weld = kit.anchor("slide_base", kit.Pose.at((0, 0, 0.7)))
        >>> slide = kit.Joint(name="slide", kind="prismatic", parent=base.name, child="drawer", limits=(0, 0.4))
        >>> weld.name, weld.kind
        ('slide_base_anchor', 'fixed')
    """
    base = Body(name=name, pose=pose, mass=MassProperties(mass=1.0, principal_inertia=(0.01, 0.01, 0.01)))
    return base, Joint(name=f"{name}_anchor", kind="fixed", parent=None, child=name)


class Stance(Frozen):
    """The config of where a robot stands and the pose that it starts in. Use it as a field of a family.

    Examples:
        >>> from refscene import kit
        >>> home = (0.0, -0.6, 0.0, -2.6, 0.0, 2.0, 0.79)
        >>> stance = kit.Stance(position=(0.6, 0.0), yaw_deg=180, home=home, finger_opening=0.04)
        >>> stance.place("robot", "panda", height=0.7).base.position
        (0.6, 0.0, 0.7)
    """

    position: Vec2
    """The x and y of the robot's base in the world frame, in metres."""
    yaw_deg: Number
    """The base's rotation about the world's z axis."""
    home: tuple[Number, ...]
    """The starting position of each arm joint from the base outwards, in radians."""
    finger_opening: NonNegative
    """The starting distance of each finger from closed, in metres."""

    def place(self, name: str, model: str, height: float = 0.0) -> RobotPlacement:
        """Make the entry of `Scene.robots` for a robot in this stance.

        Args:
            name: The robot's name in the scene, which prefixes the names of its links and joints.
            model: The name of the robot's model, which is `robot.spec.name`.
            height: The z of the robot's base in the world frame, in metres.
        """
        base = Pose.at((*self.position, height), self.yaw_deg)
        return RobotPlacement(name=name, model=model, base=base, home=self.home, finger_opening_m=self.finger_opening)
