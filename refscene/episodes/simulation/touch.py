"""The robots' sense of touch: a wrist sensor, joint torques and contact forces, each with seeded noise."""

import numpy as np

from refscene.episodes.simulation.world import World
from refscene.scene.theta import Streams
from refscene.scene.values import Array, Frozen, NonNegative

SENSES = ("wrist_wrench", "joint_torques", "contact_forces", "grip_force")
"""The names of the readings, each of which is a method of `Touch`."""


class TouchNoise(Frozen):
    """The standard deviations of the Gaussian noise on each reading of touch. They are `extension.touch_noise`."""

    force_n: NonNegative = 0.02
    """The noise of the wrist's force, and of contact and grip forces."""
    torque_nm: NonNegative = 0.002
    """The noise of the wrist's torque."""
    joint_nm: NonNegative = 0.02
    """The noise of each joint's torque."""


class Touch:
    """The force sensors of a world's robots.

    The noise follows from the scene's id, the episode and the step, so all who read a sensor at one step agree.
    """

    def __init__(self, world: World, noise: TouchNoise, scene_id: str) -> None:
        self._world, self._noise, self.scene_id, self.episode = world, noise, scene_id, 0
        self._fingers = [list(world.robot.links).index(finger.child) for finger in world.robot.fingers]

    def _noisy(self, values: Array, sigma: Array | float, name: str) -> Array:
        random = Streams(0).named(f"{name} of {self.scene_id} in episode {self.episode} at step {self._world.steps}")
        return values + sigma * random.standard_normal(len(values))

    def wrist_wrench(self, robot: str) -> Array:
        """Read the load on the hand: a force and then a torque about the tool centre point, in the hand's frame."""
        spec = self._world.robot.spec
        force, torque = -self._world.link_wrench(f"{robot}/{spec.hand}").reshape(2, 3)
        wrench = np.concatenate([force, torque - np.cross(spec.tcp_offset_m, force)])
        return self._noisy(wrench, np.repeat([self._noise.force_n, self._noise.torque_nm], 3), f"{robot} wrist")

    def joint_torques(self, robot: str) -> Array:
        """Read the effort that each of the arm's joints transmits along its axis."""
        efforts = [
            self._world.link_wrench(f"{robot}/{joint.child}").reshape(2, 3)[int(joint.kind == "revolute")] @ joint.axis
            for joint in self._world.robot.arm
        ]
        return self._noisy(np.array(efforts), self._noise.joint_nm, f"{robot} joints")

    def contact_forces(self, robot: str) -> Array:
        """Read the sum of the normal forces on each link."""
        return self._noisy(self._world.contact_forces(robot), self._noise.force_n, f"{robot} links")

    def grip_force(self, robot: str) -> Array:
        """Read the mean normal force on the fingers, as an array of one number."""
        return np.array([self.contact_forces(robot)[self._fingers].sum() / max(len(self._fingers), 1)])
