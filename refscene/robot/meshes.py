"""Load the meshes of a robot's links, to be written to the USD."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import trimesh

from refscene.errors import ConfigError
from refscene.robot.urdf import Geometry
from refscene.scene.values import Array

_CREASE_RAD = np.radians(35)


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
        except Exception as error:  # each format's reader raises its face_normal kind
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
    """Give each corner the mean normal of the faces at its vertex that lie on its side of any crease."""
    mesh.update_faces(mesh.nondegenerate_faces(height=1e-9))
    vertex = mesh.faces.ravel()
    face_normal = np.repeat(mesh.face_normals, 3, axis=0)
    weighted = face_normal * (mesh.face_angles * np.sqrt(mesh.area_faces)[:, None]).reshape(-1, 1)
    corners = trimesh.geometry.index_sparse(len(mesh.vertices), vertex[:, None]).tocsr()
    corner, neighbour = (corners.T @ corners).nonzero()
    smooth = np.einsum("ij,ij->i", face_normal[corner], face_normal[neighbour]) > np.cos(_CREASE_RAD)
    normals = 1e-12 * face_normal
    np.add.at(normals, corner[smooth], weighted[neighbour[smooth]])
    rows, index = np.unique(
        np.column_stack([vertex, trimesh.unitize(normals).round(3) + 0.0]), axis=0, return_inverse=True
    )
    return Part(mesh.vertices[rows[:, 0].astype(int)], rows[:, 1:], index.reshape(-1, 3), srgb)
