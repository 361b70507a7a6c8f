"""A scripted motion: waypoints in joint space, and the targets that follow them step by step."""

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
            end = robot.with_fingers(waypoint.arm, waypoint.finger_opening_m)
            moving = max(1, round(waypoint.timing.move_s / dt))
            steps = moving + round(waypoint.timing.dwell_s / dt)
            part = np.minimum(np.arange(1, steps + 1) / moving, 1.0)
            # Smoothstep: after a linear ramp, the arm still lags by millimetres when the dwell ends.
            rows.append(start + np.outer(part**2 * (3 - 2 * part), end - start))
            phases += [waypoint.name] * steps
            start = end
        return np.vstack(rows), np.array(phases)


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
