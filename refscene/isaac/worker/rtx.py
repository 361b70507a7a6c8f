"""Isaac Sim's path tracer, read through Replicator."""

from typing import Any

import carb.logging
import carb.settings
import numpy as np
import omni.replicator.core as replicator
import omni.usd

from .serving import Refused
from .session_layer import pose_bodies


def host(app: Any) -> "Renderer":
    """Return the object whose methods answer the requests of the `rtx` job."""
    return Renderer(app)


class Renderer:
    """A renderer that opens the USD file anew for each view."""

    def __init__(self, app: Any) -> None:
        self._app, self._denoiser_errors = app, list[str]()
        self._logger = carb.logging.acquire_logging().add_logger(self._on_log)
        replicator.orchestrator.set_capture_on_play(False)

    def _on_log(self, source: str, level: int, file: str, line: int, message: str) -> None:
        """Keep the denoiser's first complaint. Without its weights OptiX only logs an error, and still gives frames."""
        if level >= carb.logging.LEVEL_WARN and "denoiser" in message.lower():
            self._denoiser_errors = self._denoiser_errors or [message.strip()[:300]]

    def render(
        self, usd: str, camera: str, size: list[int], poses: dict[str, Any], options: dict[str, Any], to: str
    ) -> Any:
        """Render one view into the .npz file `to`. Return the ids' prim paths, the settings and denoiser errors."""
        context, settings = omni.usd.get_context(), carb.settings.get_settings()
        if not context.open_stage(usd):
            raise Refused(f"Isaac Sim cannot open {usd}.")
        pose_bodies(context.get_stage(), poses)
        product = replicator.create.render_product(camera, tuple(size))
        annotators = [
            replicator.AnnotatorRegistry.get_annotator("rgb"),
            replicator.AnnotatorRegistry.get_annotator("instance_id_segmentation", init_params={"colorize": False}),
            replicator.AnnotatorRegistry.get_annotator("distance_to_image_plane"),
        ]
        for annotator in annotators:
            annotator.attach(product)
        for name, value in options["settings"].items():  # only now, since opening a stage resets them
            settings.set(name, value)
        for _ in range(options["warmup"]):
            self._app.update()
        replicator.orchestrator.step(rt_subframes=options["subframes"], delta_time=0.0)
        rgb, instances, depth = (annotator.get_data() for annotator in annotators)
        np.savez(to, rgb=rgb[..., :3], ids=instances["data"], depth_m=depth)
        held = {name: settings.get(name) for name in options["settings"]}
        paths = {str(id): path for id, path in instances["info"]["idToLabels"].items()}
        for annotator in annotators:
            annotator.detach()
        product.destroy()
        context.close_stage()
        return {"paths": paths, "settings": held, "denoiser_errors": self._denoiser_errors}
