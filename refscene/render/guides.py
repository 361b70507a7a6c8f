"""The images of albedo and of normals that guide the denoiser, without noise.

The view is rasterised 16 times, at 16 places inside each pixel. The places of one pixel that show the same facet make a
fragment, which is looked up once. Most pixels have one fragment, and a pixel on an edge has a few.
"""

import numpy as np

from refscene.render.compiled import compiled
from refscene.render.raster import FACETS_PER_PART, Hits, projection_of
from refscene.render.surfaces import ALBEDO, NORMAL, PLAIN_REFLECTANCE, Filter, Surfaces
from refscene.scene.values import Array
from refscene.usd.read_visuals import SavedCamera

_OFFSETS = (np.array([((5 * n + 2) % 16, (7 * ((5 * n + 2) % 16) + 3) % 16) for n in range(16)]) + 0.5) / 16
"""The x and y of each place inside a pixel. No two share a row or a column."""
_MOST = 4
"""The most fragments in a pixel. Further facets are counted with one of these."""


def draw_guides(surfaces: Surfaces, camera: SavedCamera, placed: Array) -> tuple[Array, Array]:
    """Return a camera's images of albedo and of normals, with the bodies at the poses from `Meshes.placed`."""
    meshes, projection, shape = surfaces.meshes, projection_of(camera), (camera.height, camera.width)
    hits, size = Hits.blank(*shape), camera.height * camera.width
    triangles, masks = np.zeros((_MOST, size), np.int32), np.zeros((_MOST, size), np.uint16)
    for number, (x, y) in enumerate(_OFFSETS):
        hits.inverse_depth[:], hits.triangles[:] = 0, -1
        meshes.draw(hits, np.array([[1, 0, 0.5 - x], [0, 1, 0.5 - y], [0, 0, 1]]) @ projection, placed)
        _note(hits.triangles.ravel(), 1 << number, meshes.facet_of, triangles, masks)
    starts, triangles, masks, places = _packed(triangles, masks, camera.width, _OFFSETS)
    found = surfaces.describe(triangles, places, projection, placed, Filter.FOUR_TAPS)
    shares = np.bitwise_count(masks) / np.float32(len(_OFFSETS))
    albedo, normal = (_mean(starts, shares, found[row : row + 3]).reshape(*shape, 3) for row in (ALBEDO, NORMAL))
    return (albedo + PLAIN_REFLECTANCE).clip(0, 1), normal


@compiled
def _note(seen: Array, bit: int, facet_of: Array, triangles: Array, masks: Array) -> None:
    """Add one place of each pixel to the pixel's fragment of the same facet, or else to a new one."""
    for pixel, triangle in enumerate(seen):
        chosen = 0
        if triangle != triangles[0, pixel]:
            for slot in range(_MOST):
                other = facet_of[triangles[slot, pixel]]
                if not masks[slot, pixel] or other == facet_of[triangle]:
                    chosen = slot
                    break
                if other // FACETS_PER_PART == facet_of[triangle] // FACETS_PER_PART:
                    chosen = slot
            if not masks[chosen, pixel]:
                triangles[chosen, pixel] = triangle
        masks[chosen, pixel] |= bit


@compiled
def _packed(triangles: Array, masks: Array, width: int, offsets: Array) -> tuple[Array, Array, Array, Array]:
    """List the fragments that exist. Return each pixel's first, and each one's triangle, mask and middle."""
    size, total = masks.shape[1], np.count_nonzero(masks)
    starts, places = np.full(size + 1, total, np.int32), np.empty((2, total), np.float32)
    kept_triangles, kept_masks, count = np.empty(total, np.int32), np.empty(total, np.uint16), 0
    for pixel in range(size):
        starts[pixel] = count
        for slot in range(_MOST):
            mask = masks[slot, pixel]
            if not mask:
                break
            x, y, covered = 0.5, 0.5, 1
            if mask != 0xFFFF:
                x, y, covered = 0.0, 0.0, 0
                for bit in range(len(offsets)):
                    if mask >> bit & 1:
                        x, y, covered = x + offsets[bit, 0], y + offsets[bit, 1], covered + 1
            places[0, count], places[1, count] = pixel % width + x / covered, pixel // width + y / covered
            kept_triangles[count], kept_masks[count] = triangles[slot, pixel], mask
            count += 1
    return starts, kept_triangles, kept_masks, places


@compiled
def _mean(starts: Array, shares: Array, values: Array) -> Array:
    """Average three rows of values, with a column for each fragment, over each pixel."""
    pixels = np.zeros((len(starts) - 1, 3), np.float32)
    for pixel in range(len(pixels)):
        for fragment in range(starts[pixel], starts[pixel + 1]):
            for channel in range(3):
                pixels[pixel, channel] += shares[fragment] * values[channel, fragment]
    return pixels
