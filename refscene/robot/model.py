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
    """A serial arm with a hand. Joint vectors list the arm's joints from the base, then the fingers."""

    def __init__(self, spec: RobotSpec) -> None:
        self.spec = spec
        self.urdf_path = locate(spec.urdf, Path.cwd())
        urdf = read_urdf(self.urdf_path)
        self.links, self.joints = urdf.links, urdf.joints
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
        by_child = {joint.child: joint for joint in self.joints.values()}
        self.chain: list[LinkJoint] = []
        """The joints from the root to the hand, fixed ones included."""
        end = spec.hand
        while end != self.root:
            self.chain.insert(0, by_child[end])
            end = by_child[end].parent
        self.arm = [joint for joint in self.chain if joint.kind != "fixed"]
        self.fingers = [self.joints[name] for name in spec.finger_joints]
        self.driven = [*self.arm, *self.fingers]
        self.lower, self.upper = np.array([joint.limits for joint in self.arm]).reshape(-1, 2).T
        driven = {joint.name for joint in self.driven}
        if loose := [j.name for j in self.joints.values() if j.kind != "fixed" and j.name not in driven]:
            raise ConfigError(f"The joints {loose} are neither in the arm nor in robot.finger_joints.")

    @cached_property
    def digest(self) -> str:
        """Of the URDF and every mesh, wherever they lie."""
        parts = (part for link in self.links.values() for part in (*link.visuals, *link.colliders))
        return hash_data([hash_file(file) for file in (self.urdf_path, *(p.file for p in parts)) if file])

    def drive(self, joint: LinkJoint) -> Drive:
        drive = self.spec.finger_drive if joint.name in self.spec.finger_joints else self.spec.arm_drive
        return drive.model_copy(update={"max_effort": drive.max_effort or joint.max_effort})

    def with_fingers(self, arm: ArrayLike, opening_m: float) -> Array:
        return np.concatenate([arm, np.full(len(self.fingers), opening_m)])

    def home(self, placement: RobotPlacement) -> Array:
        """The placement's joint vector, which must be within the limits."""
        if len(placement.home) != len(self.arm):
            raise ConfigError(f"The home pose has {len(placement.home)} angles; the arm has {len(self.arm)}.")
        positions = self.with_fingers(placement.home, placement.finger_opening_m)
        for joint, value in zip(self.driven, positions, strict=True):
            if not joint.limits[0] <= value <= joint.limits[1]:
                raise ConfigError(f"The home pose puts {joint.name} at {value}, outside {list(joint.limits)}.")
        return positions

    def link_poses(self, positions: ArrayLike) -> dict[str, Array]:
        """Every link's frame in the base's, for a joint vector."""
        values = dict(zip((joint.name for joint in self.driven), np.asarray(positions), strict=True))
        poses = {self.root: np.eye(4)}
        for joint in self.joints.values():
            poses[joint.child] = poses[joint.parent] @ _to_parent(joint, values.get(joint.name, 0.0))
        return poses

    def chain_poses(self, arm: ArrayLike) -> Array:
        """The frames along `chain` in the base's; the last is the hand. Shape (..., len(chain), 4, 4)."""
        angles, (moving, turning, rest, first, second) = np.asarray(arm, dtype=float), self._chain_terms
        values = np.zeros((*angles.shape[:-1], len(moving), 1, 1))
        values[..., moving, 0, 0] = angles
        poses = rest + np.where(turning, np.sin(values), values) * first + (1 - np.cos(values)) * second
        for index in range(1, len(moving)):
            poses[..., index, :, :] = poses[..., index - 1, :, :] @ poses[..., index, :, :]
        return poses

    @cached_property
    def _chain_terms(self) -> tuple[Array, ...]:
        kinds = np.array([joint.kind for joint in self.chain])
        return (
            kinds != "fixed",
            (kinds == "revolute")[:, None, None],
            *np.stack(list(map(_terms, self.chain)), axis=1),
        )

    def tcp_pose(self, arm: ArrayLike) -> Array:
        """The tool centre point's frame in the base's."""
        return self.chain_poses(arm)[..., -1, :, :] @ transform(self.spec.tcp_offset_m)


def _terms(joint: LinkJoint) -> Array:
    """A hinge's frame in its parent's is A + B sin q + C (1 - cos q), and a slide's is A + B q."""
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
