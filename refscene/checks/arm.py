"""One placed robot as checks see it: its names in an engine, its TCP, and what holds for any robot."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from refscene.checks.record import Criterion, at_most, below, relative_error
from refscene.checks.rollout import Rollout, record
from refscene.engines.protocol import Simulation
from refscene.robot.model import Robot
from refscene.robot.plan import Plan
from refscene.scene.pose import quaternion, rotation, turn_deg
from refscene.scene.schema import RobotPlacement
from refscene.scene.values import Array, Frozen, Positive


class HomeLimits(Frozen):
    joint_error_rad: Positive
    hand_error_m: Positive
    hand_error_deg: Positive
    readback_relative: Positive


@dataclass(frozen=True)
class Arm:
    robot: Robot
    placement: RobotPlacement

    def name(self, part: str) -> str:
        return f"{self.placement.name}/{part}"

    @cached_property
    def joints(self) -> list[str]:
        return [self.name(joint.name) for joint in self.robot.driven]

    @cached_property
    def fingers(self) -> list[str]:
        """The finger links."""
        return [self.name(joint.child) for joint in self.robot.fingers]

    def owns(self, name: str) -> bool:
        return name.startswith(self.name(""))

    def follow(self, simulation: Simulation, plan: Plan) -> Rollout:
        own, phases = plan.targets(self.robot, self.placement, simulation.dt)
        targets = np.tile(simulation.targets(), (len(phases), 1))
        targets[:, [simulation.joint_names.index(name) for name in self.joints]] = own
        return record(simulation, phases, targets)

    def tcp(self, rollout: Rollout) -> Array:
        """Its path in the world, from the engine's own pose of the hand."""
        hand = rollout.pose(self.name(self.robot.spec.hand))
        sound = np.isfinite(hand).all(axis=1, keepdims=True)
        turn = rotation(np.where(sound, hand[:, 3:], (1, 0, 0, 0)))
        return np.where(sound, hand[:, :3] + turn.apply(self.robot.spec.tcp_offset_m), np.nan)

    def angles(self, rollout: Rollout) -> Array:
        """The arm's joints at the last step."""
        return np.array([rollout.position(self.name(joint.name))[-1] for joint in self.robot.arm])

    def home_error_rad(self, rollout: Rollout) -> float:
        return np.abs(self.angles(rollout) - self.placement.home).max()

    def base_error(self, rollout: Rollout) -> tuple[float, float]:
        """How far the base ends from its place, in metres and in degrees."""
        pose, base = rollout.pose(self.name(self.robot.root))[-1], self.placement.base
        return float(np.linalg.norm(pose[:3] - base.position)), float(turn_deg(pose[3:], base.orientation))

    def touches(self, rollout: Rollout, steps: slice, stands_on: str) -> set[tuple[str, str]]:
        """What its links touched, as (link, collider), but for the base on the collider that it stands on."""
        found = set()
        for collider, other in rollout.touches(steps):
            if self.owns(other):
                found.add((other, collider))
            elif self.owns(collider) and other not in rollout.body_names:
                found.add((collider.rpartition("/")[0], other))
        return found - {(self.name(self.robot.root), stands_on)}

    def holds_pose(self, settled: Rollout, limits: HomeLimits) -> list[Criterion]:
        """The arm is at home, and its hand is where the URDF's kinematics put it."""
        hand = settled.pose(self.name(self.robot.spec.hand))[-1]
        expected = self.placement.base.matrix() @ self.robot.chain_poses(np.nan_to_num(self.angles(settled)))[-1]
        return [
            below("joint_error_rad", self.home_error_rad(settled), limits.joint_error_rad),
            below("hand_error_m", np.linalg.norm(hand[:3] - expected[:3, 3]), limits.hand_error_m),
            below("hand_error_deg", turn_deg(hand[3:], quaternion(expected)), limits.hand_error_deg),
        ]

    def reads_back(self, simulation: Simulation, limit: float) -> list[Criterion]:
        """The engine holds its gains and its links' masses."""
        drives = [(simulation.read_joint(self.name(j.name)), self.robot.drive(j)) for j in self.robot.driven]
        gains = [
            relative_error(getattr(held, gain), getattr(meant, gain))
            for held, meant in drives
            for gain in ("stiffness", "damping")
        ]
        masses = [
            relative_error(simulation.read_body(self.name(link.name)).mass, link.mass)
            for link in self.robot.links.values()
        ]
        return [
            at_most("gain_relative_error", np.max(gains), limit),
            at_most("link_mass_relative_error", np.max(masses), limit),
        ]


def describe(touches: set[tuple[str, str]]) -> list[str]:
    return [f"{link} on {other}" for link, other in touches]
