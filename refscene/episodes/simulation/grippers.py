"""Set the fingers' drive targets from their measured positions, to grip with a force or to stay within the drives."""

import numpy as np

from refscene.robot.model import Robot
from refscene.scene.values import Array

_USABLE = 0.985
"""The share of its largest force that a finger's drive may use. At the limit, PhysX lets a gripped body creep."""


class Grippers:
    """The force control of all the grippers of a scene.

    Args:
        robot: The model that the robots share.
        columns: The indices of each robot's fingers in the engine's joint vectors, by the robot's name.
        limited: Whether position commands too are kept from saturating the drives.

    Attributes:
        forces (dict[str, float]): The commanded force of each robot that grips by force, in newtons.
    """

    def __init__(self, robot: Robot, columns: dict[str, Array], limited: bool) -> None:
        self._columns, self._limited = columns, limited and bool(robot.fingers)
        self._stiffness, self._most = robot.spec.finger_drive.stiffness, most_grip_force(robot)
        self.forces: dict[str, float] = {}

    @property
    def are_active(self) -> bool:
        """Whether `targets` has anything to change."""
        return self._limited or bool(self.forces)

    def targets(self, commanded: Array, measured: Array) -> Array:
        """Return the drive targets of one step, given the commanded ones and the measured joint positions."""
        targets = commanded.copy()
        for robot, fingers in self._columns.items():
            if robot in self.forces:  # one target for both fingers, so that they keep the object between them
                targets[fingers] = measured[fingers].mean() - min(self.forces[robot], self._most) / self._stiffness
            elif self._limited:
                targets[fingers] = np.maximum(targets[fingers], measured[fingers].mean() - self._most / self._stiffness)
        return targets


def most_grip_force(robot: Robot) -> float:
    """Return the largest force in newtons that a robot's fingers can be commanded to."""
    return _USABLE * min((robot.drive(finger).max_effort or np.inf for finger in robot.fingers), default=0.0)
