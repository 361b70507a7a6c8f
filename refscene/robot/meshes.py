"""Load the meshes of a robot's links, to be written to the USD."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import trimesh

from refscene.errors import ConfigError
from refscene.robot.urdf import Geometry
from refscene.scene.mesh import corner_normals
from refscene.scene.values import Array


@dataclass(frozen=True)
class Part:
    """A triangle mesh of one colour, in the link's frame."""

    points: Array
    normals: Array
    triangles: Array
    srgb: tuple[int, ...]


def _load(geometry: Geometry) -> list[trimesh.Trimesh]:
    if geometry.file:
        try:
            meshes = trimesh.load_scene(geometry.file).dump()
        except Exception as error:  # each format's reader raises its own kind
            raise ConfigError(f"The robot's mesh {geometry.file} cannot be read: {error}") from error
    elif geometry.kind == "box":
        meshes = [trimesh.creation.box()]
    elif geometry.kind == "cylinder":
        meshes = [trimesh.creation.cylinder(radius=0.5, height=1.0)]
    else:
        meshes = [trimesh.creation.icosphere(radius=0.5)]
    meshes = [mesh for mesh in meshes if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces)]
    if not meshes:
        raise ConfigError(f"The robot's mesh {geometry.file} holds no triangles.")
    return [mesh.apply_transform(geometry.to_link @ np.diag([*geometry.size, 1.0])) for mesh in meshes]


def convex_hull(geometry: Geometry) -> trimesh.Trimesh:
    """Return the convex hull of a geometry, in the link's frame."""
    return trimesh.util.concatenate(_load(geometry)).convex_hull


def visual_parts(geometry: Geometry) -> Iterator[Part]:
    """Yield a geometry's triangles as one smooth-shaded part for each colour, in a reproducible order."""
    by_color: dict[tuple[int, ...], list[trimesh.Trimesh]] = {}
    for mesh in _load(geometry):
        color = getattr(mesh.visual, "material", mesh.visual).main_color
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
