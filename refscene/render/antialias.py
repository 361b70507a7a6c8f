"""Anti-aliasing for episode frames, at the price of shading little more than one place for each pixel.

A frame is rasterised on a grid with a sample at each pixel's centre, corners and mid-edges, and a pixel is the weighted
mean of those nine. A sample takes the colour of an adjoining pixel's centre that shows the same facet. Only a sample on
a surface that no such centre shows, such as a thin handle, is shaded by itself.
"""

from typing import NamedTuple

import numpy as np

from refscene.render.compiled import compiled
from refscene.render.raster import FACETS_PER_PART
from refscene.scene.values import Array

TO_GRID = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])
"""The matrix from a frame's image coordinates to its grid's."""
CENTERS = (slice(1, None, 2), slice(1, None, 2))
"""The index that selects the pixels' centres from a grid."""
_AROUND = np.array([(-1, -1, 1), (-1, 0, 2), (-1, 1, 1), (0, -1, 2), (0, 1, 2), (1, -1, 1), (1, 0, 2), (1, 1, 1)])
"""The row, the column and the weight, in sixteenths, of each sample round a centre."""


def grid_shape(height: int, width: int) -> tuple[int, int]:
    """Return the shape of the grid for a frame of a given size."""
    return 2 * height + 1, 2 * width + 1


class Edges(NamedTuple):
    """How the pixels on a frame's edges are to be blended."""

    blends: Array
    """A row of pixel, source and weight for each sample that differs from its pixel's centre, in the pixels' order.

    A source is a pixel, or else the number of pixels plus an index into `triangles`.
    """
    triangles: Array
    """The triangle of each sample that must be shaded by itself."""
    places: Array
    """The columns and the rows of those samples in the frame."""

    @classmethod
    def of(cls, grid: Array, facet_of: Array) -> "Edges":
        """Find the edges in a grid of triangles."""
        return cls(*_find_edges(grid, facet_of))

    def blended(self, centers: Array, own: Array) -> Array:
        """Return each pixel's colour, given the colours of the pixels' centres and of the samples in `triangles`."""
        return _blended(self.blends, centers, own)


@compiled
def _find_edges(grid: Array, facet_of: Array) -> tuple[Array, Array, Array]:
    height, width, stride = grid.shape[0] // 2, grid.shape[1] // 2, grid.shape[1]
    facets, mixed, total = np.empty(grid.size, np.int32), np.empty(height * width + 1, np.int32), 0
    for sample, triangle in enumerate(grid.ravel()):
        facets[sample] = facet_of[triangle]
    for row in range(height):
        for column in range(width):
            above, below = np.uint64(2 * row * stride + 2 * column), np.uint64((2 * row + 2) * stride + 2 * column)
            center, right = facets[np.uint64((2 * row + 1) * stride + 2 * column + 1)], np.uint64(2)
            differences = (facets[above] ^ center) | (facets[above + right] ^ center) | (facets[below] ^ center)
            mixed[np.uint64(total)] = row << 16 | column
            total += differences | (facets[below + right] ^ center) != 0
    blends, count = np.empty((8 * total, 3), np.int32), 0
    triangles, places, own = np.empty(len(blends), np.int32), np.empty((2, len(blends)), np.float32), 0
    for cell in mixed[:total]:
        row, column = cell >> 16, cell & 0xFFFF
        pixel, middle = row * width + column, (2 * row + 1) * stride + 2 * column + 1
        for side in range(8):
            down, across, weight = _AROUND[side, 0], _AROUND[side, 1], _AROUND[side, 2]
            facet, source = facets[np.uint64(middle + down * stride + across)], -1
            if facet == facets[np.uint64(middle)]:
                continue
            # Look among the pixels that share the sample for one that shows its facet, or at least its part.
            for turn in range(4):
                y, x = down * (~turn & 1), across * (turn < 2)
                if 0 <= row + y < height and 0 <= column + x < width:
                    other = facets[np.uint64(middle + 2 * y * stride + 2 * x)]
                    if other // FACETS_PER_PART == facet // FACETS_PER_PART:
                        source = pixel + y * width + x
                        if other == facet:
                            break
            if source < 0:
                triangles[own] = grid[2 * row + 1 + down, 2 * column + 1 + across]
                places[0, own], places[1, own] = column + (across + 1) / 2, row + (down + 1) / 2
                source, own = height * width + own, own + 1
            blends[count, 0], blends[count, 1], blends[count, 2] = pixel, source, weight
            count += source != pixel
    return blends[:count], triangles[:own], places[:, :own].copy()


@compiled
def _blended(blends: Array, centers: Array, own: Array) -> Array:
    colors, next = centers.copy(), 0
    while next < len(blends):
        pixel, red, green, blue, left = blends[next, 0], 8, 8, 8, 16
        while next < len(blends) and blends[next, 0] == pixel:
            source, weight = blends[next, 1], blends[next, 2]
            if source < len(centers):
                color = centers[source, 0], centers[source, 1], centers[source, 2]
            else:
                color = own[source - len(centers), 0], own[source - len(centers), 1], own[source - len(centers), 2]
            red, green, blue = red + weight * color[0], green + weight * color[1], blue + weight * color[2]
            next, left = next + 1, left - weight
        for channel, total in enumerate((red, green, blue)):
            colors[pixel, channel] = (total + left * centers[pixel, channel]) >> 4
    return colors
