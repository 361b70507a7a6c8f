"""Coarse copies of fine meshes, which cast the shadows of moving bodies and are drawn in the flat look."""

import numpy as np

from refscene.usd.primitives import Triangles
from refscene.usd.read_visuals import SavedSurface

_FINE_TRIANGLES = 400
_CELL_M = 0.01


def coarse(surface: SavedSurface) -> Triangles:
    """Simplify a fine mesh that moves and has no texture, by merging the points in each cell of a 1 cm grid."""
    part = surface.triangles
    if not surface.body or len(part.indices) <= _FINE_TRIANGLES or surface.look.texture:
        return part
    grid = np.floor(part.points / _CELL_M).astype(int)
    grid -= grid.min(axis=0)
    _, cell, counts = np.unique(np.ravel_multi_index(grid.T, grid.max(axis=0) + 1), False, True, True)
    points, normals = (np.column_stack([np.bincount(cell, axis) for axis in a.T]) for a in (part.points, part.normals))
    indices = cell[part.indices]
    indices = indices[(indices != np.roll(indices, 1, axis=1)).all(axis=1)]
    distinct = np.unique(np.sort(indices, axis=1), axis=0, return_index=True)[1]
    return Triangles(points / counts[:, None], normals / counts[:, None], indices[np.sort(distinct)])
