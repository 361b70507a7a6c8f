"""Load the meshes of a robot's links, to be written to the USD."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import trimesh

from refscene.errors import ConfigError
from refscene.robot.parts import Geometry, Link
from refscene.scene.mesh import corner_normals
from refscene.scene.values import Array

_THINNEST_M = 0.001


@dataclass(frozen=True)
class Part:
    """A triangle mesh of one colour, in the link's frame."""

    points: Array
    normals: Array
    triangles: Array
    srgb: tuple[int, ...]


@lru_cache(maxsize=8)
def _read(file: Path, modified: int) -> list[trimesh.Trimesh]:
    try:
        scene = trimesh.load_scene(file)
        # Only COLLADA says what its unit is, as in "0.001 * meters".
        metres = float(scene.units.split("*")[0]) if scene.units and "*" in scene.units else 1.0
        return [mesh if metres == 1 else mesh.apply_scale(metres) for mesh in scene.dump()]
    except Exception as error:  # each format's reader raises its own kind
        raise ConfigError(f"The robot's mesh {file} cannot be read: {error}") from error


def _load(geometry: Geometry) -> list[trimesh.Trimesh]:
    size = geometry.size
    if geometry.file:
        meshes = [mesh.copy() for mesh in _read(geometry.file, geometry.file.stat().st_mtime_ns)]
    elif geometry.triangles:
        meshes = [trimesh.Trimesh(*geometry.triangles)]
    elif geometry.kind == "box":
        meshes = [trimesh.creation.box()]
    elif geometry.kind == "cylinder":
        meshes = [trimesh.creation.cylinder(radius=0.5, height=1.0)]
    elif geometry.kind == "capsule":
        meshes, size = [trimesh.creation.capsule(size[2] - size[0], size[0] / 2, (12, 12))], np.ones(3)
    else:
        meshes = [trimesh.creation.icosphere(radius=0.5)]
    meshes = [mesh for mesh in meshes if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces)]
    if not meshes:
        raise ConfigError(f"The robot's mesh {geometry.file} holds no triangles.")
    return [mesh.apply_transform(geometry.to_link @ np.diag([*size, 1.0])) for mesh in meshes]


def convex_hull(geometry: Geometry) -> trimesh.Trimesh:
    """Return the convex hull of a geometry, in the link's frame. It is empty for a slice that holds next to nothing."""
    mesh = trimesh.util.concatenate(_load(geometry))
    if not geometry.slab:
        return mesh.convex_hull
    (direction, low, high), points = geometry.slab, mesh.vertices
    heights = (points - geometry.to_link[:3, 3]) @ geometry.to_link[:3, :3] @ direction
    kept, (first, second) = [points[(low <= heights) & (heights <= high)]], mesh.edges_unique.T
    for cut in (low, high):
        a, b = (ends[(heights[first] < cut) != (heights[second] < cut)] for ends in (first, second))
        kept.append(points[a] + ((cut - heights[a]) / (heights[b] - heights[a]))[:, None] * (points[b] - points[a]))
    is_thick = min(high, heights.max()) - max(low, heights.min()) > _THINNEST_M
    return trimesh.convex.convex_hull(np.vstack(kept)) if is_thick else trimesh.Trimesh()


def points_of(link: Link) -> Array:
    """Return the points of a link's colliders, or else of what is seen of it, in the link's frame."""
    meshes = [mesh for geometry in link.colliders or link.visuals for mesh in _load(geometry)]
    return np.vstack([np.zeros((0, 3)), *(mesh.vertices for mesh in meshes)])


def visual_parts(geometry: Geometry) -> Iterator[Part]:
    """Yield a geometry's triangles as one smooth-shaded part for each colour, in a reproducible order."""
    by_color: dict[tuple[int, ...], list[trimesh.Trimesh]] = {}
    for mesh in _load(geometry):
        color = getattr(mesh.visual, "material", mesh.visual).main_color
        if geometry.rgb and (color == trimesh.visual.color.DEFAULT_COLOR).all():
            color = np.rint(255 * np.array(geometry.rgb))
        by_color.setdefault(tuple(map(int, color[:3])), []).append(trimesh.Trimesh(mesh.vertices, mesh.faces))
    # A file's parts load in an order that can vary from process to process.
    for srgb, meshes in sorted(by_color.items()):
        meshes.sort(key=lambda mesh: mesh.vertices.tobytes())
        yield _smooth(trimesh.util.concatenate(meshes), srgb)


def _smooth(mesh: trimesh.Trimesh, srgb: tuple[int, ...]) -> Part:
    """Give a mesh smooth normals, and split its vertices along its creases."""
    mesh.update_faces(mesh.nondegenerate_faces(height=1e-9))
    rows, index = np.unique(np.column_stack([mesh.faces.ravel(), corner_normals(mesh)]), axis=0, return_inverse=True)
    return Part(mesh.vertices[rows[:, 0].astype(int)], rows[:, 1:], index.reshape(-1, 3), srgb)
