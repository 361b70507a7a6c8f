"""Shadow maps: pictures of depth from each lamp. A place is in shadow where the lamp sees something nearer."""

from itertools import product
from threading import Lock

import numpy as np

from refscene.render.compiled import compiled, inlined
from refscene.render.lighting import LIT_PLACE, Lamp
from refscene.render.raster import Hits, Meshes, Window
from refscene.render.surfaces import NORMAL, POSITION
from refscene.scene.pose import apply
from refscene.scene.values import Array

_TEXEL_M = (0.006, 0.03)
"""The least and the most that a texel covers at `LIT_PLACE`. A larger lamp has larger texels, for softer shadows."""
_TEXEL_M_PER_RAD = 0.09
_MOST_TEXELS = 2048
_WIDEST = 2.5
"""The tangent of the largest angle from a lamp's axis at which it casts shadows."""
_FLOOR_M = 0.02
_REACH_M = 1.5
"""How far beyond the scene's saved extent a moving body still casts a shadow."""
_LIFT_M = 0.005
"""How far a place is lifted off its surface, so that the surface's own coarse mesh does not shade it."""
_STEEPEST = 4.0


def casting_box(meshes: Meshes, placed: Array) -> Array:
    """Return the eight corners of a box round all that can cast a shadow, which the floor cannot."""
    corners = np.array([[list(corner) for corner in product(*box.T)] for box in meshes.boxes]).reshape(-1, 8, 3)
    poses = placed[meshes.body_of]
    corners = corners @ poses[:, :3, :3].mT + poses[:, None, :3, 3]
    tops = corners[..., 2].max(axis=1)
    casting = np.vstack([corners[tops > tops.min(initial=np.inf) + _FLOOR_M].reshape(-1, 3), LIT_PLACE])
    reach = (_REACH_M, _REACH_M, 0)
    return np.array(list(product(*zip(casting.min(axis=0) - reach, casting.max(axis=0) + reach, strict=True))))


class ShadowMap:
    """The shadows of one lamp. Those of static surfaces are drawn once, and `update` draws the rest over them.

    Args:
        lamp: The lamp.
        meshes: The surfaces that cast shadows.
        placed: The saved poses of the bodies, from `Meshes.placed`.
        box: The corners of the region that the map must cover.
    """

    def __init__(self, lamp: Lamp, meshes: Meshes, placed: Array, box: Array) -> None:
        to_lamp = np.diag([1.0, 1.0, -1.0]) @ np.linalg.inv(lamp.to_world)[:3]
        local, distance = apply(to_lamp, box), max(float(np.linalg.norm(lamp.to_world[:3, 3] - LIT_PLACE)), 0.5)
        tangents = (local[:, :2] / local[:, 2:].clip(1e-3)).clip(-_WIDEST, _WIDEST)
        low, extent = tangents.min(axis=0), np.ptp(tangents, axis=0).clip(1e-6)
        texel_m = np.clip(_TEXEL_M_PER_RAD * lamp.radius_m / distance, *_TEXEL_M)
        focal = min(distance / texel_m, _MOST_TEXELS / extent.max())
        self._projection = np.array([[focal, 0, -focal * low[0]], [0, focal, -focal * low[1]], [0, 0, 1]]) @ to_lamp
        to_world = np.linalg.inv(self._projection[:, :3])
        self._constants = np.array([*self._projection.flat, *to_world.T[:2].flat, *lamp.to_world[:3, 3], focal], "f")
        width, height = np.ceil(focal * extent).astype(int).clip(4)
        self._meshes, self._still = meshes, Hits.blank(height, width, depth_only=True)
        meshes.draw(self._still, self._projection, placed, meshes.still)
        self._all, self._changed = self._still.copy(), Window(0, 0, 0, 0)
        self._placed, self._lock = np.zeros(0), Lock()

    def update(self, placed: Array) -> None:
        """Draw the shadows of the moving bodies at poses from `Meshes.placed`, unless they are there already."""
        with self._lock:
            if placed.tobytes() != self._placed.tobytes():
                self._all.restore(self._still, self._changed)
                self._changed = self._meshes.draw(self._all, self._projection, placed, self._meshes.moving)
                self._placed = placed

    def visibility(self, found: Array, still_only: bool) -> tuple[Array, Array]:
        """Return how much of the lamp each place sees, from 0 to 1, and the map's texel that it lies in.

        Args:
            found: The places, as `Surfaces.describe` gives them.
            still_only: Whether to leave out the shadows of moving bodies.
        """
        seen, texels = np.empty(found.shape[1], np.float32), np.empty(found.shape[1], np.int32)
        depth = (self._still if still_only else self._all).inverse_depth
        height, width = depth.shape
        _compare(_locate(found, self._constants, height, width, texels), texels, depth, seen)
        return seen, texels

    def mark_changed(self, texels: Array, changed: Array) -> None:
        """Set `changed` for each place, given by its texel, that a moving body may shade."""
        _mark_changed(texels, self._still.inverse_depth, self._all.inverse_depth, *self._changed, changed)


