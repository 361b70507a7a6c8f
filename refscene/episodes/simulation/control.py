"""Check a requested action, and turn it into the joint targets that are dispatched."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from refscene.episodes.simulation.actions import ControlMode, RobotAction
from refscene.errors import ActionError, unknown
from refscene.robot.ik import IkSettings, solve_ik
from refscene.robot.model import Robot
from refscene.scene.pose import matrix_of
from refscene.scene.schema import RobotPlacement
from refscene.scene.values import Array

_IK = IkSettings(iterations=100, damping=0.05, position_tolerance_m=1e-3, orientation_tolerance_rad=1e-2)
_CONVERGED = 1e-4
_UNIT_TOLERANCE = 0.1
_FARTHEST_M = 1e3


@dataclass(frozen=True)
class Request:
    """A checked action for one robot. NaN stands for whatever the action left out."""

    robot: str
    """The robot's name."""
    joint_positions: Array
    """The requested target of each driven joint, the arm's and then the fingers', in radians or metres."""
    ee_pose: Array
    """The requested pose of the tool centre point in the world frame: x, y, z, qw, qx, qy, qz."""
    grip_force: float = math.nan
    """The requested force of each finger, in newtons. The fingers' targets are then those of a closed hand."""


class Control:
    """The translator from actions to joint targets, for all the robots of a scene."""

    def __init__(self, robot: Robot, placements: Mapping[str, RobotPlacement]) -> None:
        self._robot, self._arm = robot, len(robot.arm)
        self._to_base = {name: np.linalg.inv(placement.base.matrix()) for name, placement in placements.items()}
        self.joint_names = [joint.name for joint in robot.driven]
        self.limits = np.array([joint.limits for joint in robot.driven])

    def request(self, action: RobotAction) -> Request:
        """Check an action and put it in a fixed layout. An invalid action raises an `ActionError`."""
        if not isinstance(action.robot_name, str) or action.robot_name not in self._to_base:
            raise ActionError(unknown("robot", str(action.robot_name), self._to_base))
        if action.control_mode not in tuple(ControlMode):
            raise ActionError(unknown("control mode", str(action.control_mode), ControlMode))
        names, positions, pose = list(action.joint_names), np.full(len(self.limits), np.nan), np.full(7, np.nan)
        for name in names:
            if name not in self.joint_names:
                raise ActionError(unknown("joint", str(name), self.joint_names))
        if len(set(names)) < len(names):
            raise ActionError("joint_names has a joint twice.")
        columns = [self.joint_names.index(name) for name in names]
        positions[columns] = _numbers("joint_positions", action.joint_positions, len(names))
        if action.gripper is not None:
            if not np.isnan(positions[self._arm :]).all():
                raise ActionError("It has both gripper and finger joints. Give one of them.")
            lower, upper = self.limits[self._arm :].T
            positions[self._arm :] = lower + _numbers("gripper", [action.gripper], 1) * (upper - lower)
        force = math.nan
        if action.grip_force is not None:
            if not np.isnan(positions[self._arm :]).all():
                raise ActionError("It has grip_force and also gripper or finger joints. Give one of them.")
            if (force := float(_numbers("grip_force", [action.grip_force], 1)[0])) < 0:
                raise ActionError("grip_force cannot be negative. Open the fingers with gripper.")
            positions[self._arm :] = self.limits[self._arm :, 0]
        if action.control_mode == ControlMode.EE_POSE:
            pose = _numbers("ee_pose", action.ee_pose, 7)
            if np.abs(pose).max() > _FARTHEST_M or abs(np.linalg.norm(pose[3:]) - 1) > _UNIT_TOLERANCE:
                raise ActionError("ee_pose must be x, y, z in metres, and then a unit quaternion, w first.")
            if not np.isnan(positions[: self._arm]).all():
                raise ActionError("It has both ee_pose and joints of the arm. Give one of them.")
        elif action.ee_pose is not None:
            raise ActionError("ee_pose needs the control mode ee_pose.")
        return Request(action.robot_name, positions, pose, force)

    def command(self, request: Request, last: Array) -> tuple[Array, bool]:
        """Return the joint targets for a request, and whether its pose was within reach.

        The targets depend on the `last` command and on nothing that is measured, so all engines get the same ones.
        """
        command, reached = np.where(np.isnan(request.joint_positions), last, request.joint_positions), True
        if not np.isnan(request.ee_pose[0]):
            goal = self._to_base[request.robot] @ matrix_of(request.ee_pose)
            found = solve_ik(self._robot, goal, last[: self._arm], _IK, _CONVERGED)
            reached = found.reached
            if reached:
                command[: self._arm] = found.arm
        return command.clip(*self.limits.T), reached


def _numbers(key: str, values: Any, count: int) -> Array:
    try:
        numbers = np.asarray(values, dtype=float).ravel()
    except (TypeError, ValueError, OverflowError) as error:
        raise ActionError(f"{key} must be numbers.") from error
    if len(numbers) != count:
        raise ActionError(f"{key} has {len(numbers)} values, and needs {count}.")
    if not np.isfinite(numbers).all():
        raise ActionError(f"{key} has NaN or an infinity.")
    return numbers
