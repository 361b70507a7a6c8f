"""The path tracer: Mitsuba, with Open Image Denoise."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import drjit
import mitsuba as mi
import mitsuba_oidn
import numpy as np

from refscene.render import mitsuba_scene
from refscene.render.backend import VARIANTS
from refscene.render.first_hits import FirstHits
from refscene.render.guides import Guides
from refscene.render.protocol import View
from refscene.render.settings import TraceSettings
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
_DENOISER_MEMORY_MB = 1000


class PathTracer:
    """A `Renderer` that path-traces one saved scene with Mitsuba."""

    def __init__(self, usd: Path, config: TraceSettings, backend: str, threads: int) -> None:
        mi.set_variant(VARIANTS[backend])
        mi.set_log_level(mi.LogLevel.Error)
        drjit.set_thread_count(threads)
        self._config, self._saved, self._threads = config, read_visuals(usd), threads
        surfaces = self._saved.surfaces
        self._names = ("", *(surface.name for surface in surfaces))
        looks = dict.fromkeys(surface.look for surface in surfaces)
        texels = {look: look.texture.colors() for look in looks if look.texture}
        self._materials = {look: mitsuba_scene.bsdf(look, texels.get(look)) for look in looks}
        self._guides = Guides([surface.look for surface in surfaces], texels, threads)
        self._poses: Mapping[str, Pose] | None = None

    def render(self, camera: str, poses: Mapping[str, Pose]) -> View:
        return self.render_from(self._saved.cameras[camera], poses)

    def render_from(self, saved: SavedCamera, poses: Mapping[str, Pose]) -> View:
        """Render from any camera, which need not be in the USD file."""
        if poses != self._poses:
            self._build(poses)
        hits = FirstHits(self._parts, saved)
        triangles, depth = hits.cast()
        radiance = self._trace(saved)
        if self._config.denoiser != "none":
            radiance = _denoise(
                _denoiser(self._threads), radiance, *self._guides.draw(hits, triangles), self._config.denoiser
            )
        instances = hits.part_of[triangles].astype(np.min_scalar_type(len(self._names)))
        return View(tone_map(self._config.exposure * radiance), instances, self._names, depth)

    def _build(self, poses: Mapping[str, Pose]) -> None:
        saved = self._saved
        to_world = saved.rest_poses | {name: pose.matrix() for name, pose in poses.items()}
        self._parts = [moved(s.triangles, to_world[s.body]) if s.body else s.triangles for s in saved.surfaces]
        by_look: dict[SavedLook, list[Triangles]] = {}
        for surface, part in zip(saved.surfaces, self._parts, strict=True):
            by_look.setdefault(surface.look, []).append(part)
        scene: dict[str, Any] = {"type": "scene"}
        for index, (look, parts) in enumerate(by_look.items()):
            scene[f"look_{index}"] = mitsuba_scene.mesh(f"look_{index}", parts, self._materials[look])
        for name, light in saved.lights.items():
            if light.intensity:
                scene[f"light_{name}"] = mitsuba_scene.emitter(light, self._config.radiance_per_intensity)
        self._scene, self._poses = mi.load_dict(scene, optimize=False, parallel=False), dict(poses)

    def _trace(self, camera: SavedCamera) -> Array:
        samples = self._config.samples
        sensor = mitsuba_scene.sensor(camera, {"type": "multijitter", "sample_count": samples})
        path = {
            "type": "path",
            "max_depth": self._config.bounces + 1,
            "block_size": _BLOCK_SIZE,
            "hide_emitters": True,
        }
        return np.array(mi.render(self._scene, sensor=sensor, integrator=mi.load_dict(path), seed=_RENDER_SEED))


@lru_cache(maxsize=1)
def _denoiser(threads: int) -> Any:
    """Make the denoiser once for all views, since allocating its memory takes a third of a view's denoising time."""
    device = mitsuba_oidn.Device(mitsuba_oidn.DeviceType.CPU)
    device.num_threads = threads
    device.set_bool("setAffinity", False)  # or every process of a sweep would sit on the same cores
    return device.new_filter("RT")


def _denoise(denoiser: Any, radiance: Array, albedo: Array, normal: Array, quality: str) -> Array:
    output = np.empty_like(radiance)
    for name, image in (("color", radiance), ("albedo", albedo), ("normal", normal), ("output", output)):
        denoiser.set_image(name, image)
    denoiser.hdr = denoiser.clean_aux = True
    denoiser.input_scale = 1.0  # worked out from the image, it would vary with the number of threads
    denoiser.max_memory_mb = _DENOISER_MEMORY_MB
    denoiser.quality = getattr(mitsuba_oidn.Quality, quality.title())
    denoiser.execute()
    return output
