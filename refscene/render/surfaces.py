"""What a camera sees at places in its image: the surface's position, normal, colour and finish."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from refscene.render.compiled import compiled, inlined
from refscene.render.raster import Meshes
from refscene.scene.values import Array
from refscene.usd.primitives import Triangles
from refscene.usd.read_looks import SavedLook, SavedTexture
from refscene.usd.read_visuals import SavedSurface

POSITION, NORMAL, ALBEDO, ROUGHNESS, METALLIC, ROWS = 0, 3, 6, 9, 10, 11
"""The first row of each quantity in the array that `Surfaces.describe` returns, and the number of its rows."""
PLAIN_REFLECTANCE = np.float32(0.04)
"""The share of light that even a black surface reflects."""
_LEVELS = 11
_TAPS = ((-0.375, -0.125), (0.125, -0.375), (0.375, 0.125), (-0.125, 0.375))


class Filter(IntEnum):
    """How a texture is averaged over a pixel."""

    NEAREST = 0
    """The one texel under the pixel's centre."""
    MIPMAP = 1
    """One bilinear sample, of a copy of the texture whose texels are about as large as the pixel."""
    FOUR_TAPS = 4
    """Four bilinear samples across the pixel, of a copy that is twice as fine."""


class Surfaces:
    """A scene's surfaces with their looks, packed into arrays for compiled code.

    Attributes:
        meshes (Meshes): The surfaces' triangles, with one part for each surface.
        names (tuple[str, ...]): An empty name, and then each surface's. `meshes.part_of` indexes it.
    """

    def __init__(self, surfaces: Sequence[SavedSurface]) -> None:
        parts = [surface.triangles for surface in surfaces]
        self.meshes = Meshes(parts, [surface.body for surface in surfaces])
        self.names = ("", *(surface.name for surface in surfaces))
        rows = (np.hstack([part.normals, texture_coordinates(part)]) for part in parts)
        self._mipmaps: dict[SavedTexture, list[Array]] = {}
        self._vertices = np.vstack([np.zeros((0, 5)), *rows]).astype(np.float32)
        self.restyle([surface.look for surface in surfaces])

    def restyle(self, looks: Sequence[SavedLook]) -> None:
        """Give each surface another look."""
        textures = list(dict.fromkeys(look.texture for look in looks if look.texture))
        rows = [(*k.color, k.roughness, k.metallic, textures.index(k.texture) if k.texture else -1) for k in looks]
        self._looks = np.array(rows, np.float32).reshape(-1, 6)
        self._mipmaps = {texture: self._mipmaps.get(texture) or _mipmaps(texture.colors()) for texture in textures}
        images = [image for texture in textures for image in self._mipmaps[texture]]
        starts = np.cumsum([0, *(image.size // 3 for image in images)])
        levels = [(start, *image.shape[:2]) for start, image in zip(starts, images, strict=False)]
        self._levels = np.array(levels, np.int64).reshape(-1, _LEVELS, 3)
        self._texels = np.vstack([np.zeros((0, 3), np.float32), *(image.reshape(-1, 3) for image in images)])

    def texels(self, texture: SavedTexture) -> Array:
        """Return the colours of one of the surfaces' textures, as `SavedTexture.colors` does."""
        return self._mipmaps[texture][0]

    def describe(self, triangles: Array, places: Array, projection: Array, placed: Array, filter: Filter) -> Array:
        """Return `ROWS` rows of float32 with a column for each triangle. Triangle -1 has no albedo.

        Args:
            triangles: The triangle that is seen at each place, as int32.
            places: The places' columns and rows in the image, as two rows of float32. A pixel's centre ends in .5.
            projection: The camera's matrix, from `projection_of`.
            placed: The bodies' matrices, from `Meshes.placed`.
            filter: How textures are averaged.
        """
        meshes, found = self.meshes, np.empty((ROWS, len(triangles)), np.float32)
        geometry = (meshes.points, self._vertices, meshes.indices, meshes.part_of, meshes.body_of)
        paint = (self._looks, self._levels, self._texels)
        _describe(triangles, places, projection, placed, *geometry, *paint, int(filter), found)
        return found


def texture_coordinates(part: Triangles) -> Array:
    """Return a mesh's own texture coordinates, or else its points in metres, seen along each normal's main axis."""
    if part.uv is not None:
        return part.uv
    axes = np.array([(1, 2), (0, 2), (0, 1)])[np.abs(part.normals).argmax(axis=1)]
    return np.take_along_axis(part.points, axes, axis=1)


def _mipmaps(image: Array) -> list[Array]:
    """Return an image and `_LEVELS - 1` copies of it, each half as large as the last."""
    levels = [image]
    while len(levels) < _LEVELS:
        for axis in (0, 1):
            even = np.arange(0, image.shape[axis], 2)
            image = (image.take(even, axis) + image.take(even + 1, axis, mode="wrap")) / 2
        levels.append(image)
    return levels


@inlined
def _times(matrix: Array, x: float, y: float, z: float, w: float) -> tuple[float, float, float]:
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3] * w,
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3] * w,
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3] * w,
    )


