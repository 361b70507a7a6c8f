"""A scripted motion: waypoints in joint space, and the targets that follow them step by step."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from refscene.robot.model import Robot
from refscene.scene.distance import Obstacle
from refscene.scene.schema import RobotPlacement
from refscene.scene.values import Array, Duration, Frozen, Name, NonNegative, Vec3

_SPHERES_PER_LINK = 8
_POSES_PER_RAD = 30
_SMOOTHSTEP_PEAK = 1.5
"""Its top speed over its mean speed."""


class Timing(Frozen):
    move_s: Duration
    dwell_s: Annotated[NonNegative, Field(le=600)]


class Waypoint(Frozen):
    name: Name
    tcp: Vec3
    """In the world."""
    arm: tuple[float, ...]
    finger_opening_m: NonNegative
    timing: Timing
    lean: tuple[float, ...] | None = None
    """Added to the arm's targets, to bear a load. It is worked out from θ: nothing that an agent sees may use it."""


class Plan(Frozen):
    """It starts from the robot's home."""

    robot: Name
    waypoints: tuple[Waypoint, ...]
    measured: dict[str, float]
    """What the planner's gates measured."""

    def waypoint(self, name: str) -> Waypoint:
        return {waypoint.name: waypoint for waypoint in self.waypoints}[name]

    def targets(self, robot: Robot, placement: RobotPlacement, dt: float) -> tuple[Array, Array]:
        """The joint targets of every step, and the name of the waypoint that each step heads for."""
        start, rows, phases = robot.home(placement), [], []
        for waypoint in self.waypoints:
            end = robot.with_fingers(np.add(waypoint.arm, waypoint.lean or 0), waypoint.finger_opening_m)
            rows.append(eased(start, end, waypoint.timing, dt))
            phases += [waypoint.name] * len(rows[-1])
            start = end
        return np.vstack(rows), np.array(phases)


def eased(start: Array, end: Array, timing: Timing, dt: float) -> Array:
    """A row for each step of a move and its dwell."""
    moving = max(1, round(timing.move_s / dt))
    part = np.minimum(np.arange(1, moving + round(timing.dwell_s / dt) + 1) / moving, 1.0)
    # Smoothstep: after a linear ramp, the arm still lags by millimetres when the dwell ends.
    return start + np.outer(part**2 * (3 - 2 * part), end - start)


def clearance(
    robot: Robot,
    placement: RobotPlacement,
    move: tuple[Sequence[float], Sequence[float]],
    obstacles: Sequence[Obstacle],
    *,
    gripper: bool,
) -> tuple[float, str]:
    """The least distance from the arm to an obstacle along a move in joint space, and that obstacle's name."""
    start, end = np.array(move)
    count = 2 + int(np.abs(end - start).max() * _POSES_PER_RAD)
    frames = placement.base.matrix() @ robot.chain_poses(np.linspace(start, end, count))
    origins = frames[..., :3, 3]
    groups = [(np.linspace(origins[:, :-1], origins[:, 1:], _SPHERES_PER_LINK), robot.spec.arm_radius_m)]
    if gripper:
        lattice = np.mgrid[0:1:4j, 0:1:9j, 0:1:4j].reshape(3, -1).T
        grid = np.vstack([low + lattice * np.subtract(high, low) for low, high in robot.spec.gripper_boxes_m])
        groups.append((grid @ frames[:, -1, :3, :3].mT + origins[:, -1:], 0.0))
    return min(
        (float(obstacle.distance(points.reshape(-1, 3)).min()) - radius, obstacle.name)
        for points, radius in groups
        for obstacle in obstacles
    )


def _least_seconds(robot: Robot, change: Array) -> Array:
    """For a move at the joints' top speeds. PhysX holds joints to those and MuJoCo cannot, so no plan may need more."""
    return (_SMOOTHSTEP_PEAK * np.abs(change) / [joint.max_velocity or np.inf for joint in robot.arm]).max(axis=-1)


def speed_fraction(robot: Robot, placement: RobotPlacement, waypoints: Sequence[Waypoint]) -> float:
    """The most of its top speed that any joint needs."""
    changes = np.diff([placement.home, *(waypoint.arm for waypoint in waypoints)], axis=0)
    return float((_least_seconds(robot, changes) / [waypoint.timing.move_s for waypoint in waypoints]).max())


def unhurried(robot: Robot, change: Array, timing: Timing) -> Timing:
    """The timing, made longer if the move would take a joint past its top speed."""
    return Timing(move_s=max(timing.move_s, math.ceil(20 * _least_seconds(robot, change)) / 20), dwell_s=timing.dwell_s)
