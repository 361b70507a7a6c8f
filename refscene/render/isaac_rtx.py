"""Render with Isaac Sim's path tracer, which runs in the Isaac worker's process."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from refscene.errors import UnavailableError
from refscene.isaac import link
from refscene.render.protocol import Renderer, RendererConfig, View
from refscene.scene.pose import Pose
from refscene.scene.values import Array, Count

Several = Annotated[int, Field(strict=True, ge=1, le=4096)]


class IsaacRtx(RendererConfig):
    """The config of `renderer=isaac_rtx`."""

    samples: Several
    """The number of samples per pixel in each subframe."""
    subframes: Several
    warmup: Count
    """The number of updates before the frame is taken."""
    denoiser: bool
    python: str | None = Field(None, exclude=True)
    """The value of the config key `isaac.python`. It is not stored, since it is no part of a scene."""

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that Isaac Sim is given, by their paths in Kit."""
        total = self.samples * self.subframes
        tracing = {"spp": self.samples, "totalSpp": total, "clampSpp": total, "optixDenoiser/enabled": self.denoiser}
        return {"/rtx/rendermode": "PathTracing"} | {
            f"/rtx/pathtracing/{name}": value for name, value in tracing.items()
        }

    loads = ("refscene.isaac.*",)

    def environment(self, cache: Path) -> dict[str, str]:
        return {"backend": "rtx", "isaacsim": link.VERSION}

    def open(self, usd: Path, cache: Path, threads: int) -> Renderer:
        return RemoteRenderer(link.open_link(self.python, "rtx"), usd, self)


class RemoteRenderer:
    """A `Renderer` that asks the Isaac worker for each view."""

    def __init__(self, worker: link.IsaacLink, usd: Path, config: IsaacRtx) -> None:
        from refscene.usd.read_visuals import read_visuals

        self._worker, self._usd, self._config, self._saved = worker, usd, config, read_visuals(usd)

    def render(self, camera: str, poses: Mapping[str, Pose]) -> View:
        from refscene.usd.author import WORLD

        config, saved = self._config, self._saved.cameras[camera]
        rows = {f"{WORLD}/{name}": [*pose.position, *pose.orientation] for name, pose in poses.items()}
        options = {"settings": config.settings, "warmup": config.warmup, "subframes": config.subframes}
        with tempfile.TemporaryDirectory() as folder:
            file, size = str(Path(folder, "view.npz")), (saved.width, saved.height)
            reply = self._worker.call(
                "render", str(self._usd.absolute()), f"{WORLD}/Cameras/{camera}", size, rows, options, file
            )
            with np.load(file) as arrays:
                return view_of(dict(arrays), reply, config, [surface.name for surface in self._saved.surfaces])


def view_of(arrays: Mapping[str, Array], reply: Mapping[str, Any], config: IsaacRtx, surfaces: list[str]) -> View:
    """Make a `View` of the worker's reply, and refuse it if Isaac Sim did not keep the settings.

    The worker sends instance ids with their prims' paths, a depth that is infinite for the sky, and its settings.
    """
    if changed := [
        f"{name} is {held}" for name, value in config.settings.items() if (held := reply["settings"].get(name)) != value
    ]:
        raise UnavailableError(f"Isaac Sim did not keep the settings that it was given: {'; '.join(changed)}.")
    names, (ids, pixels) = ("", *surfaces), np.unique(arrays["ids"], return_inverse=True)
    numbers = {name: number for number, name in reversed(list(enumerate(names)))}
    paths = (str(reply["paths"].get(str(id), "")).lstrip("/").partition("/")[2] for id in ids)
    table = np.array([numbers.get(path.replace("/visual/", "/"), 0) for path in paths], np.min_scalar_type(len(names)))
    depth = np.nan_to_num(arrays["depth_m"], posinf=0.0).astype(np.float32)
    errors = reply["denoiser_errors"]
    facts = {"settings": reply["settings"], "denoised": config.denoiser and not errors, "denoiser_errors": errors}
    return View(arrays["rgb"], table[pixels].reshape(arrays["ids"].shape), names, depth, facts)
