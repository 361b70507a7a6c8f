"""Drive and measure one placed robot in a simulation, and run the checks that hold for any robot."""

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
    """The limits on a robot that rests at its home pose, for `Arm.holds_pose` and `Arm.reads_back`.

    Examples:
        >>> from refscene import kit
        >>> limits = kit.HomeLimits(
        ...     joint_error_rad=0.01, hand_error_m=0.001, hand_error_deg=0.5, readback_relative=1e-5
        ... )
    """

    joint_error_rad: Positive
    """The limit on how far any arm joint is from its home position."""
    hand_error_m: Positive
    """The limit on the distance between the engine's hand and the hand by the URDF's forward kinematics."""
    hand_error_deg: Positive
    """The limit on the angle between the engine's hand and the hand by the URDF's forward kinematics."""
    readback_relative: Positive
    """The limit on the relative error of the engine's gains and link masses. Pass it to `Arm.reads_back`."""


@dataclass(frozen=True)
class Arm:
    """One robot of a scene, with the means to drive and measure it in a simulation. `Trial.arm` returns one.

    Examples:
        ```python
        arm = trial.arm("robot")
        with trial.load() as simulation:
            settled = kit.wait(simulation, 1.0)
            at_home = kit.Check.of("R1", "the arm holds its home pose", *arm.holds_pose(settled, limits.R1))
            pull = arm.follow(simulation, trial.plans["pull"])
        outcome = kit.Outcome([at_home], pull, {"tcp_m": arm.tcp(pull)})
        ```
    """

    robot: Robot
    """The robot's model."""
    placement: RobotPlacement
    """The robot's entry in `Scene.robots`: its name, base pose and home pose."""

    def name(self, part: str) -> str:
        """Return the engine's name for one of the robot's links or joints, such as `robot/panda_hand`.

        Args:
            part: The link's or joint's name in the URDF.
        """
        return f"{self.placement.name}/{part}"

    @cached_property
    def joints(self) -> list[str]:
        """The engine's names for the driven joints: the arm's from the base outwards, then the fingers'."""
        return [self.name(joint.name) for joint in self.robot.driven]

    @cached_property
    def fingers(self) -> list[str]:
        """The engine's names for the finger links."""
        return [self.name(joint.child) for joint in self.robot.fingers]

    def owns(self, name: str) -> bool:
        """Return whether the engine's name for a link, joint or collider belongs to this robot."""
        return name.startswith(self.name(""))

    def follow(self, simulation: Simulation, plan: Plan) -> Rollout:
        """Drive the robot through a plan, and record every step. Other robots keep their targets.

        Args:
            simulation: The simulation, with the robot at its home pose.
            plan: The plan to follow.

        Returns:
            The rollout, in which each step's phase is the name of the waypoint that it heads for.
        """
        arm_targets, phases = plan.targets(self.robot, self.placement, simulation.dt)
        targets = np.tile(simulation.targets(), (len(phases), 1))
        targets[:, [simulation.joint_names.index(name) for name in self.joints]] = arm_targets
        return record(simulation, phases, targets)

    def tcp(self, rollout: Rollout) -> Array:
        """Return the path of the tool centre point, computed from the engine's own pose of the hand.

        Args:
            rollout: The recorded steps.

        Returns:
            The positions in the world frame, in metres, with shape (steps, 3). A step whose pose is not finite is NaN.
        """
        hand = rollout.pose(self.name(self.robot.spec.hand))
        is_finite = np.isfinite(hand).all(axis=1, keepdims=True)
        turn = rotation(np.where(is_finite, hand[:, 3:], (1, 0, 0, 0)))
        return np.where(is_finite, hand[:, :3] + turn.apply(self.robot.spec.tcp_offset_m), np.nan)

    def angles(self, rollout: Rollout) -> Array:
        """Return the positions of the arm's joints at a rollout's last step, in radians, without the fingers."""
        return np.array([rollout.position(self.name(joint.name))[-1] for joint in self.robot.arm])

    def home_error_rad(self, rollout: Rollout) -> float:
        """Return the largest distance of any arm joint from its home position, at a rollout's last step."""
        return np.abs(self.angles(rollout) - self.placement.home).max()

    def base_error(self, rollout: Rollout) -> tuple[float, float]:
        """Return how far the base is from its placement at a rollout's last step, in metres and in degrees."""
        pose, base = rollout.pose(self.name(self.robot.root))[-1], self.placement.base
        return float(np.linalg.norm(pose[:3] - base.position)), float(turn_deg(pose[3:], base.orientation))

    def touches(self, rollout: Rollout, steps: slice, stands_on: str) -> set[tuple[str, str]]:
        """Find what the robot's links touched.

        Args:
            rollout: The recorded steps.
            steps: The steps to search, such as `slice(rollout.start("grasp"))`.
            stands_on: The collider under the robot, such as `floor/slab`. The base's contact with it is left out.

        Returns:
            Each contact as a pair of the link and the collider that it touched.
        """
        found = set()
        for collider, other in rollout.touches(steps):
            if self.owns(other):
                found.add((other, collider))
            elif self.owns(collider) and other not in rollout.body_names:
                found.add((collider.rpartition("/")[0], other))
        return found - {(self.name(self.robot.root), stands_on)}

    def holds_pose(self, settled: Rollout, limits: HomeLimits) -> list[Criterion]:
        """Measure whether the arm is at home, and whether its hand is where the URDF's kinematics put it.

        Args:
            settled: A rollout at whose last step the arm has come to rest.
            limits: The limits on the joints' and the hand's errors.

        Returns:
            The criteria, for `Check.of`.
        """
        hand = settled.pose(self.name(self.robot.spec.hand))[-1]
        expected = self.placement.base.matrix() @ self.robot.chain_poses(np.nan_to_num(self.angles(settled)))[-1]
        return [
            below("joint_error_rad", self.home_error_rad(settled), limits.joint_error_rad),
            below("hand_error_m", np.linalg.norm(hand[:3] - expected[:3, 3]), limits.hand_error_m),
            below("hand_error_deg", turn_deg(hand[3:], quaternion(expected)), limits.hand_error_deg),
        ]

    def reads_back(self, simulation: Simulation, limit: float) -> list[Criterion]:
        """Measure whether the engine holds the robot's drive gains and link masses.

        Args:
            simulation: The loaded scene.
            limit: The largest relative error of any gain or mass.

        Returns:
            The criteria, for `Check.of`.
        """
        drives = [(simulation.read_joint(self.name(j.name)), self.robot.drive(j)) for j in self.robot.driven]
        gains = [
            relative_error(getattr(held, gain), getattr(expected, gain))
            for held, expected in drives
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
    """Put each contact that `Arm.touches` found into words, as "link on collider"."""
    return [f"{link} on {other}" for link, other in touches]