@compiled
def _locate(found: Array, constants: Array, height: int, width: int, texels: Array) -> Array:
    """Find each place in the map. Its texel is `row << 16 | column`, or -1 if it is off the map.

    The rows that are returned hold the place's offset in its texel, and its surface's plane: 1/z at the texel's centre
    and its change to the next column and row. Comparing with a plane, and not one depth, keeps slopes free of stripes.
    """
    a, b, c, d, e, f, g, h, i, j, k, m, ux, uy, uz, vx, vy, vz, lamp_x, lamp_y, lamp_z, focal = constants
    located, lift, one, half = (
        np.empty((5, len(texels)), np.float32),
        np.float32(_LIFT_M),
        np.float32(1),
        np.float32(0.5),
    )
    for n in range(len(texels)):
        nx, ny, nz = found[NORMAL, n], found[NORMAL + 1, n], found[NORMAL + 2, n]
        x, y, z = found[POSITION, n], found[POSITION + 1, n], found[POSITION + 2, n]
        facing = nx * (x - lamp_x) + ny * (y - lamp_y) + nz * (z - lamp_z)
        up = lift if facing < 0 else -lift
        x, y, z = x + up * nx, y + up * ny, z + up * nz
        inverse = one / (i * x + j * y + k * z + m)
        u, v = (a * x + b * y + c * z + d) * inverse, (e * x + f * y + g * z + h) * inverse
        is_inside = (inverse > 0) & (u >= one) & (u < np.float32(width - 1)) & (v >= one) & (v < np.float32(height - 1))
        column, row = np.floor(u if is_inside else one), np.floor(v if is_inside else one)
        most, scale = np.float32(_STEEPEST) * inverse / focal, one / facing
        across = min(max((nx * ux + ny * uy + nz * uz) * scale, -most), most)
        down = min(max((nx * vx + ny * vy + nz * vz) * scale, -most), most)
        x, y = u - column - half, v - row - half
        located[0, n], located[1, n], located[2, n] = x, y, inverse - x * across - y * down
        located[3, n], located[4, n] = across, down
        texels[n] = np.int32(row) << 16 | np.int32(column) if is_inside else -1
    return located


@inlined
def _spline(offset: np.float32) -> tuple[np.float32, np.float32, np.float32]:
    """The weights of three texels in a row, for a place at an offset from the middle one's centre."""
    half = np.float32(0.5)
    return half * (half - offset) ** 2, np.float32(0.75) - offset * offset, half * (half + offset) ** 2


@compiled
def _compare(located: Array, texels: Array, inverse_depth: Array, seen: Array) -> None:
    for n in range(len(texels)):
        if texels[n] < 0:
            seen[n] = 1
            continue
        top, left = np.uint64((texels[n] >> 16) - 1), np.uint64((texels[n] & 0xFFFF) - 1)
        columns, rows, across, down = _spline(located[0, n]), _spline(located[1, n]), located[3, n], located[4, n]
        level, total = located[2, n] - down, np.float32(0)
        for row in range(3):
            line = top + np.uint64(row)
            total += rows[row] * (
                columns[0] * np.float32(inverse_depth[line, left] <= level - across)
                + columns[1] * np.float32(inverse_depth[line, left + np.uint64(1)] <= level)
                + columns[2] * np.float32(inverse_depth[line, left + np.uint64(2)] <= level + across)
            )
            level += down
        seen[n] = total


@compiled
def _mark_changed(
    texels: Array, still: Array, now: Array, top: int, bottom: int, left: int, right: int, changed: Array
) -> None:
    for n in range(len(texels)):
        row, column = texels[n] >> 16, texels[n] & 0xFFFF
        if (max(top - 1, 0) <= row) & (row <= bottom) & (left - 1 <= column) & (column <= right):
            differs = changed[n]
            for line in (np.uint64(row - 1), np.uint64(row), np.uint64(row + 1)):
                for place in (np.uint64(column - 1), np.uint64(column), np.uint64(column + 1)):
                    differs |= still[line, place] != now[line, place]
            changed[n] = differs
