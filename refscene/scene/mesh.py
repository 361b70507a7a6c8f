"""Triangle meshes as a scene stores them, and the geometry of convex hulls."""

import base64
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import model_validator

from refscene.scene.values import Array, Frozen

MOST_HULL_POINTS = 64
"""The most corners that a convex collider has. PhysX would simplify one with more, and MuJoCo would not."""
_CREASE_RAD = np.radians(35)


class Mesh(Frozen):
    """The triangles that a mesh shape shows. The function `mesh` makes a shape that has them.

    Each field is a little-endian array in base64, because a scanned object has too many numbers for JSON.
    """

    points: str
    """The x, y and z of each point in the shape's frame, in metres, as 32-bit floats."""
    triangles: str
    """The three points of each triangle, anticlockwise as seen from outside, as 32-bit integers."""
    uv: str | None = None
    """The texture coordinates u and v of each point, as 32-bit floats. Only `Appearance.image` uses them."""

    @classmethod
    def of(cls, points: ArrayLike, triangles: ArrayLike, uv: ArrayLike | None = None) -> "Mesh":
        """Pack arrays with a row for each point and for each triangle."""

        def packed(values: ArrayLike, kind: str) -> str:
            return base64.b64encode(np.asarray(values, kind).tobytes()).decode()

        coordinates = None if uv is None else packed(uv, "<f4")
        return cls(points=packed(points, "<f4"), triangles=packed(triangles, "<i4"), uv=coordinates)

    def arrays(self) -> tuple[Array, Array, Array | None]:
        """Unpack the points, the triangles and the texture coordinates, which may be None."""

        def unpacked(text: str, kind: str, columns: int) -> Array:
            return np.frombuffer(base64.b64decode(text), kind).reshape(-1, columns)

        uv = unpacked(self.uv, "<f4", 2).astype(float) if self.uv else None
        return unpacked(self.points, "<f4", 3).astype(float), unpacked(self.triangles, "<i4", 3).astype(int), uv

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        points, triangles, uv = self.arrays()
        if not (len(triangles) and 0 <= triangles.min() <= triangles.max() < len(points) and np.isfinite(points).all()):
            raise ValueError("a mesh needs finite points, and triangles that are made of them")
        if uv is not None and len(uv) != len(points):
            raise ValueError("a mesh needs texture coordinates for every point, or for none")
        return self


def hull_corners(points: ArrayLike, most: int | None = None) -> Array:
    """Return the corners of the points' convex hull, in their given order. With `most`, only the outermost are kept.

    Raises:
        ValueError: The points lie in one plane.
    """
    from scipy.spatial import ConvexHull, QhullError

    cloud = np.array(points, dtype=float)
    try:
        corners = ConvexHull(cloud).vertices
        if most and len(corners) > most:  # Qhull starts from a tetrahedron, and always adds the furthest point
            corners = ConvexHull(cloud, qhull_options=f"TA{most - 4}").vertices
    except QhullError as error:
        raise ValueError("the points lie in one plane, so they have no volume") from error
    return cloud[np.sort(corners)]


def hull_planes(points: ArrayLike) -> Array:
    """Return a row (a, b, c, d) for each face of the points' convex hull. Inside it, a x + b y + c z + d ≤ 0."""
    from scipy.spatial import ConvexHull

    return ConvexHull(points).equations


def hull_triangles(points: Array) -> Array:
    """Triangulate convex points that enclose the origin. The triangles face outwards, and come in a fixed order."""
    from scipy.spatial import ConvexHull

    triangles = np.sort(ConvexHull(points).simplices, axis=1)
    inward = np.linalg.det(points[triangles]) < 0
    triangles[inward] = triangles[inward, ::-1]
    return np.unique(triangles, axis=0)


def moments(points: Array, triangles: Array) -> tuple[float, Array, Array]:
    """Return the volume that a closed mesh encloses, its centroid, and the mean of r rᵀ about that centroid."""
    from trimesh.triangles import mass_properties

    solid = mass_properties(points[triangles])
    inertia = solid.inertia / solid.volume
    return float(solid.volume), solid.center_mass, np.trace(inertia) / 2 * np.eye(3) - inertia


def corner_normals(mesh: Any) -> Array:
    """Give each corner of a trimesh the mean normal of the faces at its vertex that lie on its side of any crease."""
    import trimesh

    face_normal = np.repeat(mesh.face_normals, 3, axis=0)
    weighted = face_normal * (mesh.face_angles * np.sqrt(mesh.area_faces)[:, None]).reshape(-1, 1)
    corners = trimesh.geometry.index_sparse(len(mesh.vertices), mesh.faces.reshape(-1, 1)).tocsr()
    corner, neighbour = (corners.T @ corners).nonzero()
    smooth = np.einsum("ij,ij->i", face_normal[corner], face_normal[neighbour]) > np.cos(_CREASE_RAD)
    normals = 1e-12 * face_normal
    np.add.at(normals, corner[smooth], weighted[neighbour[smooth]])
    return trimesh.unitize(normals).round(3) + 0.0
