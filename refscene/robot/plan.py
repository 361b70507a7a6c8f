"""A scripted motion: waypoints in joint space, and the targets that follow them step by step."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from refscene.robot.clearance import spheres_of
from refscene.robot.model import Robot
from refscene.scene.distance import Obstacle
from refscene.scene.pose import apply
from refscene.scene.schema import RobotPlacement
from refscene.scene.values import Array, Duration, Frozen, Name, NonNegative, Vec3

_SPHERES_PER_LINK = 8
_POSES_PER_RAD = 30
_SMOOTHSTEP_PEAK = 1.5
"""The ratio of a smoothstep's top speed to its mean speed."""


class Timing(Frozen):
    """The duration of the move to a waypoint, and of the pause there.

    Examples:
        >>> from refscene import kit
        >>> timing = kit.Timing(move_s=1.5, dwell_s=0.4)
    """

    move_s: Duration
    """The time that the joint targets take to move from the previous waypoint, easing in and out."""
    dwell_s: Annotated[NonNegative, Field(le=600)]
    """The time for which the targets then stay still, so that the arm can catch up and settle."""


class Waypoint(Frozen):
    """One stop of a `Plan`: the joint positions that the robot moves to, and how long the move takes.

    Examples:
        ```python
        result = kit.solve_ik(robot, tcp_to_base, placement.home, settings)
        above = kit.Waypoint(
            name="above",
            tcp=(0.4, 0.0, 0.2),
            arm=tuple(result.arm.round(6)),
            finger_opening_m=0.04,
            timing=kit.Timing(move_s=1.5, dwell_s=0.4),
        )
        ```
    """

    name: Name
    """The waypoint's name, which a rollout gives as the phase of the steps that move to it and dwell there."""
    tcp: Vec3
    """The intended position of the tool centre point in the world frame, in metres. The motion follows `arm`."""
    arm: tuple[float, ...]
    """The positions of the arm's joints from the base outwards, in radians, without the fingers."""
    finger_opening_m: NonNegative
    """The target distance of each finger from closed. To squeeze an object, go below half its width."""
    timing: Timing
    """The duration of the move to the waypoint, and of the pause there."""
    lean: tuple[float, ...] | None = None
    """A feed-forward offset that is added to each joint target of `arm` to bear a load, in radians, or None.

    A position drive is a spring, so an arm that pushes a heavy object stops short of its target. An offset of each
    joint's expected torque divided by the drive's stiffness makes the loaded arm come to rest at `arm`.

    The load follows from θ, so nothing that an agent sees may use the offset. `Family.episode_task` gets its plans
    without it, and the `waypoints` policy refuses a plan that has one.
    """


class Plan(Frozen):
    """A scripted motion of one robot, which starts from its home pose and passes through waypoints in joint space.

    Return plans in `Sample.plans`, and play them in a check with `Arm.follow`.

    Examples:
        ```python
        plan = kit.Plan(robot="robot", waypoints=(above, grasp, lift), measured={"ik_error_m": 0.0002})
        return kit.Sample(scene, plans={"lift": plan})
        ```
    """

    robot: Name
    """The name of the robot in `Scene.robots` that makes the motion."""
    waypoints: tuple[Waypoint, ...]
    """The waypoints, in the order in which the robot visits them."""
    measured: dict[str, float]
    """Named numbers that the planner measured, such as the least clearance. They are kept in the ground truth."""

    def waypoint(self, name: str) -> Waypoint:
        """Return the plan's waypoint of this name."""
        return {waypoint.name: waypoint for waypoint in self.waypoints}[name]

    def targets(self, robot: Robot, placement: RobotPlacement, dt: float) -> tuple[Array, Array]:
        """Compute the joint targets of every step of the motion, with each waypoint's `lean` added.

        Args:
            robot: The robot's model.
            placement: The robot's entry in `Scene.robots`, which gives the home pose.
            dt: The duration of one step, in seconds.

        Returns:
            The joint vectors with shape (steps, joints), and the name of the waypoint that each step heads for.
        """
        start, rows, phases = robot.home(placement), [], []
        for waypoint in self.waypoints:
            end = robot.with_fingers(np.add(waypoint.arm, waypoint.lean or 0), waypoint.finger_opening_m)
            rows.append(eased(start, end, waypoint.timing, dt))
            phases += [waypoint.name] * len(rows[-1])
            start = end
        return np.vstack(rows), np.array(phases)


def eased(start: Array, end: Array, timing: Timing, dt: float) -> Array:
    """Interpolate from `start` to `end` by a smoothstep, with a row for each step of the move and of its dwell."""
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
    """Return the least distance from the arm to an obstacle along a move in joint space, and that obstacle's name.

    The distance is in metres, and is negative for an overlap. The hand and fingers count only if `gripper` is true.
    """
    start, end = np.array(move)
    count = 2 + int(np.abs(end - start).max() * _POSES_PER_RAD)
    frames = placement.base.matrix() @ robot.chain_poses(np.linspace(start, end, count))
    origins = frames[..., :3, 3]
    groups: list[tuple[Array, Any]] = [
        (np.linspace(origins[:, :-1], origins[:, 1:], _SPHERES_PER_LINK), robot.spec.arm_radius_m)
    ]
    if spheres := spheres_of(robot):
        # The base stands on something, and what the first joint turns stays at its height.
        moving = np.flatnonzero(spheres.joints[: spheres.of_arm] > 1)
        centers = apply(
            placement.base.matrix(), spheres.centers(np.linspace(start, end, count))[:, moving].reshape(-1, 3)
        )
        groups = [(centers, np.tile(spheres.radii[moving], count))]
    if gripper:
        lattice = np.mgrid[0:1:4j, 0:1:9j, 0:1:4j].reshape(3, -1).T
        grid = np.vstack([low + lattice * np.subtract(high, low) for low, high in robot.spec.gripper_boxes_m])
        groups.append((grid @ frames[:, -1, :3, :3].mT + origins[:, -1:], 0.0))
    return min(
        (float((obstacle.distance(points.reshape(-1, 3)) - radius).min()), obstacle.name)
        for points, radius in groups
        for obstacle in obstacles
    )


def _least_seconds(robot: Robot, change: Array) -> Array:
    """Return the shortest duration of a move that keeps every joint within its top speed.

    PhysX enforces those speeds and MuJoCo cannot, so the engines would disagree on a faster plan.
    """
    return (_SMOOTHSTEP_PEAK * np.abs(change) / [joint.max_velocity or np.inf for joint in robot.arm]).max(axis=-1)


def speed_fraction(robot: Robot, placement: RobotPlacement, waypoints: Sequence[Waypoint]) -> float:
    """Return the largest fraction of its top speed that any joint needs to follow the waypoints."""
    changes = np.diff([placement.home, *(waypoint.arm for waypoint in waypoints)], axis=0)
    return float((_least_seconds(robot, changes) / [waypoint.timing.move_s for waypoint in waypoints]).max())


def unhurried(robot: Robot, change: Array, timing: Timing) -> Timing:
    """Return the timing, lengthened if moving the joints by `change` would take one past its top speed."""
    return Timing(move_s=max(timing.move_s, math.ceil(20 * _least_seconds(robot, change)) / 20), dwell_s=timing.dwell_s)