@inlined
def _cross(p: Any, q: Any) -> tuple[float, float, float]:
    return p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]


@inlined
def _mixed(weights: Any, a: Any, b: Any, c: Any) -> tuple[float, float, float]:
    return (
        weights[0] * a[0] + weights[1] * b[0] + weights[2] * c[0],
        weights[0] * a[1] + weights[1] * b[1] + weights[2] * c[1],
        weights[0] * a[2] + weights[1] * b[2] + weights[2] * c[2],
    )


@inlined
def _corner(index: Any, points: Array, vertices: Array, pose: Array, projection: Array) -> Any:
    """Return a vertex's position and normal in the world, its place in the image and its texture coordinates."""
    position = _times(pose, points[0, index], points[1, index], points[2, index], 1.0)
    normal = _times(pose, vertices[index, 0], vertices[index, 1], vertices[index, 2], 0.0)
    seen = _times(projection, position[0], position[1], position[2], 1.0)
    return position, normal, seen, (float(vertices[index, 3]), float(vertices[index, 4]), 1.0)


@compiled
def _describe(
    triangles: Array,
    places: Array,
    projection: Array,
    placed: Array,
    points: Array,
    vertices: Array,
    indices: Array,
    part_of: Array,
    body_of: Array,
    looks: Array,
    levels: Array,
    texels: Array,
    taps: int,
    found: Array,
) -> None:
    last = 0
    while last < len(triangles):  # one run of places on the same triangle at a time
        first, triangle = last, triangles[last]
        while last < len(triangles) and triangles[np.uint64(last)] == triangle:
            last += 1
        if triangle < 0:
            found[:, first:last] = 0
            found[NORMAL + 2, first:last] = found[ROUGHNESS, first:last] = found[METALLIC, first:last] = 1
            continue
        part = part_of[triangle] - 1
        pose, texture = placed[body_of[part]], int(looks[part, 5])
        pa, na, sa, ta = _corner(indices[triangle, 0], points, vertices, pose, projection)
        pb, nb, sb, tb = _corner(indices[triangle, 1], points, vertices, pose, projection)
        pc, nc, sc, tc = _corner(indices[triangle, 2], points, vertices, pose, projection)
        ea, eb, ec = _cross(sb, sc), _cross(sc, sa), _cross(sa, sb)
        across, down, origin = (ea[0], eb[0], ec[0]), (ea[1], eb[1], ec[1]), (ea[2], eb[2], ec[2])
        sign = math.copysign(1.0, ea[0] * sa[0] + ea[1] * sa[1] + ea[2] * sa[2])
        red, green, blue, roughness, metallic = (
            looks[part, 0],
            looks[part, 1],
            looks[part, 2],
            looks[part, 3],
            looks[part, 4],
        )
        for i in range(np.uint64(first), np.uint64(last)):
            wa, wb, wc = _mixed((sign * places[0, i], sign * places[1, i], sign), across, down, origin)
            wa, wb, wc = max(wa, 1e-300), max(wb, 1e-300), max(wc, 1e-300)  # a place may be just off its triangle
            scale = 1 / (wa + wb + wc)
            weights = wa * scale, wb * scale, wc * scale
            found[POSITION, i], found[POSITION + 1, i], found[POSITION + 2, i] = _mixed(weights, pa, pb, pc)
            found[NORMAL, i], found[NORMAL + 1, i], found[NORMAL + 2, i] = _mixed(weights, na, nb, nc)
        for i in range(np.uint64(first), np.uint64(last)):
            found[ALBEDO, i], found[ALBEDO + 1, i], found[ALBEDO + 2, i] = red, green, blue
            found[ROUGHNESS, i], found[METALLIC, i] = roughness, metallic
        if texture >= 0:
            planes = _mixed(across, ta, tb, tc), _mixed(down, ta, tb, tc), _mixed(origin, ta, tb, tc)
            _paint(places, first, last, planes, levels[texture], texels, taps, found)
    for i in range(len(triangles)):
        x, y, z = found[NORMAL, i], found[NORMAL + 1, i], found[NORMAL + 2, i]
        inverse = np.float32(1) / np.sqrt(x * x + y * y + z * z + np.float32(1e-30))
        found[NORMAL, i], found[NORMAL + 1, i], found[NORMAL + 2, i] = x * inverse, y * inverse, z * inverse


