"""The ways in which a learner's flat vector commands a robot, which Gymnasium and datasets share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from refscene.episodes.simulation.actions import ControlMode, RobotAction
from refscene.episodes.simulation.grippers import most_grip_force
from refscene.episodes.simulation.joint_layout import JointLayout
from refscene.robot.model import Robot
from refscene.scene.pose import matrix_of, quaternion, rotation, transform
from refscene.scene.schema import RobotPlacement
from refscene.scene.values import Array

ActionKind = Literal["joint", "joint_delta", "ee_pose", "ee_delta"]
ACTION_KINDS: tuple[ActionKind, ...] = get_args(ActionKind)
_JOINT_STEP_RAD, _STEP_M, _TURN_RAD = 0.25, 0.1, 0.5
"""The largest change of one action: of a joint's target, and of the hand's position and orientation along an axis."""
_REACH_M = 1.5
_CLOSED = 0.05
"""The gripper entry below which a grip force applies."""


@dataclass(frozen=True)
class ActionSpace:
    """The meaning of one robot's part of a flat action: the arm's entries, the gripper's, and perhaps a grip force.

    A delta is a change of the last command, not of the measured state. So the same actions give the same commands on
    every engine, and an action of zeros holds the arm still under any load.
    """

    kind: ActionKind
    with_force: bool
    layout: JointLayout
    robot: Robot | None = None
    """The robot's model. Only `joint` and `joint_delta` without a force can do without it and `placement`."""
    placement: RobotPlacement | None = None

    @cached_property
    def _entries(self) -> dict[str, tuple[float, float]]:
        """The name and the bounds of each entry."""
        joints, base = self.layout.names[:-1], self.placement.base.position if self.placement else (0, 0, 0)
        arm = {
            "joint": dict(zip(joints, self.layout.joint_limits, strict=False)),
            "joint_delta": {f"delta_{name}": (-_JOINT_STEP_RAD, _JOINT_STEP_RAD) for name in joints},
            "ee_pose": {axis: (at - _REACH_M, at + _REACH_M) for axis, at in zip("xyz", base, strict=True)}
            | {f"q{axis}": (-1.0, 1.0) for axis in "wxyz"},
            "ee_delta": {f"delta_{axis}": (-_STEP_M, _STEP_M) for axis in "xyz"}
            | {f"delta_r{axis}": (-_TURN_RAD, _TURN_RAD) for axis in "xyz"},
        }[self.kind]
        force = {"grip_force": (0.0, most_grip_force(self.robot))} if self.with_force and self.robot else {}
        return {**arm, "gripper": (0.0, 1.0), **force}

    @property
    def names(self) -> list[str]:
        return list(self._entries)

    @cached_property
    def bounds(self) -> Array:
        """The lower bounds and the upper bounds, as two rows."""
        return np.transpose(list(self._entries.values()))

    def to_unit(self, vector: Array) -> Array:
        """Map each entry from its bounds to [-1, 1]."""
        lower, upper = self.bounds
        return 2 * (vector - lower) / (upper - lower) - 1

    def from_unit(self, unit: Array) -> Array:
        """Map each entry from [-1, 1] back to its bounds."""
        lower, upper = self.bounds
        return lower + (unit + 1) / 2 * (upper - lower)

    def pose_of(self, command: Array) -> Array:
        """Return the 4 × 4 pose in the world to which joint targets send the tool centre point, or a stack of them."""
        assert self.robot and self.placement
        return self.placement.base.matrix() @ self.robot.tcp_pose(command[..., : self.layout.arm_joints])

    def encode(self, commands: Array, forces: Array) -> Array:
        """Turn joint targets into actions, with one row fewer.

        Args:
            commands: The targets that were in force at the start, and then those of each action, as rows.
            forces: The grip force of each action, which is 0 where the fingers follow their targets.
        """
        vectors = self.layout.vector(commands)
        arm = np.diff(vectors[:, :-1], axis=0) if self.kind == "joint_delta" else vectors[1:, :-1]
        if self.kind in ("ee_pose", "ee_delta"):
            poses = self.pose_of(commands)
            positions, turns = poses[:, :3, 3], np.array(list(map(quaternion, poses)))
            if self.kind == "ee_pose":  # w is near 0 for a hand that points down, so x settles the sign
                arm = np.hstack([positions, turns * np.where(turns[:, [1]] < 0, -1, 1)])[1:]
            else:
                steps = rotation(turns[1:]) * rotation(turns[:-1]).inv()
                arm = np.hstack([np.diff(positions, axis=0), steps.as_rotvec()])
        return np.column_stack([arm, vectors[1:, -1], *([forces] if self.with_force else [])])

    def decode(self, name: str, vector: Array, command: Array, pose: Array | None) -> tuple[RobotAction, Array | None]:
        """Turn a vector into a robot's action.

        Args:
            name: The robot's name.
            vector: The entries, in their own units.
            command: The joint targets that are in force.
            pose: The pose that the last call returned, or None to take that of `command`.

        Returns:
            The action, and the 4 × 4 pose that it asks for, if it asks for one.
        """
        count = len(vector) - 1 - self.with_force
        arm, opening, force = vector[:count], vector[count], vector[-1] if self.with_force else 0.0
        action = (
            RobotAction(name, grip_force=force)
            if force > 0 and opening < _CLOSED
            else RobotAction(name, gripper=opening)
        )
        if self.kind in ("joint", "joint_delta"):
            action.joint_names = self.layout.names[:-1]
            action.joint_positions = arm + command[:count] if self.kind == "joint_delta" else arm
            return action, None
        if self.kind == "ee_pose":  # a quaternion of zeros has no direction, so it keeps the orientation
            pose = matrix_of(arm) if arm[3:].any() else transform(arm[:3], self.pose_of(command)[:3, :3])
        else:
            from scipy.spatial.transform import Rotation

            last = self.pose_of(command) if pose is None else pose
            pose = transform(last[:3, 3] + arm[:3], Rotation.from_rotvec(arm[3:]).as_matrix() @ last[:3, :3])
        action.control_mode, action.ee_pose = ControlMode.EE_POSE, np.concatenate([pose[:3, 3], quaternion(pose)])
        return action, pose
