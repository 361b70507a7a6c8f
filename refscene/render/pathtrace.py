"""The path tracer: Mitsuba, with Open Image Denoise."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import drjit
import mitsuba as mi
import numpy as np

from refscene.render import mitsuba_scene
from refscene.render.backend import VARIANTS
from refscene.render.denoise import denoise
from refscene.render.guides import draw_guides
from refscene.render.protocol import View
from refscene.render.settings import TraceSettings
from refscene.render.surfaces import Surfaces
from refscene.render.tone import tone_map
from refscene.scene.pose import Pose
from refscene.scene.values import Array
from refscene.usd.primitives import Triangles
from refscene.usd.read_looks import SavedLook
from refscene.usd.read_visuals import SavedCamera, moved, read_visuals

_RENDER_SEED = 0
"""The sampler's seed. It is fixed, so that the noise in a public view tells nothing of the scene's seed."""
_BLOCK_SIZE = 32
"""The side of a render tile. Mitsuba would choose it by the number of threads, and that would change the pixels."""


class PathTracer:
    """A `Renderer` that path-traces one saved scene with Mitsuba."""

    def __init__(self, usd: Path, config: TraceSettings, backend: str, threads: int) -> None:
        mi.set_variant(VARIANTS[backend])
        mi.set_log_level(mi.LogLevel.Error)
        drjit.set_thread_count(threads)
        self._config, self._saved, self._threads = config, read_visuals(usd), threads
        self._surfaces = Surfaces(self._saved.surfaces)
        looks = dict.fromkeys(surface.look for surface in self._saved.surfaces)
        self._materials = {
            look: mitsuba_scene.bsdf(look, self._surfaces.texels(look.texture) if look.texture else None)
            for look in looks
        }
        path = {"type": "path", "max_depth": config.bounces + 1, "block_size": _BLOCK_SIZE, "hide_emitters": True}
        self._integrator = mi.load_dict(path)
        self._poses: Mapping[str, Pose] | None = None

    def render(self, camera: str, poses: Mapping[str, Pose]) -> View:
        return self.render_from(self._saved.cameras[camera], poses)

    def render_from(self, saved: SavedCamera, poses: Mapping[str, Pose]) -> View:
        """Render from any camera, which need not be in the USD file."""
        if poses != self._poses:
            self._build(poses)
        meshes, names = self._surfaces.meshes, self._surfaces.names
        placed, is_denoised = meshes.placed(self._to_world), self._config.denoiser != "none"
        with ThreadPoolExecutor(1) as pool:  # the rasteriser uses a core that is idle while Mitsuba compiles
            cast = pool.submit(meshes.cast, saved, self._to_world)
            guides = pool.submit(draw_guides, self._surfaces, saved, placed) if is_denoised else None
            if self._threads == 1:
                pool.shutdown()
            radiance, hits = self._trace(saved), cast.result()
        if guides:
            radiance = denoise(radiance, *guides.result(), self._config.denoiser, self._config.samples, self._threads)
        instances = meshes.part_of[hits.triangles].astype(np.min_scalar_type(len(names)))
        return View(tone_map(self._config.exposure * radiance), instances, names, hits.depth_m)

    def _build(self, poses: Mapping[str, Pose]) -> None:
        self._to_world = self._saved.rest_poses | {name: pose.matrix() for name, pose in poses.items()}
        by_look: dict[SavedLook, list[Triangles]] = {}
        for surface in self._saved.surfaces:
            part = moved(surface.triangles, self._to_world[surface.body]) if surface.body else surface.triangles
            by_look.setdefault(surface.look, []).append(part)
        scene: dict[str, Any] = {"type": "scene"}
        for index, (look, parts) in enumerate(by_look.items()):
            scene[f"look_{index}"] = mitsuba_scene.mesh(f"look_{index}", parts, self._materials[look])
        for name, light in self._saved.lights.items():
            if light.intensity:
                scene[f"light_{name}"] = mitsuba_scene.emitter(light, self._config.radiance_per_intensity)
        self._scene, self._poses = mi.load_dict(scene, optimize=False, parallel=False), dict(poses)

    def _trace(self, camera: SavedCamera) -> Array:
        sensor = mitsuba_scene.sensor(camera, {"type": "multijitter", "sample_count": self._config.samples})
        return np.array(mi.render(self._scene, sensor=sensor, integrator=self._integrator, seed=_RENDER_SEED))
