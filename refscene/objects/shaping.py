"""The workshop in which generators build a part from boxes, turned shapes and tubes.

Each piece is added in three forms: what is seen, the true solid that has the mass, and convex colliders.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from manifold3d import CrossSection, Manifold
from numpy.typing import ArrayLike

from refscene.objects.thing import OWN, Part
from refscene.scene.parts import Span, box, hull, mesh
from refscene.scene.pose import Pose
from refscene.scene.schema import Shape
from refscene.scene.values import Array, tidy

Profile = Sequence[tuple[float, float]]
"""The radius and the height of each point of an outline that is turned about z, from the bottom upwards."""
_SEGMENTS = 48
_SECTORS = 16
"""The number of sides of a turned shape's colliders, which therefore lie within 2% of its radius."""


def turned(outline: Profile, rounding_m: float = 0.0) -> Any:
    """Turn a closed outline about z. Its outer corners are rounded, except where it meets the axis."""
    half = CrossSection([np.array(outline)])
    whole = half + half.mirror((1, 0))
    if rounding_m:
        whole = whole.offset(-rounding_m).offset(rounding_m, quality=12)
    return Manifold.revolve(whole, _SEGMENTS)


def rounded_box(x: Span, y: Span, z: Span, radius_m: float) -> Any:
    """Make a box with rounded edges and corners."""
    inner = np.add([x, y, z], (radius_m, -radius_m))
    ball = Manifold.sphere(radius_m, 16)
    return Manifold.batch_hull([ball.translate((a, b, c)) for a in inner[0] for b in inner[1] for c in inner[2]])


def links(path: ArrayLike, radii: ArrayLike) -> list[Any]:
    """Make a tube along a path, as one convex link for each step. `radii` are its half widths along x, y and z."""
    bead = Manifold.sphere(1.0, 12).scale(tuple(np.asarray(radii)))
    return [Manifold.batch_hull([bead.translate(tuple(p)) for p in ends]) for ends in pairwise(np.asarray(path))]


def union(solids: Iterable[Any]) -> Any:
    return sum(solids, Manifold())


def points(solid: Any) -> Array:
    return np.array(solid.to_mesh64().vert_properties[:, :3])


def rings(profile: Profile | Array, turns: ArrayLike | None = None) -> Array:
    """Return the points of a profile at several angles about z. By default they go the whole way round."""
    angles = 2 * np.pi * (np.arange(_SECTORS) / _SECTORS if turns is None else np.asarray(turns))
    return np.array([(r * np.cos(angle), r * np.sin(angle), z) for r, z in profile for angle in angles])


class Workshop:
    """One rigid part while it is built. A piece's `look` is `OWN`, or names another material or an appearance."""

    def __init__(self, name: str) -> None:
        self._name, self.room_m3 = name, 0.0
        self._shapes: list[Shape] = []
        self._matter: list[Shape] = []

    def part(self) -> Part:
        return Part(name=self._name, shapes=tuple(self._shapes), matter=tuple(self._matter), room_m3=self.room_m3)

    def add(self, shape: Shape) -> None:
        """Add a primitive that is seen, collides and has mass."""
        self._shapes.append(shape.model_copy(update={"material": OWN}))
        self._matter.append(shape)

    def box(self, name: str, x: Span, y: Span, z: Span, look: str = OWN, bevel_m: float = 0.001) -> None:
        self.add(box(name, x, y, z, appearance=look, bevel_m=bevel_m))

    def ball(self, name: str, center: ArrayLike, diameter: float, look: str = OWN) -> None:
        self.add(Shape(name=name, kind="sphere", size=tidy([diameter] * 3), pose=Pose.at(center), appearance=look))

    def solid(self, name: str, solid: Any, hulls: Iterable[Array] | None = None, look: str = OWN) -> None:
        """Add a solid with the points of each of its convex colliders. By default the solid is itself convex."""
        self._matter.append(self.trim(name, solid, look))
        self.collide(name, [points(solid)] if hulls is None else hulls)

    def collide(self, name: str, hulls: Iterable[Array]) -> None:
        self._shapes += [hull(f"{name}_{index}", corners, material=OWN) for index, corners in enumerate(hulls)]

    def trim(self, name: str, solid: Any, look: str) -> Shape:
        """Add something that is only seen, such as a label. It is a solid, or a shape."""
        shape = solid if isinstance(solid, Shape) else _shape(name, solid, look)
        self._shapes.append(shape.model_copy(update={"name": name, "appearance": look}))
        return self._shapes[-1]

    def closed(self, name: str, solid: Any, hulls: Iterable[Array], wall_m: float) -> None:
        """Add a closed container. Its mass is that of its walls and of what they enclose out of sight."""
        self.solid(name, solid, hulls)
        self.room_m3 += max(solid.volume() - wall_m * solid.surface_area(), 0.0)

    def vessel(self, name: str, outside: Profile, wall_m: float) -> Any:
        """Add an open vessel from the profile of its outside, which starts at the edge of its flat bottom.

        The colliders are a disc for the bottom, and a ring of pieces for each step of the profile. Return the solid.
        """
        (foot, _), (radius, height), *rest = outside
        outer = np.array([(foot + (radius - foot) * wall_m / height, wall_m), (radius, height), *rest])
        steps = np.diff(outer, axis=0)
        slopes = np.hypot(*steps.T) / steps[:, 1]  # how much wider a leaning wall is than it is thick
        inner = outer - np.outer(wall_m * np.append(slopes[0], slopes), (1, 0))
        solid = turned([(0, 0), (foot, 0), *outer, *inner[::-1], (0, wall_m)], 0.4 * wall_m)
        walls = (
            np.vstack([rings(outer[i : i + 2], turns), rings(inner[i : i + 2], turns)])
            for i in range(len(steps))
            for turns in pairwise(np.linspace(0, 1, _SECTORS + 1))
        )
        self.solid(name, solid, [rings([(foot, 0), outer[0]]), *walls])
        return solid


def _shape(name: str, solid: Any, look: str) -> Shape:
    made = solid.to_mesh64()
    return mesh(name, made.vert_properties[:, :3], made.tri_verts, appearance=look)
