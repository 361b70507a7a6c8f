"""The rasteriser, which finds the triangle that the ray through each pixel meets first, and how far away it is.

Masks, depth, shadow maps and episode frames all come from here, so they are the same on every back end.

It works on the planes through the eye and each triangle's edges, so nothing needs clipping: the ray (x, y, 1) is inside
a triangle where its three barycentric weights, each linear in x and y, are positive, and their sum is 1/z.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from refscene.errors import StageError
from refscene.render.compiled import compiled, inlined
from refscene.scene.values import Array
from refscene.usd.primitives import Triangles
from refscene.usd.read_visuals import SavedCamera

NEAR_M = 0.01
FACETS_PER_PART = 32
_FEW_PIXELS = 12
"""The largest bounding box whose pixels are tested one by one, which for small triangles is faster than by rows."""
_BEHIND = -1


def projection_of(camera: SavedCamera) -> Array:
    """Return the (3, 4) matrix that takes a point in the world frame to (column * depth, row * depth, depth)."""
    focal = camera.height / 2 / math.tan(math.radians(camera.fovy_deg) / 2)
    intrinsics = np.array([[focal, 0, -camera.width / 2], [0, -focal, -camera.height / 2], [0, 0, -1]])
    return intrinsics @ np.linalg.inv(camera.usd_to_world)[:3]


class Window(NamedTuple):
    """A rectangle of pixels. `bottom` and `right` are just outside it."""

    top: int
    bottom: int
    left: int
    right: int

    @property
    def pixels(self) -> tuple[slice, slice]:
        """The index that selects the rectangle from an image."""
        return slice(self.top, self.bottom), slice(self.left, self.right)


class Hits(NamedTuple):
    """Two images of what the ray through each pixel's centre meets first."""

    inverse_depth: Array
    """1 / depth as float32, and 0 where the ray meets nothing."""
    triangles: Array
    """The triangle's number, and -1 where the ray meets nothing. An empty array if only depth is wanted."""

    @classmethod
    def blank(cls, height: int, width: int, depth_only: bool = False) -> "Hits":
        """Make the hits of a camera that sees nothing yet."""
        return cls(np.zeros((height, width), np.float32), np.full((0 if depth_only else height, width), -1, np.int32))

    @property
    def depth_m(self) -> Array:
        """The depth along the camera's axis, and 0 where the ray meets nothing."""
        inverse = self.inverse_depth
        return np.divide(1, inverse, out=np.zeros(inverse.shape, np.float32), where=inverse > 0)

    def copy(self) -> "Hits":
        return Hits(self.inverse_depth.copy(), self.triangles.copy())

    def restore(self, original: "Hits", window: Window) -> None:
        """Undo what has been drawn in a window since this was copied from `original`."""
        for image, source in zip(self, original, strict=True):
            image[window.pixels] = source[window.pixels]


class Meshes:
    """A list of meshes, called parts, packed into arrays for compiled code.

    Args:
        parts: The meshes, each in the frame of its body.
        bodies: The body that each part moves with, or None for a part in the world frame. By default none moves.

    Attributes:
        points (Array): The vertices of all parts, as three rows.
        indices (Array): The three vertices of each triangle.
        body_of (Array): Each part's index into the matrices that `placed` returns.
        part_of (Array): The index plus one of each triangle's part. A last entry of 0 serves triangle -1.
        still (Array): The indices of the parts that are in the world frame.
        moving (Array): The indices of the other parts.
    """

    def __init__(self, parts: Sequence[Triangles], bodies: Sequence[str | None] | None = None) -> None:
        if any(((part.indices < 0) | (part.indices >= len(part.points))).any() for part in parts):
            raise StageError("A mesh has a face with a point that it does not have.")  # compiled code would not check
        bodies = bodies or [None] * len(parts)
        self._bodies = [body for body in dict.fromkeys(bodies) if body]
        self.body_of = np.array([self._bodies.index(body) + 1 if body else 0 for body in bodies], np.int64)
        self.still, self.moving = np.flatnonzero(self.body_of == 0), np.flatnonzero(self.body_of)
        self._starts = np.cumsum([(0, 0), *((len(part.points), len(part.indices)) for part in parts)], axis=0)
        self.points = np.vstack([np.zeros((0, 3)), *(part.points for part in parts)]).T.copy()
        shifted = (part.indices + start for part, start in zip(parts, self._starts[:, 0], strict=False))
        self.indices = np.vstack([np.zeros((0, 3), int), *shifted]).astype(np.uint32)
        self.boxes = np.reshape([(p.points.min(axis=0), p.points.max(axis=0)) for p in parts], (-1, 2, 3)).astype(float)
        self.part_of = np.append(np.repeat(np.arange(len(parts)) + 1, np.diff(self._starts[:, 1])), 0).astype(np.int32)

    @cached_property
    def facet_of(self) -> Array:
        """Each triangle's facet: its part and the rough direction that it faces. A last 0 serves triangle -1.

        Neighbouring pixels of one facet are lit alike, so an edge worth smoothing is a change of facet.
        """
        a, b, c = (self.points.take(corner, axis=1) for corner in self.indices.T)
        normals = np.cross(b - a, c - a, axis=0)
        direction = np.rint(normals / np.abs(normals).max(axis=0, initial=1e-300) * 0.9) + 1
        return (FACETS_PER_PART * self.part_of + np.append((9, 3, 1) @ direction, 0)).astype(np.int32)

    def placed(self, poses: Mapping[str, Array]) -> Array:
        """Stack the world's own 4 × 4 matrix and each body's body-to-world matrix, as `draw` takes them."""
        return np.array([np.eye(4), *(poses[body] for body in self._bodies)])

    def draw(self, hits: Hits, projection: Array, placed: Array, parts: Array | None = None) -> Window:
        """Draw all the parts, or some, over what `hits` holds. Return the window that may have changed."""
        chosen = np.arange(len(self.boxes)) if parts is None else parts
        to_image = (projection @ placed)[self.body_of[chosen]]
        return Window(*_draw(self.points, self.indices, self._starts, self.boxes, chosen, to_image, *hits))

    def cast(self, camera: SavedCamera, poses: Mapping[str, Array]) -> Hits:
        """Return what a camera sees of all the parts, with the bodies at the given body-to-world matrices."""
        hits = Hits.blank(camera.height, camera.width)
        self.draw(hits, projection_of(camera), self.placed(poses))
        return hits


