"""Simple solids round a posed arm, for working out what the arm may hide from a camera."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from refscene.robot.model import Robot
from refscene.scene.pose import look_along, transform
from refscene.scene.schema import RobotPlacement
from refscene.scene.sight import Solid

_BULGE = 1.7
"""The factor on the planner's arm radius, since links bend and bulge away from the lines between the joints."""


def envelope(robot: Robot, placement: RobotPlacement, arm: ArrayLike) -> list[Solid]:
    """List solids in the world frame that enclose the arm and its gripper at the joint positions `arm`."""
    frames, radius = placement.base.matrix() @ robot.chain_poses(arm), _BULGE * robot.spec.arm_radius_m
    joints = np.vstack([placement.base.position, frames[:, :3, 3]])
    parts = []
    for start, end in pairwise(joints):
        if (length := float(np.linalg.norm(end - start))) > 1e-6:
            axes = look_along(end - start) * (radius, radius, length / 2)
            parts += [
                Solid("cylinder", transform((start + end) / 2, axes)),
                Solid("sphere", transform(start, radius * np.eye(3))),
            ]
    for low, high in np.array(robot.spec.gripper_boxes_m):
        parts.append(Solid("box", frames[-1] @ transform((low + high) / 2, np.diag(high - low) / 2)))
    return parts
