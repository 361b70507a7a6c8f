"""One robot's state or action as the flat vector that learners take: the arm's joints, then the gripper from 0 to 1."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from refscene.episodes.simulation.actions import RobotAction
from refscene.scene.values import Array, Frozen


class JointLayout(Frozen):
    """A robot's driven joints, and the mapping between their positions and the flat vector."""

    joint_names: tuple[str, ...]
    joint_limits: tuple[tuple[float, float], ...]
    arm_joints: int
    """The number of the arm's joints, which come before the fingers'."""

    @classmethod
    def of(cls, robot_data: Mapping[str, Any]) -> "JointLayout":
        """Read the layout from a robot observer's data."""
        return cls.model_validate({name: robot_data[name] for name in cls.model_fields})

    @property
    def names(self) -> list[str]:
        """The names of the flat vector's entries."""
        return [*self.joint_names[: self.arm_joints], "gripper"]

    @property
    def bounds(self) -> Array:
        """The flat vector's lower bounds and its upper bounds, as two rows."""
        return _columns((*self.joint_limits[: self.arm_joints], (0.0, 1.0))).copy()

    def vector(self, joint_positions: Array) -> Array:
        """Convert the positions of all driven joints, or rows of them, to the flat vector."""
        lower, upper = _columns(self.joint_limits[self.arm_joints :])
        shares = (joint_positions[..., self.arm_joints :] - lower) / (upper - lower)
        opening = np.add.reduce(shares, axis=-1, keepdims=True) / max(len(lower), 1)  # `mean` takes five times as long
        return np.concatenate([joint_positions[..., : self.arm_joints], opening.clip(0, 1)], axis=-1)

    def joint_positions(self, vector: Array) -> Array:
        """Convert a flat vector to the positions of all driven joints."""
        lower, upper = _columns(self.joint_limits[self.arm_joints :])
        return np.append(vector[:-1], lower + vector[-1] * (upper - lower))

    def to_unit(self, vector: Array) -> Array:
        """Map each entry of a flat vector from its bounds to [-1, 1]."""
        lower, upper = self.bounds
        return 2 * (vector - lower) / (upper - lower) - 1

    def from_unit(self, unit: Array) -> Array:
        """Map each entry of a vector from [-1, 1] back to its bounds."""
        lower, upper = self.bounds
        return lower + (unit + 1) / 2 * (upper - lower)

    def action(self, robot_name: str, vector: Array) -> RobotAction:
        """Make the action that commands a robot to a flat vector."""
        return RobotAction(robot_name, joint_names=self.names[:-1], joint_positions=vector[:-1], gripper=vector[-1])


@cache
def _columns(limits: tuple[tuple[float, float], ...]) -> Array:
    return np.reshape(limits, (-1, 2)).T
