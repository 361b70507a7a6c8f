"""The flat look of episode frames, with no shadows, no highlights, no anti-aliasing and coarse meshes.

It is the look of version 0.1, and is kept for policies that were trained on its frames.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from refscene.render.coarse import coarse
from refscene.render.lighting import LIT_PLACE, Lighting
from refscene.render.protocol import View
from refscene.render.raster import projection_of
from refscene.render.surfaces import ALBEDO, Filter, Surfaces
from refscene.render.tone import TONES, TONES_PER_UNIT
from refscene.scene.values import Array
from refscene.usd.read_looks import SavedLook
from refscene.usd.read_visuals import SavedCamera, SavedVisuals

_HEADLIGHT = 0.3
_METAL_DARKENING = 0.7
"""How much darker metal is drawn. With nothing to reflect, a handle would be as pale as the paint behind it."""


class FlatFrames:
    """The `FrameRenderer` of `extension.camera_renderer=flat`."""

    def __init__(self, visuals: SavedVisuals) -> None:
        parts = [coarse(surface) for surface in visuals.surfaces]
        self._surfaces = Surfaces([replace(s, triangles=p) for s, p in zip(visuals.surfaces, parts, strict=True)])
        self.names = self._surfaces.names
        normals = np.vstack([*(part.normals[part.indices].sum(axis=1) for part in parts), np.zeros(3)])
        self._normals = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
        self.restyle([surface.look for surface in visuals.surfaces], Lighting.of(visuals.lights))

    def restyle(self, looks: list[SavedLook], lighting: Lighting) -> None:
        darkened = [replace(k, color=tuple(np.multiply(k.color, 1 - _METAL_DARKENING * k.metallic))) for k in looks]
        self._surfaces.restyle(darkened)
        self._ambient, self._lamps = lighting.ambient, [lamp.seen_from(LIT_PLACE) for lamp in lighting.lamps]

    def render(self, camera: SavedCamera, poses: Mapping[str, Array], camera_is_fixed: bool) -> View:
        meshes = self._surfaces.meshes
        hits, placed = meshes.cast(camera, poses), meshes.placed(poses)
        triangles = hits.triangles.ravel()
        seen, which = np.unique(triangles, return_inverse=True)
        turns = placed[np.append(0, meshes.body_of)[meshes.part_of[seen]], :3, :3]
        normals = np.einsum("nij,nj->ni", turns, self._normals[seen])
        light = self._ambient * (0.75 + 0.25 * normals[:, 2:])
        light += _HEADLIGHT * np.abs(normals @ camera.usd_to_world[:3, 2:3])
        for towards, strength in self._lamps:
            light += (normals @ towards[:, None]).clip(0) * strength
        places = np.indices(hits.triangles.shape, np.float32)[::-1].reshape(2, -1) + np.float32(0.5)
        found = self._surfaces.describe(triangles, places, projection_of(camera), placed, Filter.NEAREST)
        radiance = found[ALBEDO : ALBEDO + 3].T * light.astype(np.float32).take(which, axis=0)
        rgb = TONES.take((TONES_PER_UNIT * np.sqrt(radiance)).astype(int), mode="clip")
        return View(rgb.reshape(camera.height, -1, 3), meshes.part_of[hits.triangles], self.names, hits.depth_m)
