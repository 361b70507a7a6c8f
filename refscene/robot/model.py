"""A robot: its file with the config's changes, and its forward kinematics."""

from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from refscene.errors import ConfigError
from refscene.robot.files import locate
from refscene.robot.gripper import Linkage, slides_plainly
from refscene.robot.parts import LinkJoint
from refscene.robot.spec import Drive, RobotSpec
from refscene.scene.pose import transform
from refscene.scene.schema import RobotPlacement
from refscene.scene.values import Array
from refscene.storage.hashing import hash_data, hash_file


class Robot:
    """The model of a serial arm with a hand: its links, its joints and its forward kinematics.

    `Family.sample` is given the configured robot, so a family never builds one. A joint vector lists the arm's
    joints from the base outwards in radians, then the fingers in metres. An argument named `arm` omits the fingers.
    Any gripper has sliding fingers here, each at its distance from closed, even if its real joints swing or are linked.

    Args:
        spec: The `robot` config group, which names a URDF or MJCF file and what to change in it.

    Raises:
        ConfigError: The file cannot be read, the config names an unknown link or joint, or a moving joint is neither in
            the arm nor in the gripper.

    Examples:
        ```python
        robot = refscene.load_config("seed=7").robot
        middle = (robot.lower + robot.upper) / 2
        tcp_position = robot.tcp_pose(middle)[:3, 3]  # in the base's frame
        ```
    """

    def __init__(self, spec: RobotSpec) -> None:
        from refscene.robot.assemble import assemble  # MuJoCo is slow to import

        self.given = spec
        """The `robot` config group as it was given, with the names that the robot's file has."""
        self.urdf_path = locate(spec.urdf, Path.cwd())
        """The path of the URDF or MJCF file."""
        tree, spec = assemble(spec, self.urdf_path)
        self._tree = tree
        self.spec = spec
        """The `robot` config group, with the model's `name`, its `hand` link and its drives."""
        self.links = tree.links
        """The links by name, with the root first."""
        self.joints = tree.joints
        """All the real joints by name, fixed ones included. Each has a `name`, a `kind` and `limits`."""
        self.repairs = list(dict.fromkeys(tree.repairs))
        """A sentence for each place where the simulated robot differs from its file."""
        self.unread = list(dict.fromkeys(tree.unread))
        """The kinds of element that the file has, and that play no part here."""
        self.root = tree.root
        """The name of the base link."""
        self.chain = tree.chain_to(spec.hand)
        """The joints from the root to the hand, fixed ones included."""
        self.arm = [joint for joint in self.chain if joint.kind != "fixed"]
        """The arm's moving joints, from the base outwards."""
        self.linkage = None if slides_plainly(tree, spec) else Linkage(tree, spec)
        """What converts the fingers to the gripper's real joints, or None if those are the fingers."""
        self.fingers = self.linkage.fingers if self.linkage else [self.joints[name] for name in spec.finger_joints]
        """The sliding fingers. The `child` of each is the link that has its pad."""
        self.driven = [*self.arm, *self.fingers]
        """The arm's joints and then the fingers', in the order of a joint vector."""
        self.motors = [*self.arm, *(self.linkage.motors if self.linkage else self.fingers)]
        """The real joints that have drives."""
        limits = np.array([joint.limits for joint in self.arm]).reshape(-1, 2)
        self.lower = limits[:, 0]
        """The lower limit of each arm joint, in radians."""
        self.upper = limits[:, 1]
        """The upper limit of each arm joint, in radians."""
        driven = {joint.name for joint in self.motors}
        others = [joint for joint in self.joints.values() if joint.kind != "fixed" and joint.name not in driven]
        self.followers = [joint for joint in others if joint.mimic and joint.mimic.joint in driven]
        """The real joints that have no drive, and are tied to a motor by their `mimic`."""
        if loose := [joint.name for joint in others if not (joint.mimic and joint.mimic.joint in driven)]:
            raise ConfigError(
                f"The joints {loose} are neither in the arm nor in robot.finger_joints. Try robot.locked_joints."
            )
        if tied := [joint.name for joint in self.arm if joint.mimic]:
            raise ConfigError(f"The arm's joints {tied} mimic others, and refscene needs a drive on each of them.")
        if weak := [joint.name for joint in self.driven if not self.drive(joint).max_effort]:
            raise ConfigError(f"The joints {weak} have no limit on their effort. Give their drive a max_effort.")

    @cached_property
    def digest(self) -> str:
        """The hash of the contents of the robot's files and meshes, which does not depend on where they are."""
        parts = (part for link in self.links.values() for part in (*link.visuals, *link.colliders))
        return hash_data([*self._tree.digests, *(hash_file(part.file) for part in parts if part.file)])

    def drive(self, joint: LinkJoint) -> Drive:
        """Return a joint's `stiffness`, `damping` and `max_effort`. The effort is the file's unless the config sets it.

        The damping is the drive's and the joint's own together.

        Args:
            joint: One of `driven` or of `motors`.
        """
        if self.linkage and any(joint is motor for motor in self.linkage.motors):
            return self.linkage.drive(joint)
        is_arm = any(joint.name == each.name for each in self.arm)
        drive = self.spec.arm_drive if is_arm else self.spec.finger_drive
        own = {"max_effort": drive.max_effort or joint.max_effort, "damping": drive.damping + joint.damping}
        return drive.model_copy(update=own)

    def with_fingers(self, arm: ArrayLike, opening_m: float) -> Array:
        """Make a whole joint vector from the arm's joint positions and a finger opening.

        Args:
            arm: The positions of the arm's joints, in radians.
            opening_m: The distance of each finger from closed.
        """
        return np.concatenate([arm, np.full(len(self.fingers), opening_m)])

    def grasp_offset_m(self, opening_m: float) -> float:
        """Return how far along the hand's y the middle of a grasp is from the tool centre point.

        It is about zero unless one jaw is fixed.

        Args:
            opening_m: The distance of each finger from closed.
        """
        return self.linkage.middle_m(opening_m) - self.spec.tcp_offset_m[1] if self.linkage and self.spec.pads else 0.0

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
        return self._tree.poses(self.real_positions(positions))

    @property
    def rest_poses(self) -> dict[str, Array]:
        """The pose of every link in the base's frame when each real joint is at zero."""
        return self._tree.poses({})

    def real_positions(self, positions: ArrayLike) -> dict[str, float]:
        """Return the position of each real joint that moves, by name.

        Args:
            positions: A whole joint vector, with the fingers.
        """
        arm, fingers = np.split(np.asarray(positions, dtype=float), [len(self.arm)])
        values = np.append(arm, self.linkage.positions(fingers.mean()) if self.linkage else fingers)
        return self._tree.following(dict(zip((joint.name for joint in self.motors), values.tolist(), strict=True)))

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
        """Masks of the chain's moving and revolute joints, then the stacks of the matrices of their `terms`."""
        kinds = np.array([joint.kind for joint in self.chain])
        return (
            kinds != "fixed",
            (kinds == "revolute")[:, None, None],
            *np.stack([joint.terms() for joint in self.chain], axis=1),
        )

    def tcp_pose(self, arm: ArrayLike) -> Array:
        """Return the pose of the tool centre point in the base's frame, as a 4×4 matrix or a stack of them.

        Args:
            arm: The positions of the arm's joints in radians, or a stack of them with shape (..., joints).
        """
        return self.chain_poses(arm)[..., -1, :, :] @ transform(self.spec.tcp_offset_m)
