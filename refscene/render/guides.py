"""The denoiser's guides: albedo and normals without noise, averaged over each pixel so that edges come out smooth."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from refscene.render.first_hits import FirstHits
from refscene.scene.values import Array
from refscene.usd.read_looks import SavedLook

_EDGE_OFFSETS = [((i + 0.5) / 8, ((3 * i + 1) % 8 + 0.5) / 8) for i in range(8)]
"""Sample positions inside a pixel, no two of which share a row or a column."""
_TEXTURE_OFFSETS = [(-0.375, -0.125), (0.125, -0.375), (0.375, 0.125), (-0.125, 0.375)]
_BAND_ROWS = 32


class Guides:
    """A scene's colours and textures, from which the denoiser's guide images are drawn."""

    def __init__(self, looks: Sequence[SavedLook], texels: Mapping[SavedLook, Array], threads: int) -> None:
        """Prepare the textures. `looks` holds one look for each part that `FirstHits` is given, in the same order."""
        self._threads, self._texels = min(threads, 4), [_doubled(image) for image in texels.values()]
        self._color_of = np.array([(0, 0, 0), *(look.color for look in looks)], np.float32)
        self._texture_of = np.array([-1, *(list(texels).index(look) if look in texels else -1 for look in looks)])

    def draw(self, hits: FirstHits, center: Array) -> tuple[Array, Array]:
        """Return the albedo image and the normal image. `center` holds the triangle at each pixel's centre."""

        def band(top: int) -> Array:
            triangles = center[top : top + _BAND_ROWS]
            rows, columns = np.indices(triangles.shape).reshape(2, -1) + 0.5
            return self._layers(hits, triangles.ravel(), rows + top, columns).reshape(*triangles.shape, -1)

        def departures(offset: tuple[float, float]) -> tuple[Any, Array]:
            triangles = hits.cast(offset, among)[0]
            rows, columns = where = np.nonzero(triangles != center)
            return where, self._layers(hits, triangles[where], rows + offset[1], columns + offset[0]) - at_center[where]

        among = hits.worth_casting(center)
        with ThreadPoolExecutor(self._threads) as pool:
            at_center = np.vstack(list(pool.map(band, range(0, len(center), _BAND_ROWS))))
            mean = at_center.copy()
            for where, change in pool.map(departures, _EDGE_OFFSETS):
                mean[where] += change / len(_EDGE_OFFSETS)
        return mean[..., :3].clip(0, 1), mean[..., 3:].copy()

    def _layers(self, hits: FirstHits, triangles: Array, rows: Array, columns: Array) -> Array:
        """Return the albedo and the normal of triangles at positions in the image, as six columns."""
        parts = hits.part_of[triangles]
        albedo, textures = self._color_of[parts], self._texture_of[parts]
        for index, texels in enumerate(self._texels):
            chosen, (height, width, _) = np.flatnonzero(textures == index), texels.shape
            samples = [
                texels[np.floor(v * height).astype(int) % height, np.floor(u * width).astype(int) % width]
                for u, v in hits.uv(triangles[chosen], rows[chosen], columns[chosen], _TEXTURE_OFFSETS)
            ]
            albedo[chosen] = np.mean(samples, axis=0, dtype=np.float32)
        return np.concatenate([albedo, hits.normals(triangles, rows, columns)], axis=-1, dtype=np.float32)


def _doubled(texels: Array) -> Array:
    """Interpolate a texture to twice its size, so that its nearest texel is close to Mitsuba's bilinear filter."""
    for axis in (0, 1):
        halves = [0.75 * texels + 0.25 * np.roll(texels, shift, axis) for shift in (1, -1)]
        texels = np.stack(halves, axis + 1).reshape(*texels.shape[:axis], -1, *texels.shape[axis + 1 :])
    return texels.astype(np.float16)
