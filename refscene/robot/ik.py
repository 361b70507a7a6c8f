"""Inverse kinematics by damped least squares."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from refscene.robot.model import Robot
from refscene.scene.pose import apply
from refscene.scene.values import Array, Count, Frozen, Positive

_PATIENCE = 20
"""Iterations in which the error must shrink."""


class IkSettings(Frozen):
    iterations: Count
    damping: Positive
    position_tolerance_m: Positive
    orientation_tolerance_rad: Positive


@dataclass(frozen=True)
class IkResult:
    arm: Array
    position_error_m: float
    orientation_error_rad: float
    reached: bool


def jacobian(robot: Robot, chain_poses: Array) -> Array:
    """The TCP's linear, then angular, velocity in the base's frame, per unit speed of each arm joint."""
    tcp = apply(chain_poses[-1], robot.spec.tcp_offset_m)
    frames = chain_poses[[joint.kind != "fixed" for joint in robot.chain]]
    axes = np.einsum("nij,nj->ni", frames[:, :3, :3], [joint.axis for joint in robot.arm])
    turns = np.array([[joint.kind == "revolute"] for joint in robot.arm])
    return np.hstack([np.where(turns, _cross(axes, tcp - frames[:, :3, 3]), axes), axes * turns]).T


def solve_ik(
    robot: Robot, tcp_to_base: Array, start: ArrayLike, settings: IkSettings, converged: float = 1e-7
) -> IkResult:
    """The arm's pose near `start` that puts the TCP at a target, within the joint limits."""
    arm, earlier = np.array(start, dtype=float), np.inf
    for remaining in range(settings.iterations, -1, -1):
        poses = robot.chain_poses(arm)
        offset = tcp_to_base[:3, 3] - apply(poses[-1], robot.spec.tcp_offset_m)
        turn = _rotation_vector(tcp_to_base[:3, :3] @ poses[-1, :3, :3].T)
        error = np.concatenate([offset, turn])
        if not remaining or np.abs(error).max() < converged:
            break
        if remaining % _PATIENCE == 0:
            if error @ error > 0.9 * earlier:  # out of reach, or stuck on a limit
                break
            earlier = error @ error
        matrix = jacobian(robot, poses)
        step = matrix.T @ np.linalg.solve(matrix @ matrix.T + settings.damping**2 * np.eye(6), error)
        arm = np.clip(arm + step, robot.lower, robot.upper)
    distance, angle = float(np.linalg.norm(offset)), float(np.linalg.norm(turn))
    reached = distance < settings.position_tolerance_m and angle < settings.orientation_tolerance_rad
    return IkResult(arm, distance, angle, reached)


def _cross(first: Array, second: Array) -> Array:
    """numpy's own takes as long as the rest of an iteration, as does scipy's logarithm of a rotation."""
    return first[:, [1, 2, 0]] * second[:, [2, 0, 1]] - first[:, [2, 0, 1]] * second[:, [1, 2, 0]]


def _rotation_vector(matrix: Array) -> Array:
    axis = (matrix - matrix.T)[[2, 0, 1], [1, 2, 0]] / 2
    sine, cosine = math.hypot(*axis), (matrix.trace() - 1) / 2
    if cosine < -0.99:  # near a half turn, where `axis` vanishes
        return Rotation.from_matrix(matrix).as_rotvec()
    return axis * (math.atan2(sine, cosine) / sine if sine else 1.0)
