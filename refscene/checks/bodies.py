"""Probes of a free body on a level surface."""

import numpy as np
from numpy.typing import ArrayLike

from refscene.checks.record import Criterion, below, noted, relative_error
from refscene.checks.rollout import Rollout, wait
from refscene.engines.protocol import Simulation
from refscene.scene.values import Array, Duration, Fraction, Frozen, Positive

_LAND_S = 0.1


class SlipLimits(Frozen):
    hold_factor: Fraction
    """Of the force at which it should slip."""
    hold_s: Duration
    creep_m: Positive
    slide_factor: Positive
    slide_s: Duration
    distance_relative: Positive


def place_body(simulation: Simulation, name: str, pose: ArrayLike) -> None:
    simulation.set_body_state(name, pose, np.zeros(6))


def push_body(simulation: Simulation, name: str, force: ArrayLike, seconds: float) -> Rollout:
    simulation.set_force(name, force)
    rollout = wait(simulation, seconds)
    simulation.set_force(name, np.zeros(3))
    return rollout


def tilt_deg(poses: Array) -> Array:
    """How far each pose's z axis leans from the vertical."""
    return np.degrees(2 * np.arctan2(np.hypot(poses[..., 4], poses[..., 5]), np.hypot(poses[..., 3], poses[..., 6])))


def friction_acts(
    simulation: Simulation, name: str, rest: Array, heading: Array, mass: float, grip_m_s2: float, limits: SlipLimits
) -> list[Criterion]:
    """Below μmg it stays at `rest`; above, it slides as far as Newton says. `grip_m_s2` is μg."""

    def moved(factor: float, seconds: float) -> tuple[float, float]:
        place_body(simulation, name, rest)
        start = wait(simulation, _LAND_S).pose(name)[-1, :2]
        poses = push_body(simulation, name, factor * mass * grip_m_s2 * heading, seconds).pose(name)
        return float(np.linalg.norm(poses[-1, :2] - start)), len(poses) * simulation.dt

    (creep, _), (distance, seconds) = (
        moved(limits.hold_factor, limits.hold_s),
        moved(limits.slide_factor, limits.slide_s),
    )
    expected = (limits.slide_factor - 1) * grip_m_s2 * seconds**2 / 2
    return [
        noted("slip_force_n", mass * grip_m_s2),
        below("creep_m", creep, limits.creep_m),
        noted("distance_m", distance),
        below("distance_relative_error", relative_error(distance, expected), limits.distance_relative),
    ]


def rebound(simulation: Simulation, name: str, rest: Array, height_m: float, gravity: float) -> float:
    """Drop it from above `rest`. The restitution is the root of the first bounce's height over the drop's."""
    place_body(simulation, name, np.add(rest, (0, 0, height_m, 0, 0, 0, 0)))
    heights = wait(simulation, 2.1 * np.sqrt(2 * height_m / gravity)).pose(name)[:, 2] - rest[2]
    landed = np.flatnonzero(np.diff(heights) >= 0)
    return float(np.sqrt(heights[landed[0] + 1 :].max().clip(0) / height_m)) if landed.size else np.nan
