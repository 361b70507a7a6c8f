"""The motions of the reference policies: a hand that points down, and follows straight lines at exact speeds."""

import math
from collections.abc import Generator, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from refscene.episodes.simulation.actions import RobotAction
from refscene.robot.ik import IkSettings, solve_ik
from refscene.robot.model import Robot
from refscene.scene.pose import matrix_of
from refscene.scene.schema import RobotPlacement
from refscene.scene.values import Array

Result = TypeVar("Result")
Motion = Generator[RobotAction, None, Result]
"""A generator that yields one action for each control step."""
_IK = IkSettings(iterations=200, damping=0.02, position_tolerance_m=1e-3, orientation_tolerance_rad=1e-2)
_CONVERGED = 2e-5
_CRUISE_S, _BRAKING_M_S2 = 0.08, 4.0


class Hand:
    """One arm's planned pose, and what its policy has last observed.

    Attributes:
        position (Array): The planned position of the tool centre point, in the world frame.
        seen (dict[str, Any]): The latest observation's data.
    """

    def __init__(self, robot: Robot, placement: RobotPlacement, period_s: float, seen: dict[str, Any]) -> None:
        self._robot, self._placement, self.period_s, self.seen = robot, placement, period_s, seen
        self._to_base, self._names = np.linalg.inv(placement.base.matrix()), [joint.name for joint in robot.arm]
        self._arm = np.array(self.felt["joint_positions"][: len(robot.arm)])
        self._widest = sum(finger.limits[1] for finger in robot.fingers)
        self._grip: dict[str, Any] = {}

    @property
    def felt(self) -> dict[str, Array]:
        """The robot's own readings in the latest observation."""
        return self.seen["robot"][self._placement.name]

    def place_of(self, name: str) -> tuple[Array, float]:
        """Return an object's observed position, and the heading of its x axis in radians."""
        axes = self.axes_of(name)
        return np.array(self.seen["object"][name]["position"]), math.atan2(axes[1, 0], axes[0, 0])

    def axes_of(self, name: str) -> Array:
        return matrix_of(np.array([0, 0, 0, *self.seen["object"][name]["rotation"]]))[:3, :3]

    def load(self) -> Array:
        """Return the wrist's force and its torque about the tool centre point, as two rows in the world's axes."""
        return np.reshape(self.felt["wrist_wrench"], (2, 3)) @ matrix_of(self.felt["ee_pose"])[:3, :3].T

    def open(self, gap_m: float) -> None:
        self._grip = {"gripper": min(gap_m / self._widest, 1.0)}

    def squeeze(self, force: float) -> None:
        self._grip = {"grip_force": force}

    def _solved(self, position: Array, heading: float, start: ArrayLike) -> Array:
        pose = matrix_of(np.array([*position, 0.0, math.cos(heading / 2), math.sin(heading / 2), 0.0]))
        return solve_ik(self._robot, self._to_base @ pose, start, _IK, _CONVERGED).arm

    def _command(self, arm: Array) -> RobotAction:
        """Command the next joint positions. A drive trails its target by damping / stiffness, so the target leads."""
        drive = self._robot.spec.arm_drive
        targets, self._arm = arm + drive.damping / drive.stiffness * (arm - self._arm) / self.period_s, arm
        return RobotAction(self._placement.name, joint_names=self._names, joint_positions=targets, **self._grip)

    def _shares(self, seconds: float) -> Array:
        time = np.linspace(0, 1, max(1, round(seconds / self.period_s)) + 1)[1:]
        return time**3 * (10 - 15 * time + 6 * time**2)

    def reach(self, position: Array, heading: float, seconds: float = 1.4) -> Motion[None]:
        """Go to a pose in joint space. The fingers close across `heading`, which is in radians."""
        start, end = self._arm, self._solved(position, heading, self._placement.home)
        self.position, self._heading = position, heading
        for share in self._shares(seconds):
            yield self._command(start + share * (end - start))

    def through(self, positions: Iterable[Array]) -> Motion[None]:
        """Pass through one position in each control step, without turning."""
        for self.position in positions:
            yield self._command(self._solved(self.position, self._heading, self._arm))

    def move(self, position: Array, seconds: float) -> Motion[None]:
        """Go to a position in a straight line, from rest to rest."""
        return self.through(self.position + np.outer(self._shares(seconds), position - self.position))

    def shift(self, offset: ArrayLike, seconds: float) -> Motion[None]:
        return self.move(self.position + offset, seconds)

    def wait(self, seconds: float) -> Motion[None]:
        for _ in self._shares(seconds):
            yield self._command(self._arm)

    def weigh(self, seconds: float) -> Motion[Array]:
        """Hold still, and return the mean of `load`."""
        loads = []
        for action in self.wait(seconds):
            yield action
            loads.append(self.load())
        return np.mean(loads, axis=0)

    def stroke(self, speed: float, length: float) -> Motion[None]:
        """Speed up along +y so as to have `speed` after `length`, and then brake harder than what is pushed can."""
        rise_s, brake_s = 2 * (length / speed - _CRUISE_S), speed / _BRAKING_M_S2
        before, after = (math.ceil(seconds / self.period_s) for seconds in (rise_s + _CRUISE_S, brake_s))
        time = rise_s + _CRUISE_S + self.period_s * np.arange(1 - before, after + 1)
        share, braking = (time / rise_s).clip(0, 1), (time - rise_s - _CRUISE_S).clip(0, brake_s)
        distance = rise_s * (share**3 - share**4 / 2) + (time - rise_s).clip(0, _CRUISE_S) + braking
        distance = speed * distance - _BRAKING_M_S2 * braking**2 / 2
        return self.through(self.position + np.outer(distance, (0, 1, 0)))
