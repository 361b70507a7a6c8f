"""Quick frames for episodes, rasterised from the saved USD with flat shading and no graphics library.

There are no shadows and no reflections. Fine meshes of bodies that move are made coarser.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from refscene.render.first_hits import NEAR_M, FirstHits, projection_of
from refscene.render.protocol import View
from refscene.render.tone import tone_map
from refscene.scene.pose import apply
from refscene.scene.values import Array
from refscene.usd.primitives import Triangles
from refscene.usd.read_visuals import SavedCamera, SavedLight, SavedVisuals

_FINE_TRIANGLES, _CELL_M = 400, 0.01
_MOST_BACKDROPS = 16
_LIT_PLACE = np.array([0.0, 0.0, 0.5])
"""The point at which a rectangular light's strength and direction are taken for the whole scene."""
_RADIANCE_PER_INTENSITY = 0.0008
_MEAN_IRRADIANCE, _BOUNCE, _HEADLIGHT = 0.5, 0.15, 0.3
_METAL_DARKENING = 0.7
"""How much darker metal is drawn. With nothing to reflect, a handle would be as pale as the paint behind it."""
_TONES = tone_map((np.arange(1024) / 512) ** 2)
"""The tone map as a table, indexed by the square root of radiance so that dark tones get more entries."""


class _Mesh(NamedTuple):
    triangles: Triangles
    normals: Array
    """The normal of each triangle."""
    surfaces: Array
    """The surface that each triangle belongs to, as an index into `Preview.names`."""


class Preview:
    """The quick renderer of one saved scene."""

    def __init__(self, visuals: SavedVisuals) -> None:
        surfaces = visuals.surfaces
        self.names = ("", *(surface.name for surface in surfaces))
        by_body: dict[str | None, list[_Mesh]] = defaultdict(list)
        for number, surface in enumerate(surfaces, start=1):
            part = surface.triangles
            if surface.body and len(part.indices) > _FINE_TRIANGLES and not surface.look.texture:
                part = _coarser(part)
            normals = part.normals[part.indices].sum(axis=1)
            normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
            by_body[surface.body].append(_Mesh(part, normals, np.full(len(normals), number)))
        self._bodies = {name: _joined(meshes) for name, meshes in by_body.items()}
        textures = dict.fromkeys(surface.look.texture for surface in surfaces if surface.look.texture)
        self._texels = [texture.colors() for texture in textures]
        numbers = {texture: number for number, texture in enumerate(textures)}
        self._texture_of = np.array([-1, *(numbers[s.look.texture] if s.look.texture else -1 for s in surfaces)])
        self._color_of = np.array(
            [(0, 0, 0), *(np.multiply(s.look.color, 1 - _METAL_DARKENING * s.look.metallic) for s in surfaces)]
        )
        self._ambient, self._towards, self._strengths = _lighting(visuals.lights)
        self._backdrops: dict[Any, tuple[Array, ...]] = {}

    def render(self, camera: SavedCamera, poses: Mapping[str, Array], camera_is_fixed: bool) -> View:
        """Draw one frame. `poses` holds each body's body-to-world matrix.

        For a fixed camera, the static part of the scene is drawn once and kept as a backdrop.
        """
        meshes = [_placed(mesh, poses[name]) for name, mesh in self._bodies.items() if name]
        still = [self._bodies[None]] if None in self._bodies else []
        if camera_is_fixed and still and meshes:
            key = (camera.usd_to_world.tobytes(), camera.fovy_deg, camera.width, camera.height)
            if key not in self._backdrops:
                if len(self._backdrops) == _MOST_BACKDROPS:
                    self._backdrops.clear()
                self._backdrops[key] = self._draw(still[0], camera)
            layers = self._draw(_joined(meshes), camera, self._backdrops[key])
        else:
            layers = self._draw(_joined([*still, *meshes]), camera)
        return View(layers[0], layers[1], self.names, layers[2])

    def _draw(self, mesh: _Mesh, camera: SavedCamera, backdrop: tuple[Array, ...] | None = None) -> tuple[Array, ...]:
        """Draw a mesh over a backdrop, if there is one. Return the images of colour, surface index and depth."""
        kept = _worth_drawing(mesh, camera)
        hits = FirstHits([mesh.triangles._replace(indices=mesh.triangles.indices.take(kept, axis=0))], camera)
        kept = kept[hits.kept]
        seen, depth = hits.cast()
        front = seen >= 0
        if backdrop:
            front &= (depth < backdrop[2]) | (backdrop[2] == 0)
        else:
            backdrop = (np.zeros((*seen.shape, 3), np.uint8), np.zeros(seen.shape, np.int32), np.zeros_like(depth))
        rgb, instances, depths = (layer.copy() for layer in backdrop)
        pixels = np.flatnonzero(front)
        seen, surfaces, normals = seen.ravel()[pixels], mesh.surfaces[kept], mesh.normals.take(kept, axis=0)
        light = self._ambient * (0.75 + 0.25 * normals[:, 2:]) + (normals @ self._towards).clip(0) @ self._strengths
        light += _HEADLIGHT * np.abs(normals @ camera.usd_to_world[:3, 2:3])
        colors = _toned(self._color_of[surfaces] * light).take(seen, axis=0)
        textures = self._texture_of[surfaces][seen]
        for number in np.flatnonzero(np.bincount(textures + 1)[1:]):
            chosen, texels = np.flatnonzero(textures == number), self._texels[number]
            height, width, _ = texels.shape
            rows, columns = np.divmod(pixels[chosen], camera.width)
            ((u, v),) = hits.uv(seen[chosen], rows, columns, [(0.5, 0.5)])
            texel = np.floor(v * height).astype(int) % height * width + np.floor(u * width).astype(int) % width
            colors[chosen] = _toned(texels.reshape(-1, 3).take(texel, axis=0) * light.take(seen[chosen], axis=0))
        rgb.reshape(-1, 3)[pixels], instances.ravel()[pixels] = colors, surfaces[seen]
        np.copyto(depths, depth, where=front)
        return rgb, instances, depths


