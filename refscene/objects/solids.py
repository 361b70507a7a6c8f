"""Make a solid of a mesh, and cut a concave solid into convex pieces."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refscene.scene.values import Array

_CONVEX_ENOUGH = 0.97
"""The share of its convex hull that a closed mesh must fill, to collide as that hull."""
_CONCAVITIES = (0.12, 0.05)
"""CoACD's limits on how concave a piece may be, as fractions of half the mesh's size. Each is tried only while there
are pieces to spare, since the finest takes many minutes on a mesh with much detail."""
_THINNEST_M = 0.001
"""The thickness that a flat mesh is given, since no engine collides with a solid that has none."""


def joined(points: ArrayLike, triangles: ArrayLike) -> Any:
    """Make a trimesh in which triangles that meet share their points, and which faces outwards if it is closed."""
    import trimesh

    mesh = trimesh.Trimesh(np.array(points, float), np.array(triangles), process=False)
    mesh.merge_vertices(digits_vertex=7)
    mesh.update_faces(mesh.unique_faces() & (np.diff(np.sort(mesh.faces), axis=1) > 0).all(axis=1))
    mesh.remove_unreferenced_vertices()
    if is_closed(mesh) and mesh.volume < 0:
        mesh.invert()
    return mesh


def is_closed(mesh: Any) -> bool:
    """Return whether a trimesh encloses a volume: each edge has two triangles, which agree on what is outside."""
    return bool(len(mesh.faces) and mesh.is_watertight and mesh.is_winding_consistent and abs(mesh.volume) > 1e-12)


def convex_pieces(points: ArrayLike, triangles: ArrayLike, most: int = 24) -> list[Array]:
    """Cut a concave mesh into convex pieces with CoACD, and return the points of each for `hull`.

    A mesh that is convex already gives one piece at once. Any other takes from seconds to a few minutes.

    Args:
        points: The x, y and z of each point, in metres.
        triangles: The indices of each triangle's three points. The mesh need not be closed.
        most: The largest number of pieces.

    Examples:
        ```python
        solid = trimesh.load_mesh("bowl.stl")
        pieces = kit.convex_pieces(solid.vertices, solid.faces)
        colliders = [kit.hull(f"piece_{n}", points, material="bowl") for n, points in enumerate(pieces)]
        ```
    """
    mesh = joined(points, triangles)
    whole = thickened(mesh.vertices)
    if most == 1 or len(whole) > len(mesh.vertices) or _fills_its_hull(mesh):
        return [whole]
    import coacd

    coacd.set_log_level("off")
    settings = {"resolution": 1000, "preprocess_resolution": 30, "seed": 0}
    settings |= {"mcts_nodes": 10, "mcts_iterations": 20, "mcts_max_depth": 2}
    for concavity in _CONCAVITIES:
        pieces = coacd.run_coacd(coacd.Mesh(mesh.vertices, mesh.faces), concavity, most, **settings)
        if len(pieces) > most * 2 / 3:
            break
    # CoACD swells a mesh that it has to close, and would leave the object hovering over the table.
    return [thickened(np.clip(corners, *mesh.bounds)) for corners, _ in pieces]


def _fills_its_hull(mesh: Any) -> bool:
    return is_closed(mesh) and bool(mesh.volume > _CONVEX_ENOUGH * mesh.convex_hull.volume)


def thickened(points: Array) -> Array:
    """Return points as they are or, if they are nearly flat, with a copy on each side of their plane."""
    centred = points - points.mean(axis=0)
    for axis in np.linalg.eigh(centred.T @ centred)[1].T:
        if np.ptp(points @ axis) < _THINNEST_M / 2:
            points = np.vstack([points + side * _THINNEST_M / 2 * axis for side in (-1, 1)])
    return points
