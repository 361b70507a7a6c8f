"""The levels of difficulty of a condition with motion. They are rules of the protocol lock, so never alter one."""

from typing import NamedTuple

from refscene.observe.probes import Gauge


class Level(NamedTuple):
    """How good the evidence of motion is."""

    noise_factor: float
    """The factor on the gauge's noise, for probes and the lab."""
    rate_factor: float
    """The factor on the gauge's rate."""
    fps: int
    """The frame rate of clips."""
    width_px: int
    """The width of a frame."""
    budget: int
    """The number of experiments that the lab allows for each free body and each joint."""

    def scaled(self, gauge: Gauge) -> Gauge:
        """Return a config's gauge as it is at this level."""
        noise = {name: round(self.noise_factor * getattr(gauge, name), 12) for name in ("noise_m", "noise_rad")}
        return Gauge(rate_hz=min(max(round(self.rate_factor * gauge.rate_hz), 1), 10_000), **noise)


NORMAL = "normal"
LEVELS = {
    "easy": Level(noise_factor=0.25, rate_factor=2.0, fps=120, width_px=640, budget=8),
    NORMAL: Level(noise_factor=1.0, rate_factor=1.0, fps=60, width_px=480, budget=4),
    "hard": Level(noise_factor=20.0, rate_factor=0.25, fps=20, width_px=320, budget=2),
}
