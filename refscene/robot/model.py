"""A robot: its URDF with the config's changes, and its forward kinematics."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from refscene.errors import ConfigError, unknown
from refscene.robot.spec import Drive, RobotSpec
from refscene.robot.urdf import Geometry, LinkJoint, locate, read_urdf
from refscene.scene.pose import Pose, transform
from refscene.scene.schema import RobotPlacement
from refscene.scene.values import Array
from refscene.storage.hashing import hash_data, hash_file


class Robot:
    """The model of a serial arm with a hand: its links, its joints and its forward kinematics.

    `Family.sample` is given the configured robot, so a family never builds one. A joint vector lists the arm's
    joints from the base outwards in radians, then the fingers in metres. An argument named `arm` omits the fingers.

    Args:
        spec: The `robot` config group, which names a URDF and what to change in it.

    Raises:
        ConfigError: The URDF cannot be read, the config names an unknown link or joint, a link has no mass, or a
            moving joint is neither in the arm nor a finger.

    Examples:
        ```python
        robot = refscene.load_config("seed=7").robot
        middle = (robot.lower + robot.upper) / 2
        tcp_position = robot.tcp_pose(middle)[:3, 3]  # in the base's frame
        ```
    """

    def __init__(self, spec: RobotSpec) -> None:
        self.spec = spec
        """The `robot` config group, with the model's `name`, its `hand` link and its drives."""
        self.urdf_path = locate(spec.urdf, Path.cwd())
        """The path of the URDF file."""
        urdf = read_urdf(self.urdf_path)
        self.links = urdf.links
        """The links by name, with the root first."""
        self.joints = urdf.joints
        """All the joints by name, fixed ones included. Each has a `name`, a `kind` and `limits`."""
        _require("link", [spec.hand, *spec.links], self.links)
        _require("joint", spec.finger_joints, self.joints)
        for name, override in spec.links.items():
            link = replace(self.links[name], mass=override.mass, inertia=np.diag(override.inertia))
            if mesh := override.collider:
                turn = Pose.at((0, 0, 0), mesh.yaw_deg).matrix()
                file = locate(mesh.mesh, self.urdf_path.parent)
                link = replace(link, colliders=(Geometry("mesh", turn, np.ones(3), file),))
            self.links[name] = link
        for link in self.links.values():
            if link.mass <= 0:
                raise ConfigError(f"The link '{link.name}' has no mass. Give it one under robot.links.")

        self.root = next(iter(self.links))
        """The name of the base link."""
        by_child = {joint.child: joint for joint in self.joints.values()}
        self.chain: list[LinkJoint] = []
        """The joints from the root to the hand, fixed ones included."""
        end = spec.hand
        while end != self.root:
            self.chain.insert(0, by_child[end])
            end = by_child[end].parent
        self.arm = [joint for joint in self.chain if joint.kind != "fixed"]
        """The arm's moving joints, from the base outwards."""
        self.fingers = [self.joints[name] for name in spec.finger_joints]
        """The finger joints."""
        self.driven = [*self.arm, *self.fingers]
        """The arm's joints and then the fingers', in the order of a joint vector."""
        limits = np.array([joint.limits for joint in self.arm]).reshape(-1, 2)
        self.lower = limits[:, 0]
        """The lower limit of each arm joint, in radians."""
        self.upper = limits[:, 1]
        """The upper limit of each arm joint, in radians."""
        driven = {joint.name for joint in self.driven}
        if loose := [j.name for j in self.joints.values() if j.kind != "fixed" and j.name not in driven]:
            raise ConfigError(f"The joints {loose} are neither in the arm nor in robot.finger_joints.")

    @cached_property
    def digest(self) -> str:
        """The hash of the contents of the URDF and every mesh, which does not depend on where the files are."""
        parts = (part for link in self.links.values() for part in (*link.visuals, *link.colliders))
        return hash_data([hash_file(file) for file in (self.urdf_path, *(p.file for p in parts)) if file])

    def drive(self, joint: LinkJoint) -> Drive:
        """Return a joint's `stiffness`, `damping` and `max_effort`. The effort is the URDF's unless the config sets it.

        Args:
            joint: One of `driven`.
        """
        drive = self.spec.finger_drive if joint.name in self.spec.finger_joints else self.spec.arm_drive
        return drive.model_copy(update={"max_effort": drive.max_effort or joint.max_effort})

    def with_fingers(self, arm: ArrayLike, opening_m: float) -> Array:
        """Make a whole joint vector from the arm's joint positions and a finger opening.

        Args:
            arm: The positions of the arm's joints, in radians.
            opening_m: The distance of each finger from closed.
        """
        return np.concatenate([arm, np.full(len(self.fingers), opening_m)])

    def home(self, placement: RobotPlacement) -> Array:
        """Return the joint vector that a placed robot starts with.

        Args:
            placement: An entry of `Scene.robots`.

        Raises:
            ConfigError: The home pose has the wrong number of angles, or is outside a joint's limits.
        """
        if len(placement.home) != len(self.arm):
            raise ConfigError(f"The home pose has {len(placement.home)} angles; the arm has {len(self.arm)}.")
        positions = self.with_fingers(placement.home, placement.finger_opening_m)
        for joint, value in zip(self.driven, positions, strict=True):
            if not joint.limits[0] <= value <= joint.limits[1]:
                raise ConfigError(f"The home pose puts {joint.name} at {value}, outside {list(joint.limits)}.")
        return positions

    def link_poses(self, positions: ArrayLike) -> dict[str, Array]:
        """Return the pose of every link in the base's frame, as 4×4 matrices by link name.

        Args:
            positions: A whole joint vector, with the fingers.
        """
        values = dict(zip((joint.name for joint in self.driven), np.asarray(positions), strict=True))
        poses = {self.root: np.eye(4)}
        for joint in self.joints.values():
            poses[joint.child] = poses[joint.parent] @ _to_parent(joint, values.get(joint.name, 0.0))
        return poses

    def chain_poses(self, arm: ArrayLike) -> Array:
        """Return the pose of each child link along `chain`, in the base's frame. The last is the hand's.

        Args:
            arm: The positions of the arm's joints in radians, or a stack of them with shape (..., joints).

        Returns:
            The matrices, with shape (..., len(chain), 4, 4).
        """
        angles, (moving, turning, rest, first, second) = np.asarray(arm, dtype=float), self._chain_terms
        values = np.zeros((*angles.shape[:-1], len(moving), 1, 1))
        values[..., moving, 0, 0] = angles
        poses = rest + np.where(turning, np.sin(values), values) * first + (1 - np.cos(values)) * second
        for index in range(1, len(moving)):
            poses[..., index, :, :] = poses[..., index - 1, :, :] @ poses[..., index, :, :]
        return poses

    @cached_property
    def _chain_terms(self) -> tuple[Array, ...]:
        """Masks of the chain's moving and revolute joints, then the stacks of the matrices A, B and C of `_terms`."""
        kinds = np.array([joint.kind for joint in self.chain])
        return (
            kinds != "fixed",
            (kinds == "revolute")[:, None, None],
            *np.stack(list(map(_terms, self.chain)), axis=1),
        )

    def tcp_pose(self, arm: ArrayLike) -> Array:
        """Return the pose of the tool centre point in the base's frame, as a 4×4 matrix or a stack of them.

        Args:
            arm: The positions of the arm's joints in radians, or a stack of them with shape (..., joints).
        """
        return self.chain_poses(arm)[..., -1, :, :] @ transform(self.spec.tcp_offset_m)


def _terms(joint: LinkJoint) -> Array:
    """Return the matrices A, B and C that give a joint's child-to-parent transform at a position q.

    The transform is A + B sin q + C (1 - cos q) for a hinge, and A + B q for a slide.
    """
    x, y, z = joint.axis
    if joint.kind == "revolute":
        cross = np.array([[0, -z, y, 0], [z, 0, -x, 0], [-y, x, 0, 0], [0, 0, 0, 0]])
        return joint.to_parent @ np.array([np.eye(4), cross, cross @ cross])
    return joint.to_parent @ np.array([np.eye(4), transform(joint.axis) - np.eye(4), np.zeros((4, 4))])


def _to_parent(joint: LinkJoint, value: float) -> Array:
    return np.tensordot([1, np.sin(value) if joint.kind == "revolute" else value, 1 - np.cos(value)], _terms(joint), 1)


def _require(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise ConfigError(f"robot: {unknown(kind, name, known)}")
