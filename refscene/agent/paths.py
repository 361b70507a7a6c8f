"""Turn a goal pose into joint commands, one for each step."""

import math
from functools import lru_cache

import numpy as np

from refscene.agent.refusal import ToolRefusal
from refscene.agent.safety import RATE_HZ, STEP_RAD
from refscene.robot.ik import IkSettings, solve_ik
from refscene.robot.model import Robot
from refscene.scene.pose import transform
from refscene.scene.values import Array

_IK = IkSettings(iterations=60, damping=0.03, position_tolerance_m=1e-3, orientation_tolerance_rad=1e-2)
_CONVERGED = 2e-4
_KNOT_M, _KNOT_RAD = 0.04, 0.25
_TOWARDS_HOME = 0.08
"""Each knot's IK search starts this fraction nearer home, which keeps the redundant joint from winding up."""
_JUMP_RAD = 0.7
_PEAK_TO_MEAN = 1.5
"""The ratio of smoothstep's peak speed to its mean speed."""
_STEP_FRACTION = 0.9
"""The fraction of the safety layer's step limit that a path may use."""
_FARTHEST_M = 3.0


@lru_cache(maxsize=64)
def _line(robot: Robot, start: bytes, goal: bytes, home: tuple[float, ...]) -> Array:
    from scipy.spatial.transform import Rotation

    knots, end = [np.frombuffer(start)], np.frombuffer(goal).reshape(4, 4)
    begin = robot.tcp_pose(knots[0])
    offset, turn = end[:3, 3] - begin[:3, 3], Rotation.from_matrix(end[:3, :3] @ begin[:3, :3].T).as_rotvec()
    if (distance := float(np.linalg.norm(offset))) > _FARTHEST_M:
        raise ToolRefusal("unreachable", "The pose is far beyond the arm's reach.", distance, "m")
    length = max(distance / _KNOT_M, float(np.linalg.norm(turn)) / _KNOT_RAD)
    fractions = np.linspace(0, 1, 1 + max(1, math.ceil(length)))[1:]
    pull = _TOWARDS_HOME * length / len(fractions)
    for fraction, axes in zip(fractions, Rotation.from_rotvec(np.outer(fractions, turn)).as_matrix(), strict=True):
        pose = transform(begin[:3, 3] + fraction * offset, axes @ begin[:3, :3])
        found = solve_ik(robot, pose, knots[-1] + pull * (home - knots[-1]), _IK, _CONVERGED)
        where = f"at {fraction:.0%} of the straight way there"
        if found.position_error_m >= _IK.position_tolerance_m:
            raise ToolRefusal("unreachable", f"The hand cannot be where it must {where}.", found.position_error_m, "m")
        if not found.reached:
            raise ToolRefusal("unreachable", f"The hand cannot turn so {where}.", found.orientation_error_rad, "rad")
        if (jump := float(np.abs(found.arm - knots[-1]).max())) > _JUMP_RAD:
            raise ToolRefusal("unreachable", f"The arm would have to flip {where}.", jump, "rad")
        knots.append(found.arm)
    return np.array(knots)


def line(robot: Robot, start: Array, tcp_to_base: Array, home: tuple[float, ...]) -> Array:
    """Return joint vectors (knots), from `start` on, between which the TCP goes straight and turns evenly.

    The array is cached, so the caller must not change it.
    """
    return _line(robot, start.tobytes(), tcp_to_base.tobytes(), home)


@lru_cache
def reach_down(robot: Robot) -> float:
    """Return how far from its base a robot with a `home` can point its hand down, 18 cm above that base."""
    arm, down = np.array(robot.spec.home), np.diag([1.0, -1.0, -1.0])
    reach = float(robot.tcp_pose(arm)[0, 3])
    while (found := solve_ik(robot, transform((reach + 0.01, 0, 0.18), down), arm, _IK)).reached:
        arm, reach = found.arm, reach + 0.01
    return round(reach, 2)


def timed(robot: Robot, knots: Array, speed_m_s: float, share: float = 1.0) -> Array:
    """Resample the knots into a row of joint commands for each step, eased at both ends, at a share of the speed."""
    travel = np.linalg.norm(np.diff(robot.tcp_pose(knots)[:, :3, 3], axis=0), axis=1)
    steps = np.maximum(
        RATE_HZ * travel / speed_m_s, np.abs(np.diff(knots, axis=0)).max(axis=1) / (_STEP_FRACTION * STEP_RAD)
    )
    marks = np.append(0, np.cumsum(steps / share + 1e-9))
    fractions = np.linspace(0, 1, 1 + math.ceil(_PEAK_TO_MEAN * marks[-1]))[1:]
    return np.column_stack(
        [np.interp(marks[-1] * fractions**2 * (3 - 2 * fractions), marks, joint) for joint in knots.T]
    )
