"""Find where the ray through each pixel first meets the scene, for masks, depth and the denoiser's guides.

Scan conversion gives the same answer on every back end, and takes a fraction of the time of Mitsuba's scalar
`aov` integrator. It works on the planes through the eye and each triangle's edges, so nothing needs clipping:
the ray (x, y, 1) is inside a triangle where its three barycentric weights, each linear in x and y, are
positive, and their sum is 1/z.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from refscene.scene.pose import apply
from refscene.scene.values import Array
from refscene.usd.primitives import Triangles
from refscene.usd.read_visuals import SavedCamera

NEAR_M = 0.01
_CHUNK_PX = 100_000
"""The number of pixels that are filled at a time: few enough to stay in the processor's cache."""


def projection_of(camera: SavedCamera) -> Array:
    """Return the (3, 4) matrix that takes a point in the world frame to (column * depth, row * depth, depth)."""
    focal = camera.height / 2 / math.tan(math.radians(camera.fovy_deg) / 2)
    intrinsics = np.array([[focal, 0, camera.width / 2], [0, focal, camera.height / 2], [0, 0, 1]])
    return intrinsics @ (np.diag([1, -1, -1, 1]) @ np.linalg.inv(camera.usd_to_world))[:3]


class FirstHits:
    """A rasteriser for one camera and a list of meshes in the world frame, which it calls parts."""

    def __init__(self, parts: Sequence[Triangles], camera: SavedCamera) -> None:
        self._shape = (camera.height, camera.width)
        projection = projection_of(camera)
        corners = np.vstack([apply(projection, part.points).take(part.indices, axis=0) for part in parts])
        edges = np.cross(corners[:, [1, 2, 0]], corners[:, [2, 0, 1]])
        volume = np.einsum("ij,ij->i", edges[:, 0], corners[:, 0])
        u, v, z = np.moveaxis(corners, -1, 0)
        outside = np.array([z < NEAR_M, u < 0, u > camera.width * z, v < 0, v > camera.height * z])
        beyond = outside[..., 0] & outside[..., 1] & outside[..., 2]  # numpy is slow to reduce so short an axis
        kept = np.flatnonzero(~beyond.any(axis=0) & (np.abs(volume) > 1e-12))
        """The index, among the triangles of all parts, of each that may be in view. Triangle n is `kept[n]`."""

        self._edges = edges[kept] * np.sign(volume[kept])[:, None, None]
        self._faces_camera = volume[kept] < 0
        self._inverse_depth = np.einsum("ijk->ik", self._edges) / np.abs(volume[kept])[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            rows, ahead = (v.T / z.T).take(kept, axis=1), (z.T > 0).take(kept, axis=1).all(axis=0)
        self._top = np.where(ahead, rows.min(axis=0), 0).clip(0, camera.height)
        self._bottom = np.where(ahead, rows.max(axis=0), camera.height).clip(0, camera.height)

        self._parts, self.kept = parts, kept
        """Triangles are numbered by their place in `kept`, which has their number among those of all the parts."""

    @cached_property
    def part_of(self) -> Array:
        """The index plus one of each triangle's part. A last entry of 0 serves triangle -1, which means no hit."""
        part_of = np.repeat(np.arange(1, len(self._parts) + 1), [len(part.indices) for part in self._parts])
        return np.append(part_of[self.kept], 0)

    @cached_property
    def _normal_of(self) -> Array:
        """Each triangle's matrix from (column, row, 1) to its normal. A last one of zeros serves triangle -1."""
        normals = np.vstack([part.normals[part.indices] for part in self._parts])[self.kept]
        return np.vstack([normals.mT @ self._edges, np.zeros((1, 3, 3))])

    @cached_property
    def _uv_of(self) -> Array:
        """The planes that interpolate texture coordinates, shaped (coefficient, u or v or weight, triangle)."""
        uv = np.vstack([(p.points[:, :2] if p.uv is None else p.uv).take(p.indices, axis=0) for p in self._parts])
        weighted = np.concatenate([uv[self.kept], np.ones((len(self.kept), 3, 1))], axis=2)
        return np.ascontiguousarray((weighted.mT @ self._edges).T)

    def cast(self, offset: tuple[float, float] = (0.5, 0.5), among: Array | None = None) -> tuple[Array, Array]:
        """Return images of the nearest triangle (-1 for none) and of its depth (0 for none).

        `offset` is the (x, y) inside each pixel that its ray passes through. `among` limits the triangles to test.
        """
        height, width = self._shape
        triangle, row, start, count = self._spans(offset, np.arange(len(self._top)) if among is None else among)
        plane = self._inverse_depth[triangle]
        slope = plane[:, 0]
        origin = slope * offset[0] + plane[:, 1] * (row + offset[1]) + plane[:, 2]
        # Positive floats order as their bits do, so one integer holds 1/z and then the triangle.
        nearest = np.zeros(height * width, dtype=np.int64)
        cuts = np.searchsorted(np.cumsum(count), np.arange(_CHUNK_PX, count.sum(), _CHUNK_PX))
        for chunk in np.split(np.arange(len(count)), cuts):
            counts = count[chunk]
            column = _ranges(start[chunk], counts)
            inverse = (np.repeat(slope[chunk], counts) * column + np.repeat(origin[chunk], counts)).astype(np.float32)
            inverse[inverse > 1 / NEAR_M] = -1
            keys = inverse.view(np.int32).astype(np.int64) << 32 | np.repeat(triangle[chunk] + 1, counts)
            np.maximum.at(nearest, np.repeat(row[chunk] * width, counts) + column, keys)
        inverse = (nearest >> 32).astype(np.int32).view(np.float32).reshape(self._shape)
        depth = np.divide(1, inverse, out=np.zeros_like(inverse), where=inverse > 0)
        return (nearest & 0xFFFFFFFF).reshape(self._shape) - 1, depth

    def normals(self, triangles: Array, rows: Array, columns: Array) -> Array:
        """Return the shading normals of triangles at positions in the image, in the world frame."""
        matrix = self._normal_of[triangles]
        normal = matrix[..., 0] * columns[..., None] + matrix[..., 1] * rows[..., None] + matrix[..., 2]
        return normal / np.sqrt(np.einsum("...i,...i", normal, normal)).clip(1e-300)[..., None]

    def uv(
        self, triangles: Array, rows: Array, columns: Array, offsets: Sequence[tuple[float, float]]
    ) -> Iterator[Array]:
        """Yield the triangles' texture coordinates as rows u and v, for each offset from the given image positions."""
        across, down, origin = self._uv_of.take(triangles, axis=2)
        at_place = across * columns + down * rows + origin
        for x, y in offsets:
            weighted = at_place + across * x + down * y
            yield weighted[:2] / weighted[2]

    def worth_casting(self, seen: Array) -> Array:
        """Return the triangles that a cast at another offset needs: `seen`, and the front faces of their parts."""
        kept = self._faces_camera & np.isin(self.part_of[:-1], self.part_of[seen])
        kept[seen[seen >= 0]] = True
        return np.flatnonzero(kept)

    def _spans(self, offset: tuple[float, float], among: Array) -> tuple[Array, Array, Array, Array]:
        """Return each run of pixels that a triangle covers, as its triangle, row, first column and length."""
        first = np.ceil(self._top[among] - offset[1]).astype(int)
        counts = np.ceil(self._bottom[among] - offset[1]).astype(int) - first
        triangle, row = np.repeat(among, counts), _ranges(first, counts)
        y, start, stop = row + offset[1], np.zeros(len(row)), np.full(len(row), float(self._shape[1]))
        for edge in self._edges[among].transpose(1, 2, 0):
            slope, rise, level = (np.repeat(coefficient, counts) for coefficient in edge)
            level += rise * y
            with np.errstate(divide="ignore", invalid="ignore"):
                crossing = np.ceil(-level / slope - offset[0])
            start = np.maximum(start, np.where(slope > 0, crossing, 0))
            stop = np.minimum(stop, np.where(slope < 0, crossing, np.inf))
            stop[(slope == 0) & (level < 0)] = 0
        filled = stop > start
        return triangle[filled], row[filled], start[filled].astype(int), (stop - start)[filled].astype(int)


def _ranges(starts: Array, counts: Array) -> Array:
    """Concatenate `arange(start, start + count)` for each start and count."""
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)
