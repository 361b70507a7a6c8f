"""Building blocks for layouts: boxes by their bounds, mass from parts, anchors and stances."""

import math
from collections.abc import Sequence

import numpy as np

from refscene.scene.pose import Pose, apply, quaternion
from refscene.scene.schema import Body, Hull, Joint, MassProperties, RobotPlacement, Shape
from refscene.scene.values import Array, Frozen, NonNegative, Number, Vec2, significant, tidy

Span = tuple[float, float]
ROUND_AXES = {"box": 0, "cylinder": 2, "sphere": 3}
"""How many of a primitive's axes, from x, it is round in."""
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
    """The box between the two ends of each span, in either order."""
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
    return (center - size / 2, center + size / 2)


def volume(shape: Shape) -> float:
    return math.prod(shape.size) * {"box": 1.0, "cylinder": math.pi / 4, "sphere": math.pi / 6}[shape.kind]


def bounds(body: Body) -> Array:
    """The least and the greatest corner of a box round its colliders, along the world's axes."""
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
    """Whether it is fixed, and lies wholly below z = 0."""
    return body.mass is None and bool(body.colliders) and bool(bounds(body)[1, 2] <= _GROUND_TOP_M)


def _second_moments(shape: Shape) -> Array:
    """The mean of r rᵀ over the shape, in its body's frame."""
    divisors = {"box": (12, 12, 12), "cylinder": (16, 16, 12), "sphere": (20, 20, 20)}[shape.kind]
    axes = shape.pose.matrix()[:3, :3]
    own = axes @ np.diag(np.square(shape.size) / divisors) @ axes.T
    return own + np.outer(shape.pose.position, shape.pose.position)


def solid_mass(shapes: Sequence[Shape], mass: float) -> MassProperties:
    """The mass properties of the colliding shapes at one density. They must not overlap."""
    solids = [shape for shape in shapes if shape.material]
    weights = [volume(shape) for shape in solids]
    center = np.average([shape.pose.position for shape in solids], axis=0, weights=weights)
    spread = np.average([_second_moments(shape) for shape in solids], axis=0, weights=weights)
    spread -= np.outer(center, center)
    return principal(mass, center, mass * (np.trace(spread) * np.eye(3) - spread))


def principal(mass: float, center: Array, inertia: Array) -> MassProperties:
    """Mass properties from an inertia tensor about the centre of mass."""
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
    """About the centre of mass, in the body's frame."""
    axes = Pose(orientation=properties.principal_axes).matrix()[:3, :3]
    return axes @ np.diag(properties.principal_inertia) @ axes.T


def anchor(name: str, pose: Pose) -> tuple[Body, Joint]:
    """A shapeless body welded to the world. PhysX gives joint friction only to articulations, which need one."""
    base = Body(name=name, pose=pose, mass=MassProperties(mass=1.0, principal_inertia=(0.01, 0.01, 0.01)))
    return base, Joint(name=f"{name}_anchor", kind="fixed", parent=None, child=name)


class Stance(Frozen):
    """The config of where a robot stands, and how it starts."""

    position: Vec2
    yaw_deg: Number
    home: tuple[Number, ...]
    finger_opening: NonNegative

    def place(self, name: str, model: str, height: float = 0.0) -> RobotPlacement:
        base = Pose.at((*self.position, height), self.yaw_deg)
        return RobotPlacement(name=name, model=model, base=base, home=self.home, finger_opening_m=self.finger_opening)
