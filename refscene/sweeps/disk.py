"""Estimate how much disk space runs will take."""

from refscene.config.run_config import RunConfig
from refscene.pipeline.stages import stages_until

_SCENE_BYTES = 740e3  # a run's scene and records
_ROLLOUT_BYTES = 200e3  # one engine's rollout
_PIXEL_BYTES = 3.0  # one pixel with its mask and depth


def estimate_bytes(config: RunConfig, count: int) -> float:
    """Estimate the bytes that `count` seeds of a config will take."""
    stages = [stage.name for stage in stages_until(config.until)]
    pixels = sum(camera.width * camera.height for camera in config.cameras.values() if camera.rendered)
    views = _PIXEL_BYTES * pixels if "render" in stages else 0.0
    each = _SCENE_BYTES
    if "validate" in stages:
        each += _ROLLOUT_BYTES * len(config.engines)
    if config.demo_views:
        each += views
    return count * each + views * (1 if config.family.seeds_look_alike else count)
