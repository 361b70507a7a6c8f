"""Experiments that measure the friction and restitution of a free body on a level surface."""

import numpy as np
from numpy.typing import ArrayLike

from refscene.checks.record import Criterion, below, noted, relative_error
from refscene.checks.rollout import Rollout, wait
from refscene.engines.protocol import Simulation
from refscene.scene.values import Array, Duration, Fraction, Frozen, Positive

_LAND_S = 0.1


class SlipLimits(Frozen):
    """The settings and limits of `friction_acts`, which pushes a free body below and then above its slip force μmg.

    Examples:
        >>> from refscene import kit
        >>> limits = kit.SlipLimits(
        ...     hold_factor=0.5, hold_s=0.5, creep_m=0.001, slide_factor=1.5, slide_s=0.25, distance_relative=0.15
        ... )
    """

    hold_factor: Fraction
    """The force of the first push, which must not move the body, as a fraction of the slip force."""
    hold_s: Duration
    """The duration of the first push."""
    creep_m: Positive
    """The limit on how far the body moves during the first push."""
    slide_factor: Positive
    """The force of the second push, as a multiple of the slip force. Make it more than 1, so the body slides."""
    slide_s: Duration
    """The duration of the second push."""
    distance_relative: Positive
    """The limit on the relative error of the distance slid, against the distance that Newton's law predicts."""


def place_body(simulation: Simulation, name: str, pose: ArrayLike) -> None:
    """Put a free body at a pose, at rest. The simulation does not step.

    Args:
        simulation: The loaded scene.
        name: The name of a moving body that has no joint.
        pose: The pose in the world frame, as (x, y, z, qw, qx, qy, qz) in metres.

    Examples:
        ```python
        kit.place_body(simulation, "cube", (0.4, 0.0, 0.025, 1, 0, 0, 0))
        ```
    """
    simulation.set_body_state(name, pose, np.zeros(6))


def push_body(simulation: Simulation, name: str, force: ArrayLike, seconds: float) -> Rollout:
    """Apply a steady force to a body's centre of mass while the simulation runs, then remove the force.

    Args:
        simulation: The loaded scene.
        name: The body's name.
        force: The force (x, y, z) in the world frame, in newtons.
        seconds: The duration of the push, in simulated time.

    Returns:
        The rollout of the push.

    Examples:
        ```python
        push = kit.push_body(simulation, "cube", (2.0, 0, 0), seconds=0.25)
        final_x = push.pose("cube")[-1, 0]
        ```
    """
    simulation.set_force(name, force)
    rollout = wait(simulation, seconds)
    simulation.set_force(name, np.zeros(3))
    return rollout


def tilt_deg(poses: Array) -> Array:
    """Return the angle between the vertical and the z axis of each pose (x, y, z, qw, qx, qy, qz)."""
    return np.degrees(2 * np.arctan2(np.hypot(poses[..., 4], poses[..., 5]), np.hypot(poses[..., 3], poses[..., 6])))


def friction_acts(
    simulation: Simulation, name: str, rest: Array, heading: Array, mass: float, grip_m_s2: float, limits: SlipLimits
) -> list[Criterion]:
    """Measure whether a free body holds below its slip force μmg, and slides as Newton's law predicts above it.

    The body is put at `rest` before each of the two pushes, and stays where the second one leaves it.

    Args:
        simulation: The loaded scene.
        name: The name of a moving body that has no joint.
        rest: The world pose (x, y, z, qw, qx, qy, qz) at which the body rests on a level surface.
        heading: The direction of the pushes, as a level unit vector in a numpy array (x, y, 0). The way must be clear.
        mass: The mass that the body should have, in kilograms.
        grip_m_s2: The product μg, where μ is the larger of the body's and the surface's friction coefficients.
        limits: The forces and durations of the pushes, and the limits on the motion.

    Returns:
        The criteria, for `Check.of`.

    Examples:
        ```python
        rest, heading = np.array([0.4, 0, 0.025, 1, 0, 0, 0]), np.array([1.0, 0, 0])
        mass, grip = trial.theta("cube.mass"), trial.theta("cube.contact_friction") * trial.scene.physics.gravity
        criteria = kit.friction_acts(simulation, "cube", rest, heading, mass, grip, limits.C2)
        check = kit.Check.of("C2", "the cube slips at μmg", *criteria)
        ```
    """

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
    """Drop a free body onto a level surface, and measure the restitution of the bounce.

    Args:
        simulation: The loaded scene.
        name: The name of a moving body that has no joint.
        rest: The world pose (x, y, z, qw, qx, qy, qz) at which the body rests on the surface.
        height_m: The height above `rest` that the body is dropped from.
        gravity: The scene's acceleration of gravity, in m/s².

    Returns:
        The square root of the first bounce's height over the drop's height, or NaN if the body never landed.

    Examples:
        ```python
        measured = kit.rebound(simulation, "cube", rest, height_m=0.1, gravity=trial.scene.physics.gravity)
        error = abs(measured - trial.theta("cube.restitution"))
        check = kit.Check.of("C3", "the cube bounces by its restitution", kit.below("error", error, 0.05))
        ```
    """
    place_body(simulation, name, np.add(rest, (0, 0, height_m, 0, 0, 0, 0)))
    heights = wait(simulation, 2.1 * np.sqrt(2 * height_m / gravity)).pose(name)[:, 2] - rest[2]
    landed = np.flatnonzero(np.diff(heights) >= 0)
    return float(np.sqrt(heights[landed[0] + 1 :].max().clip(0) / height_m)) if landed.size else np.nan
