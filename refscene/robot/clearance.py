"""Spheres round an arm, for keeping it clear of obstacles and of itself."""

import math
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from refscene.robot.model import Robot
from refscene.scene.values import Array

_CELL_M = 0.03
_SLACK_M = 0.01
"""Two links that are nearer than this at home are neighbours, and are not checked against each other."""


def box_spheres(box: Array) -> tuple[Array, Array]:
    """Cover a box with equal spheres, one round each cell of a nearly cubic grid. Return their centres and radii."""
    size = box[1] - box[0]
    counts = np.round(size / _CELL_M).clip(1).astype(int)
    cells = np.array(list(product(*map(range, counts))))
    return box[0] + (cells + 0.5) * size / counts, np.full(len(cells), np.linalg.norm(size / counts) / 2)


class Spheres:
    """The spheres along a robot's `capsules`, and then those round its gripper.

    Attributes:
        radii (Array): The radius of each sphere.
        joints (Array): How many of the arm's joints move each sphere.
        of_arm (int): The number of spheres that belong to the arm and not to the gripper.
    """

    def __init__(self, robot: Robot) -> None:
        children, rows = [robot.root, *(joint.child for joint in robot.chain)], []
        for name, (start, end, radius) in robot.spec.capsules.items():
            count = 1 + math.ceil(2 * math.dist(start, end) / radius)
            rows += [(children.index(name), *center, radius) for center in np.linspace(start, end, count)]
        self.of_arm = len(rows)
        for box in np.array(robot.spec.gripper_boxes_m):
            rows += [(len(robot.chain), *center, radius) for center, radius in zip(*box_spheres(box), strict=True)]
        table, self._robot = np.reshape(rows, (-1, 5)), robot
        self._frames, self._centers, self.radii = table[:, 0].astype(int), table[:, 1:4], table[:, 4]
        self.joints = np.cumsum([0, *(joint.kind != "fixed" for joint in robot.chain)])[self._frames]
        self._pairs = np.nonzero(self.joints[:, None] + 2 <= self.joints)
        if robot.spec.home:
            gaps, links = self._gaps(robot.spec.home), self._frames[np.array(self._pairs)].T
            neighbours = {tuple(pair) for pair in links[gaps < _SLACK_M].tolist()}
            kept = np.array([tuple(pair) not in neighbours for pair in links.tolist()], dtype=bool)
            self._pairs = (self._pairs[0][kept], self._pairs[1][kept])

    def centers(self, arm: ArrayLike) -> Array:
        """Return the spheres' centres in the base's frame, for the arm's joint positions or a stack of them."""
        chain = self._robot.chain_poses(arm)
        frames = np.concatenate([np.broadcast_to(np.eye(4), chain[..., :1, :, :].shape), chain], axis=-3)
        frames = frames[..., self._frames, :3, :]
        return np.einsum("...ij,...j->...i", frames[..., :3], self._centers) + frames[..., 3]

    def _gaps(self, arm: ArrayLike) -> Array:
        centers, (first, second) = self.centers(arm), self._pairs
        distances = np.linalg.norm(centers[..., first, :] - centers[..., second, :], axis=-1)
        return distances - self.radii[first] - self.radii[second]

    def self_gap(self, arm: ArrayLike) -> float:
        """Return the least gap between two of the robot's own parts, over a stack of poses. An overlap is negative."""
        return float(self._gaps(arm).min(initial=np.inf))


@lru_cache(maxsize=8)
def spheres_of(robot: Robot) -> Spheres | None:
    """Return a robot's spheres, or None if its config has no `capsules`."""
    return Spheres(robot) if robot.spec.capsules else None


def hits_itself(robot: Robot, stops: ArrayLike) -> bool:
    """Return whether a robot with `capsules` meets itself on its way through some joint positions."""
    spheres, rows = spheres_of(robot), np.asarray(stops)
    return bool(spheres and spheres.self_gap(np.linspace(rows[:-1], rows[1:], 12)) < 0)
