"""Make any two-jawed gripper look like two sliding fingers, whether its own slide, swing or are linked.

Outside this package, a gripper is an opening, a force and two pads. Each of its two *fingers* has a position, which is
half the gap between the pads, and a drive in newtons and metres. A `Linkage` converts those to and from the joints
that the robot really has.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from refscene.errors import ConfigError
from refscene.robot.parts import LinkJoint, Tree
from refscene.robot.spec import Drive, RobotSpec
from refscene.scene.pose import apply
from refscene.scene.values import Array

FINGERS = ("finger_1", "finger_2")
_SAMPLES, _LEAST_OPENING_M = 65, 0.005
_SLOWEST = 0.3
"""The share of its first rate of opening below which a swinging jaw counts as fully open."""
_HEADROOM = 1.05


def slides_plainly(tree: Tree, spec: RobotSpec) -> bool:
    """Return whether a robot's finger joints are already sliding fingers, and so need no `Linkage`."""
    joints = [tree.joints[name] for name in spec.finger_joints]
    followers = (j for j in tree.joints.values() if j.mimic and j.mimic.joint in spec.finger_joints)
    is_plain = all(j.name in spec.finger_joints and j.mimic and j.mimic[1:] == (1, 0) for j in followers)
    return is_plain and not spec.pads and all(joint.kind == "prismatic" for joint in joints)


class Linkage:
    """The relation between a gripper's half opening and its real joints.

    Attributes:
        motors (list[LinkJoint]): The real joints that have drives.
        fingers (list[LinkJoint]): The two sliding fingers that stand for them. The child of each is a pad's link.
        narrowest_m (float): The half opening that is left when the gripper is shut, since pads need not meet.
    """

    def __init__(self, tree: Tree, spec: RobotSpec) -> None:
        named = [tree.joints[name] for name in spec.finger_joints]
        self.motors, self._drive = [joint for joint in named if not joint.mimic], spec.finger_drive
        pads = spec.pads or {joint.child: (0.0, 0.0, 0.0) for joint in named if joint.kind == "prismatic"}
        if len(pads) != 2 or not self.motors:
            raise ConfigError(
                "A gripper whose fingers swing or are linked needs its driven joints in robot.finger_joints, and a "
                "point on each of its two pads in robot.pads. `refscene robot` finds them."
            )
        frames = [tree.frame(name) for name in pads]
        points = [apply(frame, point) for (_, frame), point in zip(frames, pads.values(), strict=True)]

        def places(values: ArrayLike) -> list[float]:
            """Return where the two pads are along the hand's y."""
            poses = tree.poses(dict(zip((motor.name for motor in self.motors), np.ravel(values), strict=True)))
            to_hand = np.linalg.inv(poses[spec.hand])
            return [apply(to_hand @ poses[on], point)[1] for (on, _), point in zip(frames, points, strict=True)]

        def gap(values: ArrayLike) -> float:
            first, second = places(values)
            return float(first - second)

        self._places = places

        low, high = np.transpose([motor.limits for motor in self.motors])
        sign = np.sign(gap((low + high) / 2)) or 1.0
        opens = [
            sign * (gap((low + high) / 2 + step) - gap((low + high) / 2 - step)) > 0
            for step in np.diag(high - low) / 10
        ]
        rows = np.linspace(np.where(opens, low, high), np.where(opens, high, low), _SAMPLES)
        half = np.array([sign * gap(row) / 2 for row in rows])
        half -= 0.0 if spec.pads else half[0]
        rates = np.diff(half)
        first = max(int(np.argmax(half > 0)) - 1, 0)
        count = int(np.append(rates[first:] > max(_SLOWEST * rates[first], 0), False).argmin())
        self._half, self._rows = half[first : first + count + 1], rows[first : first + count + 1]
        if self._half[-1] - max(self._half[0], 0) < _LEAST_OPENING_M / 2:
            raise ConfigError("The joints in robot.finger_joints do not move robot.pads apart along the hand's y axis.")
        self._levers = np.gradient(self._half)[:, None] / np.gradient(self._rows, axis=0)
        self._lever = self._levers.mean(axis=0)
        """The metres of half opening for each unit of each motor's position, on average."""
        self._share = len(FINGERS) / len(self.motors)
        speed = min(
            float(abs(lever) * motor.max_velocity) for lever, motor in zip(self._lever, self.motors, strict=True)
        )
        effort = min(
            float(motor.max_effort / self._share / abs(lever))
            for lever, motor in zip(self._lever, self.motors, strict=True)
        )
        widest = float(np.floor(self._half[-1] * 1e4 + 1e-6) / 1e4)
        self.narrowest_m = max(float(self._half[0]), 0.0)
        finger = LinkJoint("", "prismatic", spec.hand, "", np.eye(4), np.eye(3)[1], (0.0, widest), effort, speed)
        self.fingers = [replace(finger, name=name, child=on) for name, (on, _) in zip(FINGERS, frames, strict=True)]
        self._most = self._drive.max_effort or effort

    def positions(self, half_m: float) -> Array:
        """Return the motors' positions at a half opening."""
        return np.array([np.interp(half_m, self._half, column) for column in self._rows.T])

    def middle_m(self, half_m: float) -> float:
        """Return where the point between the pads is along the hand's y, at a half opening."""
        return float(np.mean(self._places(self.positions(half_m))))

    def half_m(self, positions: Array) -> float:
        """Return the half opening at the motors' positions, which may be a little past their range."""
        total = 0.0
        for position, column, lever in zip(positions, self._rows.T, self._lever, strict=True):
            way = 1 if lever > 0 else -1
            inside = min(max(position, column[::way][0]), column[::way][-1])
            total += np.interp(inside, column[::way], self._half[::way]) + lever * (position - inside)
        return float(total / len(positions))

    def levers(self, half_m: float) -> Array:
        """Return the rate of the half opening with each motor's position, at a half opening."""
        return np.array([np.interp(half_m, self._half, column) for column in self._levers.T])

    def targets(self, wanted_m: float, positions: Array) -> Array:
        """Return the motors' targets that press the pads as two sliding fingers with this target would."""
        half = self.half_m(positions)
        error = min(max(wanted_m - half, -self._most / self._drive.stiffness), self._most / self._drive.stiffness)
        middle = positions if len(positions) == 1 else self.positions(half)  # several motors are kept in step
        return middle + error * self.levers(half) / self._lever**2

    def gain(self, index: int = 0) -> float:
        """Return the ratio of a motor's stiffness, damping or inertia to a finger's."""
        return float(self._share * self._lever[index] ** 2)

    def drive(self, motor: LinkJoint) -> Drive:
        """Return the real drive of a motor. `targets` limits the force, so the drive's own limit is just above that."""
        index, drive = [each.name for each in self.motors].index(motor.name), self._drive
        scaled = {name: getattr(drive, name) * self.gain(index) for name in ("stiffness", "damping", "armature")}
        effort = _HEADROOM * self._most * self._share * float(np.abs(self._levers[:, index]).max())
        return Drive(**scaled, max_effort=effort)
