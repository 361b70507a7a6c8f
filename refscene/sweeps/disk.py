"""How much disk runs will take, roughly."""

from refscene.config.run_config import RunConfig
from refscene.pipeline.stages import stages_until

_SCENE, _ROLLOUT, _PIXEL = 740e3, 200e3, 3.0
"""Bytes: a run's scene and records, one engine's rollout, one pixel with its mask and depth."""


def estimate_bytes(config: RunConfig, count: int) -> float:
    """For that many seeds."""
    stages = [stage.name for stage in stages_until(config.until)]
    views = _PIXEL * sum(c.width * c.height for c in config.cameras.values() if c.rendered) * ("render" in stages)
    each = _SCENE + _ROLLOUT * len(config.engines) * ("validate" in stages) + views * config.demo_views
    return count * each + views * (1 if config.family.seeds_look_alike else count)
