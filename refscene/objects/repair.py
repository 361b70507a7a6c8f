"""Find the true solid and the convex colliders of one rigid part of an asset, and repair its meshes where needed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import trimesh
from manifold3d import Manifold, ManifoldError, Mesh64, OpType

from refscene.objects.readers.model import Surface
from refscene.objects.solids import convex_pieces, is_closed, joined
from refscene.scene.values import Array

_LARGEST_HOLES = 0.2
"""The share of a mesh's area that its holes may have. A mesh with more is a sheet, such as a cup with no thickness."""
_LITTER = 0.02
"""The share of a part's area that may be loose scraps, as a scan has, and be left out of its solid."""
_SMALL = 0.15
"""A lump that is smaller than this share of its part, such as a screw, collides as its convex hull."""


def solid_and_pieces(
    visuals: list[Surface], colliders: list[Surface], most: int
) -> tuple[Any, list[Array], str | None]:
    """Return a part's solid as a manifold, the points of each convex collider, and what was repaired, if anything.

    The solid is what is seen. The colliders are cut from the file's own, or else from that solid.
    """
    solid, repair = _enclosed(visuals)
    meshes = [mesh for each in colliders for mesh in _lumps([each], _enclosed([each])[0])] or _lumps(visuals, solid)
    size = np.ptp(np.vstack([points for points, _ in meshes]), axis=0).max()
    pieces = [
        piece
        for points, triangles in meshes
        for piece in convex_pieces(points, triangles, most if np.ptp(points, axis=0).max() > _SMALL * size else 1)
    ]
    return solid or Manifold.batch_boolean([*map(Manifold.hull_points, pieces)], OpType.Add), pieces, repair


def _lumps(surfaces: list[Surface], solid: Any) -> list[tuple[Array, Array]]:
    """Return the points and triangles of each separate lump of a solid or, if there is none, of all the surfaces."""
    if solid:
        return [_arrays(each) for each in solid.decompose() if each.volume() > 1e-4 * solid.volume()]
    whole = _together([joined(each.points, each.triangles) for each in surfaces])
    return [(whole.vertices, whole.faces)]


def _arrays(solid: Any) -> tuple[Array, Array]:
    made = solid.to_mesh64()
    return np.array(made.vert_properties[:, :3]), np.array(made.tri_verts)


def _together(meshes: list[Any]) -> Any:
    whole = trimesh.util.concatenate(meshes)
    return joined(whole.vertices, whole.faces)


def _enclosed(surfaces: list[Surface]) -> tuple[Any, str | None]:
    """Return the volume that some surfaces enclose, or None if they enclose none, and what had to be repaired."""
    meshes = [joined(each.points, each.triangles) for each in surfaces]
    closed, rest = [mesh for mesh in meshes if is_closed(mesh)], [mesh for mesh in meshes if not is_closed(mesh)]
    shells = [shell for mesh in (*closed, *([_together(rest)] if rest else [])) for shell in _shells(mesh)]
    solids, hollows, holes, lost_area = list[Any](), list[Any](), 0, 0.0
    for shell in shells:
        capped, count = (shell, 0) if is_closed(shell) else _capped(shell)
        inwards = is_closed(capped) and capped.volume < 0
        made = is_closed(capped) and _manifold(capped.vertices, capped.faces[:, ::-1] if inwards else capped.faces)
        if made and capped.area < (1 + _LARGEST_HOLES) * shell.area:
            (hollows if inwards and not count else solids).append(made)
            holes += count
        else:
            lost_area += shell.area
    solid = Manifold.batch_boolean(solids, OpType.Add) - Manifold.batch_boolean(hollows, OpType.Add)
    if lost_area > _LITTER * sum(shell.area for shell in shells) or solid.volume() <= 0:
        return None, "is open or not manifold, so its mass is spread over its convex colliders"
    if holes:
        return solid, f"was open, and {holes} of its holes were closed to find its volume"
    return solid, "has loose scraps, which are seen and have no mass" if lost_area else None


def _manifold(points: Array, triangles: Array) -> Any:
    """Make a manifold of a closed mesh. Return None if it is none, as when two sheets meet at an edge."""
    try:
        return Manifold(Mesh64(np.array(points), np.array(triangles, np.uint64)))
    except ManifoldError:
        return None


def _shells(mesh: Any) -> Iterator[Any]:
    """Yield the connected parts of a mesh."""
    for faces in trimesh.graph.connected_components(mesh.face_adjacency, nodes=np.arange(len(mesh.faces))):
        used, indices = np.unique(mesh.faces[np.sort(faces)], return_inverse=True)
        yield trimesh.Trimesh(mesh.vertices[used], indices.reshape(-1, 3), process=False)


def _capped(mesh: Any) -> tuple[Any, int]:
    """Close each hole of a mesh with a fan of triangles round its middle. Return the mesh and the number of holes."""
    rim = mesh.edges[trimesh.grouping.group_rows(mesh.edges_sorted, require_count=1)].reshape(-1, 2)
    loops = trimesh.graph.connected_components(rim) if len(rim) else []
    middle = np.zeros(len(mesh.vertices), int)
    for number, loop in enumerate(loops):
        middle[loop] = len(mesh.vertices) + number
    points = np.vstack([mesh.vertices, *(mesh.vertices[loop].mean(axis=0) for loop in loops)])
    fans = np.column_stack([rim[:, 1], rim[:, 0], middle[rim[:, 0]]])
    return trimesh.Trimesh(points, np.vstack([mesh.faces, fans]), process=False), len(loops)