@inlined
def _paint(
    places: Array, first: int, last: int, planes: Any, levels: Array, texels: Array, taps: int, found: Array
) -> None:
    """Fill in the albedo of a run of places from a texture. `planes` give (u w, v w, w) from (column, row, 1)."""
    across, down, origin = planes
    for i in range(np.uint64(first), np.uint64(last)):
        u, v, w = _mixed((float(places[0, i]), float(places[1, i]), 1.0), across, down, origin)
        scale = 1 / w
        u, v = u * scale, v * scale
        if not abs(u) + abs(v) < 1e9:
            continue
        height, width = levels[0, 1], levels[0, 2]
        if taps == 0:
            texel = levels[0, 0] + math.floor(v * height) % height * width + math.floor(u * width) % width
            found[ALBEDO, i], found[ALBEDO + 1, i], found[ALBEDO + 2, i] = texels[texel]
            continue
        ux, vx = (across[0] - u * across[2]) * scale, (across[1] - v * across[2]) * scale
        uy, vy = (down[0] - u * down[2]) * scale, (down[1] - v * down[2]) * scale
        area = max((ux * width) ** 2 + (vx * height) ** 2, (uy * width) ** 2 + (vy * height) ** 2)
        level, covered = 0, 3.0 if taps == 1 else 16.0
        while level < _LEVELS - 1 and area > covered:
            level, covered = level + 1, 4 * covered
        if taps == 1:
            found[ALBEDO, i], found[ALBEDO + 1, i], found[ALBEDO + 2, i] = _bilinear(texels, levels, level, u, v)
            continue
        red = green = blue = 0.0
        for x, y in _TAPS:
            color = _bilinear(texels, levels, level, u + x * ux + y * uy, v + x * vx + y * vy)
            red, green, blue = red + color[0], green + color[1], blue + color[2]
        found[ALBEDO, i], found[ALBEDO + 1, i], found[ALBEDO + 2, i] = red / 4, green / 4, blue / 4


@inlined
def _between(position: float, size: int) -> tuple[int, int, Any]:
    """Return the texels on either side of a position in a repeating texture, and the second one's weight."""
    place = (position - np.floor(position)) * size + 0.5
    after = int(place) if place < size + 1 else size  # NaN too
    return (after - 1 if after else size - 1), (after if after < size else 0), np.float32(place - after)


@inlined
def _bilinear(texels: Array, levels: Array, level: int, u: float, v: float) -> tuple[Any, Any, Any]:
    start, height, width = levels[level, 0], levels[level, 1], levels[level, 2]
    left, right, x = _between(u, width)
    top, bottom, y = _between(v, height)
    top, bottom, one = start + top * width, start + bottom * width, np.float32(1)
    a, b, c, d = np.uint64(top + left), np.uint64(top + right), np.uint64(bottom + left), np.uint64(bottom + right)
    wa, wb, wc, wd = (one - x) * (one - y), x * (one - y), (one - x) * y, x * y
    return (
        wa * texels[a, 0] + wb * texels[b, 0] + wc * texels[c, 0] + wd * texels[d, 0],
        wa * texels[a, 1] + wb * texels[b, 1] + wc * texels[c, 1] + wd * texels[d, 1],
        wa * texels[a, 2] + wb * texels[b, 2] + wc * texels[c, 2] + wd * texels[d, 2],
    )