@compiled
def _draw(
    points: Array,
    indices: Array,
    starts: Array,
    boxes: Array,
    parts: Array,
    to_image: Array,
    inverse_depth: Array,
    triangles: Array,
) -> tuple[int, int, int, int]:
    height, width = inverse_depth.shape
    image, cells = np.empty((3, points.shape[1])), np.empty(points.shape[1], np.int32)
    kept = np.empty(len(indices) + 1, np.uint32)
    top, bottom, left, right = height, 0, width, 0
    for number, part in enumerate(parts):
        matrix = to_image[number]
        if _is_out_of_view(boxes[part], matrix, height, width):
            continue
        _project(points, starts[part, 0], starts[part + 1, 0], matrix, height, width, image, cells)
        for triangle in kept[: _find_covering(indices, starts[part, 1], starts[part + 1, 1], cells, kept)]:
            a, b, c = indices[triangle, 0], indices[triangle, 1], indices[triangle, 2]
            if min(cells[a], cells[b], cells[c]) == _BEHIND:
                box = (0, height, 0, width)
            else:
                rows = cells[a] >> 16, cells[b] >> 16, cells[c] >> 16
                columns = cells[a] & 0xFFFF, cells[b] & 0xFFFF, cells[c] & 0xFFFF
                box = (min(rows), max(rows), min(columns), max(columns))
            top, bottom, left, right = min(top, box[0]), max(bottom, box[1]), min(left, box[2]), max(right, box[3])
            if (box[1] - box[0]) * (box[3] - box[2]) <= _FEW_PIXELS < height * width:
                _fill_pixels(image, a, b, c, box, triangle, inverse_depth, triangles)
            else:
                corners = _times(matrix, points, a), _times(matrix, points, b), _times(matrix, points, c)
                _fill_rows(corners, box, triangle, inverse_depth, triangles)
    return top, bottom, left, right


@inlined
def _times(matrix: Array, points: Array, index: Any) -> tuple[float, float, float]:
    x, y, z = points[0, index], points[1, index], points[2, index]
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3],
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3],
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3],
    )


@inlined
def _is_out_of_view(box: Array, matrix: Array, height: int, width: int) -> bool:
    """Whether all eight corners of a box are beyond one side of the view. A box with NaN in its pose is."""
    inside = 0
    for corner in range(8):
        x, y, z = box[corner & 1, 0], box[corner >> 1 & 1, 1], box[corner >> 2, 2]
        u = matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3]
        v = matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3]
        w = matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3]
        inside |= (w >= NEAR_M) + 2 * (u >= 0) + 4 * (u <= width * w) + 8 * (v >= 0) + 16 * (v <= height * w)
    return inside != 31


