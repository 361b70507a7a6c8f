"""Triangles for boxes, cylinders and spheres, centred on the origin, and for convex hulls."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from refscene.scene.mesh import hull_triangles
from refscene.scene.schema import Shape
from refscene.scene.values import Array

_SEGMENTS = 48


class Triangles(NamedTuple):
    """A triangle mesh. `points`, `normals` and `uv` have a row for each vertex, and `indices` for each triangle."""

    points: Array
    normals: Array
    indices: Array
    uv: Array | None = None


def hull(points: ArrayLike) -> Triangles:
    corners = np.array(points, dtype=float)
    outwards = corners - corners.mean(axis=0)
    return Triangles(corners, outwards / np.linalg.norm(outwards, axis=1, keepdims=True), hull_triangles(outwards))


@cache
def _box_topology() -> tuple[Array, Array, Array]:
    """Return a box's corners, normals and triangles. Each corner comes once for each of its three faces."""
    corners = np.repeat(list(product((-1.0, 1.0), repeat=3)), 3, axis=0)
    normals = corners * np.tile(np.eye(3), (8, 1)) + 0.0
    return corners, normals, hull_triangles(corners + normals)


def box(size: ArrayLike, bevel_m: float = 0.0) -> Triangles:
    """Make a box with flat faces. Its edges are cut by `bevel_m`, with blended normals so that they look rounded."""
    corners, normals, indices = _box_topology()
    half = np.asarray(size) / 2
    bevel = min(bevel_m, half.min() / 2)
    if not bevel:
        indices = indices[np.ptp(normals[indices], axis=1).max(axis=1) == 0]
    return Triangles(corners * (half - bevel) + normals * bevel, normals, indices)


def _revolve(profile: Array) -> Triangles:
    """Revolve a profile about z. Its rows, bottom first, are (radius, z, the normal's radial part, the normal's z)."""
    angles = np.linspace(0, 2 * np.pi, _SEGMENTS + 1)
    ring = np.column_stack([np.cos(angles), np.sin(angles), np.ones_like(angles)])
    points, normals = ((profile[:, None, [k, k, k + 1]] * ring).reshape(-1, 3) for k in (0, 2))
    grid = np.arange(len(points)).reshape(len(profile), -1)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    indices = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    edges = np.diff(points[indices], axis=1)
    return Triangles(points, normals, indices[np.abs(np.cross(edges[:, 0], edges[:, 1])).max(axis=1) > 1e-15])


def cylinder(radius: float, height: float) -> Triangles:
    r, z = radius, height / 2
    rows = [(0, -z, 0, -1), (r, -z, 0, -1), (r, -z, 1, 0), (r, z, 1, 0), (r, z, 0, 1), (0, z, 0, 1)]
    return _revolve(np.array(rows))


def sphere(radius: float) -> Triangles:
    latitude = np.linspace(-np.pi / 2, np.pi / 2, _SEGMENTS // 2 + 1)
    normal = np.column_stack([np.cos(latitude), np.sin(latitude)])
    return _revolve(np.hstack([radius * normal, normal]))


def of_shape(shape: Shape) -> Triangles:
    """Triangulate what a shape collides as, in its own frame."""
    if shape.kind == "mesh":
        return hull(shape.points)
    if shape.kind == "box":
        return box(shape.size)
    return sphere(shape.size[0] / 2) if shape.kind == "sphere" else cylinder(shape.size[0] / 2, shape.size[2])