def _worth_drawing(mesh: _Mesh, camera: SavedCamera) -> Array:
    """Return the triangles whose bounding boxes hold the centre of a pixel. In small frames, most do not."""
    projection = projection_of(camera).astype(np.float32)
    x, y, z = projection[:, :3] @ mesh.triangles.points.T + projection[:, 3:]
    corners, depth = mesh.triangles.indices.T, np.maximum(z, NEAR_M)
    near = (z < NEAR_M).take(corners)
    covers = np.ones(corners.shape[1], bool)
    for along, side in ((x, camera.width), (y, camera.height)):
        a, b, c = np.floor(along / depth + 0.5).clip(0, side).take(corners)
        covers &= (a != b) | (b != c)
    return np.flatnonzero(np.where(near[0] | near[1] | near[2], ~(near[0] & near[1] & near[2]), covers))


def _toned(radiance: Array) -> Array:
    return _TONES.take((512 * np.sqrt(radiance)).astype(int), mode="clip")


def _lighting(lights: Mapping[str, SavedLight]) -> tuple[Array, Array, Array]:
    """Return the ambient colour, the direction to each other light as a column, and each one's colour as a row."""
    ambient, towards, strengths = np.zeros(3), [], []
    for light in lights.values():
        color = np.multiply(light.color, light.intensity * _RADIANCE_PER_INTENSITY)
        if light.kind == "dome":
            ambient += color
            continue
        direction = light.to_world[:3, 2]
        if light.kind == "rect":
            offset = light.to_world[:3, 3] - _LIT_PLACE
            distance = max(float(np.linalg.norm(offset)), 0.1)
            color = color * np.prod(light.size) * max(offset @ direction, 0) / distance**3
            direction = offset / distance
        towards.append(direction)
        strengths.append(color / np.pi)
    direct = np.reshape(strengths, (-1, 3))
    ambient += _BOUNCE * direct.sum(axis=0)
    exposure = _MEAN_IRRADIANCE / max((ambient + direct.sum(axis=0) / 2).mean(), 1e-9)
    return exposure * ambient, np.reshape(towards, (-1, 3)).T, exposure * direct


def _coarser(part: Triangles) -> Triangles:
    """Simplify a mesh by merging the points in each cell of a grid into their mean."""
    _, cell, counts = np.unique(np.floor(part.points / _CELL_M), axis=0, return_inverse=True, return_counts=True)
    points, normals = (np.column_stack([np.bincount(cell, axis) for axis in a.T]) for a in (part.points, part.normals))
    indices = cell[part.indices]
    indices = indices[(indices != np.roll(indices, 1, axis=1)).all(axis=1)]
    distinct = np.unique(np.sort(indices, axis=1), axis=0, return_index=True)[1]
    return Triangles(points / counts[:, None], normals / counts[:, None], indices[np.sort(distinct)])


def _placed(mesh: _Mesh, matrix: Array) -> _Mesh:
    triangles = mesh.triangles._replace(points=apply(matrix, mesh.triangles.points))
    return _Mesh(triangles, mesh.normals @ matrix[:3, :3].T, mesh.surfaces)


def _joined(meshes: Sequence[_Mesh]) -> _Mesh:
    parts = [mesh.triangles for mesh in meshes]
    starts = np.cumsum([0, *(len(part.points) for part in parts)])
    points = np.vstack([part.points for part in parts])
    indices = np.vstack([part.indices + start for part, start in zip(parts, starts, strict=False)])
    uv = np.vstack([part.points[:, :2] if part.uv is None else part.uv for part in parts])
    return _Mesh(
        Triangles(points, points[:0], indices, uv),
        np.vstack([mesh.normals for mesh in meshes]),
        np.concatenate([mesh.surfaces for mesh in meshes]),
    )