@compiled
def _project(
    points: Array, first: int, last: int, matrix: Array, height: int, width: int, image: Array, cells: Array
) -> None:
    """Give points their column, row and 1/z in `image`, and in `cells` the next pixel centre's row and column."""
    a, b, c, d, e, f, g, h, i, j, k, m = matrix.ravel()
    for index in range(np.uint64(first), np.uint64(last)):
        x, y, z = points[0, index], points[1, index], points[2, index]
        depth = i * x + j * y + k * z + m
        inverse = 1 / depth
        u, v = (a * x + b * y + c * z + d) * inverse, (e * x + f * y + g * z + h) * inverse
        image[0, index], image[1, index], image[2, index] = u, v, inverse
        cell = _next_center(v, height) << 16 | _next_center(u, width)
        cells[index] = cell if depth >= NEAR_M else _BEHIND


@inlined
def _next_center(position: float, size: int) -> Any:
    """Return the first pixel whose centre is at or after a position, from 0 to `size`. NaN gives 0."""
    clipped = position if position > 0 else 0.0
    return np.int32(np.ceil((clipped if clipped < size else size) - 0.5))


@compiled
def _find_covering(indices: Array, first: int, last: int, cells: Array, kept: Array) -> int:
    """List the triangles whose bounding boxes hold a pixel's centre, and return their number."""
    count = 0
    for triangle in range(np.uint64(first), np.uint64(last)):
        a, b, c = cells[indices[triangle, 0]], cells[indices[triangle, 1]], cells[indices[triangle, 2]]
        differences = (a ^ b) | (b ^ c)
        kept[np.uint64(count)] = triangle
        count += (differences & 0xFFFF != 0) & (differences >> 16 != 0)
    return count


@inlined
def _fill_pixels(
    image: Array, a: Any, b: Any, c: Any, box: Any, triangle: Any, inverse_depth: Array, triangles: Array
) -> None:
    for row in range(np.uint64(box[0]), np.uint64(box[1])):
        ay, by, cy = image[1, a] - (row + 0.5), image[1, b] - (row + 0.5), image[1, c] - (row + 0.5)
        for column in range(np.uint64(box[2]), np.uint64(box[3])):
            ax, bx, cx = image[0, a] - (column + 0.5), image[0, b] - (column + 0.5), image[0, c] - (column + 0.5)
            wa, wb, wc = bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx
            if min(wa, wb, wc) * max(wa, wb, wc) >= 0:
                inverse = np.float32((wa * image[2, a] + wb * image[2, b] + wc * image[2, c]) / (wa + wb + wc))
                if inverse >= inverse_depth[row, column]:
                    inverse_depth[row, column] = inverse
                    if len(triangles):
                        triangles[row, column] = triangle


@inlined
def _cross(p: Any, q: Any, sign: float) -> tuple[float, float, float]:
    return sign * (p[1] * q[2] - p[2] * q[1]), sign * (p[2] * q[0] - p[0] * q[2]), sign * (p[0] * q[1] - p[1] * q[0])


@inlined
def _narrowed(start: float, stop: float, edge: Any, y: float) -> tuple[float, float]:
    """Cut a run of columns to those whose centres are inside an edge."""
    level = edge[1] * y + edge[2]
    if edge[0] == 0:
        return start, (stop if level >= 0 else 0.0)
    crossing = np.ceil(-level / edge[0] - 0.5)
    return (max(start, crossing), stop) if edge[0] > 0 else (start, min(stop, crossing))


@inlined
def _fill_rows(corners: Any, box: Any, triangle: Any, inverse_depth: Array, triangles: Array) -> None:
    a, b, c = corners
    across = _cross(b, c, 1.0)
    volume = across[0] * a[0] + across[1] * a[1] + across[2] * a[2]
    if not abs(volume) > 1e-12:
        return
    sign, scale = math.copysign(1.0, volume), 1 / abs(volume)
    p, q, r = _cross(b, c, sign), _cross(c, a, sign), _cross(a, b, sign)
    slope, rise, level = (p[0] + q[0] + r[0]) * scale, (p[1] + q[1] + r[1]) * scale, (p[2] + q[2] + r[2]) * scale
    for row in range(np.uint64(box[0]), np.uint64(box[1])):
        y = row + 0.5
        start, stop = _narrowed(float(box[2]), float(box[3]), p, y)
        start, stop = _narrowed(start, stop, q, y)
        start, stop = _narrowed(start, stop, r, y)
        if not start < stop:
            continue
        origin = slope * 0.5 + rise * y + level
        for column in range(np.uint64(start), np.uint64(stop)):
            inverse = np.float32(slope * np.int32(column) + origin)
            if (inverse >= inverse_depth[row, column]) & (inverse <= np.float32(1 / NEAR_M)):
                inverse_depth[row, column] = inverse
                if len(triangles):
                    triangles[row, column] = triangle
