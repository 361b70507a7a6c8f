"""How much disk runs will take, roughly."""

from refscene.errors import RefsceneError
from refscene.pipeline.config import RunConfig
from refscene.pipeline.stages import stages_until
from refscene.scene.theta import Streams

_RECORDS, _ROLLOUT, _SHAPE, _PIXEL = 200e3, 200e3, 1200, 3.0
"""Bytes: a run's small files, one engine's rollout, one shape in JSON and USD, one pixel with its mask and depth."""


def estimate_bytes(config: RunConfig, count: int) -> float:
    """For that many seeds. Views at rest are stored once if two seeds look alike."""
    stages = [stage.name for stage in stages_until(config.until)]
    try:
        first, second = (
            config.family.sample(Streams(config.seed + step), config.robot, config.cameras).scene.without_physics()
            for step in (0, 1)
        )
        shapes, alike = sum(len(body.shapes) for body in first.bodies), first == second
    except (RefsceneError, ValueError):  # the runs themselves will say what is wrong
        shapes, alike = 0, False
    each = _RECORDS + _SHAPE * shapes + _ROLLOUT * len(config.engines) * ("validate" in stages)
    views = _PIXEL * sum(c.width * c.height for c in config.cameras.values() if c.rendered) * ("render" in stages)
    return count * (each + views * config.demo_views) + views * (1 if alike else count)
