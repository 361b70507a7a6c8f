"""Building blocks for layouts: boxes by their bounds, hulls and meshes, mass from parts, anchors and stances."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from refscene.scene.mass import MassProperties, principal
from refscene.scene.mesh import MOST_HULL_POINTS, Mesh, hull_corners, hull_triangles, moments
from refscene.scene.pose import Pose, apply
from refscene.scene.schema import Body, Joint, RobotPlacement, Shape
from refscene.scene.values import Array, Frozen, NonNegative, Number, Size, Vec2, tidy

Span = tuple[float, float]
"""The two ends of an interval along one axis, in metres."""
ROUND_AXES = {"box": 0, "cylinder": 2, "sphere": 3, "mesh": 0}
"""The number of axes, counted from x, in which each kind of shape is round."""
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


def hull(name: str, points: ArrayLike, *, material: str | None = None, appearance: str | None = None) -> Shape:
    """Make a convex shape from points in its body's frame. `convex_pieces` cuts a concave solid into such shapes.

    Args:
        name: The shape's name, which must be unique within its body.
        points: The points, in metres. They are rounded to 0.01 mm, and at most the 64 outermost are kept.
        material: A key of `Scene.materials`. Without one, the shape does not collide.
        appearance: A key of `Scene.appearances`. Without one, the shape is invisible.

    Raises:
        ValueError: The points lie in one plane.

    Examples:
        >>> from refscene import kit
        >>> ends = [(x, y, z) for x, z in [(0, 0), (0.2, 0), (0.2, 0.1)] for y in (0, 0.1)]
        >>> kit.hull("wedge", ends, material="wood", appearance="oak").size
        (0.2, 0.1, 0.1)
    """
    corners = hull_corners(np.round(np.asarray(points, float), 5), MOST_HULL_POINTS)
    return hull_of_corners(name, corners, material).model_copy(update={"appearance": appearance})


def hull_of_corners(name: str, corners: Array, material: str | None) -> Shape:
    """Make a mesh shape that keeps all of these points."""
    center, size = _box_round(corners)
    points = tuple(map(tidy, corners - center))
    return Shape(name=name, kind="mesh", size=size, pose=Pose.at(center), material=material, points=points)


def mesh(name: str, points: ArrayLike, triangles: ArrayLike, *, appearance: str, uv: ArrayLike | None = None) -> Shape:
    """Make a visible shape from triangles in its body's frame. It may be concave, and it does not collide.

    Args:
        name: The shape's name, which must be unique within its body.
        points: The x, y and z of each point, in metres.
        triangles: The indices of each triangle's three points, anticlockwise as seen from outside.
        appearance: A key of `Scene.appearances`.
        uv: The texture coordinates of each point, for an appearance that has an `image`.

    Examples:
        ```python
        solid = trimesh.load_mesh("bowl.stl")
        shapes = [kit.mesh("bowl", solid.vertices, solid.faces, appearance="glaze")]
        for number, points in enumerate(kit.convex_pieces(solid.vertices, solid.faces)):
            shapes.append(kit.hull(f"piece_{number}", points, material="bowl"))
        ```
    """
    used, indices = np.unique(np.asarray(triangles), return_inverse=True)
    kept = np.round(np.asarray(points, float)[used], 7)
    center, size = _box_round(kept)
    packed = Mesh.of(kept - center, indices, None if uv is None else np.asarray(uv)[used])
    return Shape(name=name, kind="mesh", size=size, pose=Pose.at(center), appearance=appearance, mesh=packed)


def _box_round(points: Array) -> tuple[Array, Size]:
    """Return the middle and the size of the box round some points. A flat mesh gets a tiny thickness."""
    return (points.min(axis=0) + points.max(axis=0)) / 2, tidy(np.ptp(points, axis=0).clip(1e-9))


def volume(shape: Shape) -> float:
    """Return a shape's volume in cubic metres: that of the hull of its points, or else of its closed mesh."""
    return _moments(shape)[0]


def bounds(body: Body) -> Array:
    """Return the lowest and the highest corner of the world-aligned box round a body's colliders."""
    ends = []
    for shape in body.colliders:
        frame = body.pose.matrix() @ shape.pose.matrix()
        if shape.points:
            ends += list(apply(frame, shape.points))
            continue
        axes, count = frame[:3, :3] * np.divide(shape.size, 2), ROUND_AXES[shape.kind]
        reach = np.linalg.norm(axes[:, :count], axis=1) + np.abs(axes[:, count:]).sum(axis=1)
        ends += [frame[:3, 3] - reach, frame[:3, 3] + reach]
    return np.array([np.min(ends, axis=0), np.max(ends, axis=0)])


def is_ground(body: Body) -> bool:
    """Return whether a body is static, has colliders, and lies wholly below z = 0."""
    return body.mass is None and bool(body.colliders) and bool(bounds(body)[1, 2] <= _GROUND_TOP_M)


def corners_of(shape: Shape) -> Array:
    """Return points in a shape's own frame whose convex hull is that of the shape, or nearly that of a round one."""
    if shape.kind == "mesh":
        return shape.mesh.arrays()[0] if shape.mesh and not shape.points else np.array(shape.points)
    return _unit_points(shape.kind) * np.divide(shape.size, 2)


@cache
def _unit_points(kind: str) -> Array:
    """Return points whose hull is nearly the unit primitive, which fills the cube from -1 to 1."""
    if kind == "box":
        return np.array(list(product((-1.0, 1.0), repeat=3)))
    turns = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ups = np.linspace(-np.pi / 2, np.pi / 2, 13)
    rings = [(1.0, -1.0), (1.0, 1.0)] if kind == "cylinder" else zip(np.cos(ups), np.sin(ups), strict=True)
    return np.array([(radius * np.cos(turn), radius * np.sin(turn), z) for (radius, z), turn in product(rings, turns)])


def _moments(shape: Shape) -> tuple[float, Array, Array]:
    """Return a shape's volume, its centroid and the mean of r rᵀ over it, in its body's frame."""
    frame, center = shape.pose.matrix(), np.array(shape.pose.position)
    if shape.kind == "mesh":
        points = corners_of(shape)
        triangles = hull_triangles(points - points.mean(axis=0)) if shape.points else shape.mesh.arrays()[1]  # type: ignore[union-attr]
        size, own_center, spread = moments(points, triangles)
        center = apply(frame, own_center)
    else:
        divisors = {"box": (12, 12, 12), "cylinder": (16, 16, 12), "sphere": (20, 20, 20)}[shape.kind]
        size = math.prod(shape.size) * {"box": 1.0, "cylinder": math.pi / 4, "sphere": math.pi / 6}[shape.kind]
        spread = np.diag(np.square(shape.size) / divisors)
    return size, center, frame[:3, :3] @ spread @ frame[:3, :3].T + np.outer(center, center)


def spread_over(solids: Sequence[Shape], densities: ArrayLike, mass: float) -> MassProperties:
    """Spread a mass over shapes that do not overlap, in proportion to each one's volume and density."""
    volumes, centers, spreads = zip(*map(_moments, solids), strict=True)
    weights = np.multiply(volumes, densities)
    center = np.average(centers, axis=0, weights=weights)
    spread = np.average(spreads, axis=0, weights=weights) - np.outer(center, center)
    return principal(mass, center, mass * (np.trace(spread) * np.eye(3) - spread))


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
    return spread_over([shape for shape in shapes if shape.material], 1.0, mass)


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
