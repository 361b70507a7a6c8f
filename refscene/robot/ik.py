"""Inverse kinematics by damped least squares."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from refscene.robot.model import Robot
from refscene.scene.pose import apply
from refscene.scene.values import Array, Count, Frozen, Positive

_PATIENCE = 20
"""The number of iterations within which the squared error must shrink by a tenth, or the solver gives up."""


class IkSettings(Frozen):
    """The settings of `solve_ik`.

    Examples:
        >>> from refscene import kit
        >>> settings = kit.IkSettings(
        ...     iterations=300, damping=0.05, position_tolerance_m=0.001, orientation_tolerance_rad=0.01
        ... )
    """

    iterations: Count
    """The largest number of iterations."""
    damping: Positive
    """The damping λ of the least-squares step. A larger one is slower, but steadier near a singularity."""
    position_tolerance_m: Positive
    """The position error below which the target counts as reached, if the orientation is also within tolerance."""
    orientation_tolerance_rad: Positive
    """The orientation error below which the target counts as reached, if the position is also within tolerance."""


@dataclass(frozen=True)
class IkResult:
    """The joint positions at which `solve_ik` stopped, their errors, and whether both are within tolerance."""

    arm: Array
    position_error_m: float
    orientation_error_rad: float
    reached: bool


def jacobian(robot: Robot, chain_poses: Array) -> Array:
    """Return the Jacobian of the tool centre point in the base's frame: three linear rows, then three angular."""
    tcp = apply(chain_poses[-1], robot.spec.tcp_offset_m)
    frames = chain_poses[[joint.kind != "fixed" for joint in robot.chain]]
    axes = np.einsum("nij,nj->ni", frames[:, :3, :3], [joint.axis for joint in robot.arm])
    turns = np.array([[joint.kind == "revolute"] for joint in robot.arm])
    return np.hstack([np.where(turns, _cross(axes, tcp - frames[:, :3, 3]), axes), axes * turns]).T


def solve_ik(
    robot: Robot, tcp_to_base: Array, start: ArrayLike, settings: IkSettings, converged: float = 1e-7
) -> IkResult:
    """Find arm joint positions that put the tool centre point at a target pose, by damped least squares.

    The search is local and keeps to the joint limits. It ignores collisions, and does not raise if it misses.

    Args:
        robot: The robot's model.
        tcp_to_base: The target pose of the tool centre point in the frame of the robot's base, as a 4×4 matrix. Its z
            axis is the direction in which the fingers point.
        start: The arm's joint positions to search from, in radians, without the fingers.
        settings: The number of iterations, the damping and the tolerances.
        converged: The search stops early once each component of the error is below this, in metres or radians.

    Returns:
        A result with the joint positions `arm`, the remaining `position_error_m` and `orientation_error_rad`, and
        `reached`, which says whether both errors are within their tolerances.

    Examples:
        ```python
        above_cube = kit.Pose(position=(0.4, 0.0, 0.2), orientation=(0, 1, 0, 0))  # fingers down, in the world frame
        tcp_to_base = np.linalg.inv(placement.base.matrix()) @ above_cube.matrix()
        result = kit.solve_ik(robot, tcp_to_base, placement.home, settings)
        if not result.reached:
            raise kit.Refusal("reach")
        ```
    """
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
    """Return row-wise cross products. `np.cross` would take as long as the rest of an iteration."""
    return first[:, [1, 2, 0]] * second[:, [2, 0, 1]] - first[:, [2, 0, 1]] * second[:, [1, 2, 0]]


def _rotation_vector(matrix: Array) -> Array:
    """Return a rotation matrix's axis times its angle. scipy would take as long as the rest of an iteration."""
    axis = (matrix - matrix.T)[[2, 0, 1], [1, 2, 0]] / 2
    sine, cosine = math.hypot(*axis), (matrix.trace() - 1) / 2
    if cosine < -0.99:  # near a half turn, where `axis` vanishes
        from scipy.spatial.transform import Rotation

        return Rotation.from_matrix(matrix).as_rotvec()
    return axis * (math.atan2(sine, cosine) / sine if sine else 1.0)
