"""The default look of episode frames: full meshes, smooth shading, filtered textures, shadows and anti-aliasing."""

from collections.abc import Mapping
from functools import lru_cache
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from refscene.render.antialias import CENTERS, TO_GRID, Edges, grid_shape
from refscene.render.coarse import coarse
from refscene.render.lighting import Lighting
from refscene.render.protocol import View
from refscene.render.raster import Hits, Meshes, projection_of
from refscene.render.shading import shade
from refscene.render.shadows import ShadowMap, casting_box
from refscene.render.surfaces import Filter, Surfaces
from refscene.scene.values import Array
from refscene.usd.read_looks import SavedLook
from refscene.usd.read_visuals import SavedCamera, SavedVisuals

_MOST_BACKDROPS = 8
_PLACES_AT_ONCE = 8000
"""How many places are shaded at a time: few enough to stay in the processor's cache."""


class _Backdrop(NamedTuple):
    """What a fixed camera would see if no moving body were there."""

    grid: Hits
    triangles: Array
    """The triangle at each pixel's centre."""
    colors: Array
    texels: Array
    """The texel that each pixel's centre lies in, with a row for each lamp's shadow map."""


class ShadedFrames:
    """The `FrameRenderer` of `extension.camera_renderer=shaded`. Threads may draw frames at once, at the same poses."""

    def __init__(self, visuals: SavedVisuals) -> None:
        surfaces = visuals.surfaces
        self._surfaces = Surfaces(surfaces)
        self.names = self._surfaces.names
        self._casters = Meshes([coarse(surface) for surface in surfaces], [surface.body for surface in surfaces])
        self._at_rest = self._casters.placed(visuals.rest_poses)
        self._box = casting_box(self._casters, self._at_rest)
        self._lock = Lock()
        self._light(Lighting.of(visuals.lights))

    def restyle(self, looks: list[SavedLook], lighting: Lighting) -> None:
        self._surfaces.restyle(looks)
        self._light(lighting)

    def _light(self, lighting: Lighting) -> None:
        self._lighting = lighting
        self._shadows = [ShadowMap(lamp, self._casters, self._at_rest, self._box) for lamp in lighting.lamps]
        self._backdrops: dict[Any, _Backdrop] = {}

    def render(self, camera: SavedCamera, poses: Mapping[str, Array], camera_is_fixed: bool) -> View:
        meshes, projection = self._surfaces.meshes, projection_of(camera)
        placed, places = meshes.placed(poses), _pixel_centers(camera.height, camera.width)
        with self._lock:
            backdrop = self._backdrop(camera) if camera_is_fixed else None
        grid = backdrop.grid.copy() if backdrop else Hits.blank(*grid_shape(camera.height, camera.width))
        meshes.draw(grid, TO_GRID @ projection, placed, meshes.moving if backdrop else None)
        centers = Hits(grid.inverse_depth[CENTERS].copy(), grid.triangles[CENTERS].copy())
        triangles, edges = centers.triangles.ravel(), Edges.of(grid.triangles, meshes.facet_of)
        for shadow in self._shadows:
            shadow.update(placed)
        if backdrop:
            is_changed = triangles != backdrop.triangles
            for shadow, texels in zip(self._shadows, backdrop.texels, strict=True):
                shadow.mark_changed(texels, is_changed)
            changed, colors = np.flatnonzero(is_changed), backdrop.colors.copy()
            colors[changed] = self._colors(camera, projection, placed, triangles[changed], places.take(changed, 1))[0]
        else:
            colors = self._colors(camera, projection, placed, triangles, places)[0]
        colors = edges.blended(colors, self._colors(camera, projection, placed, edges.triangles, edges.places)[0])
        instances = meshes.part_of.take(centers.triangles)
        return View(colors.reshape(camera.height, camera.width, 3), instances, self.names, centers.depth_m)

    def _backdrop(self, camera: SavedCamera) -> _Backdrop:
        key = (camera.usd_to_world.tobytes(), camera.fovy_deg, camera.width, camera.height)
        if key not in self._backdrops:
            if len(self._backdrops) == _MOST_BACKDROPS:
                self._backdrops.popitem()  # the newest, so that more cameras than this still reuse most of them
            meshes, projection = self._surfaces.meshes, projection_of(camera)
            grid = Hits.blank(*grid_shape(camera.height, camera.width))
            meshes.draw(grid, TO_GRID @ projection, self._at_rest, meshes.still)
            triangles, places = grid.triangles[CENTERS].flatten(), _pixel_centers(camera.height, camera.width)
            shaded = self._colors(camera, projection, self._at_rest, triangles, places, still_only=True)
            self._backdrops[key] = _Backdrop(grid, triangles, *shaded)
        return self._backdrops[key]

    def _colors(
        self,
        camera: SavedCamera,
        projection: Array,
        placed: Array,
        triangles: Array,
        places: Array,
        still_only: bool = False,
    ) -> tuple[Array, Array]:
        """Shade triangles at places in the frame. Return their colours, and their texels in each shadow map."""
        colors = np.empty((len(triangles), 3), np.uint8)
        texels = np.empty((len(self._shadows), len(triangles)), np.int32)
        for start in range(0, len(triangles), _PLACES_AT_ONCE):
            some, visible = slice(start, start + _PLACES_AT_ONCE), []
            found = self._surfaces.describe(triangles[some], places[:, some].copy(), projection, placed, Filter.MIPMAP)
            for number, shadow in enumerate(self._shadows):
                seen, texels[number, some] = shadow.visibility(found, still_only)
                visible.append(seen)
            colors[some] = shade(found, camera.usd_to_world[:3, 3], self._lighting, visible)
        colors[triangles < 0] = 0
        return colors, texels


@lru_cache(maxsize=4)
def _pixel_centers(height: int, width: int) -> Array:
    return np.indices((height, width), np.float32)[::-1].reshape(2, -1) + np.float32(0.5)
