"""Show any gripper in a simulation as two sliding fingers, as `robot/gripper.py` describes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from refscene.engines.protocol import JointReadback, Simulation
from refscene.robot.model import Robot
from refscene.scene.schema import RobotPlacement
from refscene.scene.values import Array


def with_sliding_fingers(simulation: Simulation, robot: Robot, placements: Iterable[RobotPlacement]) -> Simulation:
    """Return a simulation in which each robot's joints are `robot.driven`. Most need no change."""
    placed = [each for each in placements if f"{each.name}/{robot.root}" in simulation.body_names]
    needs_change = placed and (robot.linkage or robot.followers)
    return cast(Simulation, _SlidingFingers(simulation, robot, placed)) if needs_change else simulation


class _SlidingFingers:
    """A `Simulation` whose joints are another's, with the fingers last, in place of motors and their followers."""

    def __init__(self, real: Simulation, robot: Robot, placements: list[RobotPlacement]) -> None:
        self._real, self._robot, self._linkage = real, robot, robot.linkage
        index = {name: column for column, name in enumerate(real.joint_names)}
        motors, fingers = (robot.linkage.motors, robot.fingers) if robot.linkage else ([], [])
        hidden = {f"{each.name}/{joint.name}" for each in placements for joint in (*motors, *robot.followers)}
        self._kept = [column for name, column in index.items() if name not in hidden]
        self._motors = [[index[f"{each.name}/{joint.name}"] for joint in motors] for each in placements if motors]
        self._rules = [
            (index[f"{each.name}/{joint.name}"], index[f"{each.name}/{joint.mimic.joint}"], *joint.mimic[1:])
            for each in placements
            for joint in robot.followers
            if joint.mimic
        ]
        added = [f"{each.name}/{finger.name}" for each in placements for finger in fingers]
        self.joint_names = (*(real.joint_names[column] for column in self._kept), *added)
        self.articulations = tuple(
            (*(n for n in names if n not in hidden), *(n for n in added if names[0].startswith(n.split("/")[0] + "/")))
            if names
            else ()
            for names in real.articulations
        )
        self._real_targets = real.targets()
        openings = [each.finger_opening_m for each in placements for _ in fingers]
        self._targets = np.append(self._real_targets[self._kept], openings)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def _grippers(self, values: ArrayLike) -> Iterable[tuple[list[int], float]]:
        """Pair each gripper's motors with the mean of its fingers' entries."""
        return zip(self._motors, np.reshape(np.asarray(values)[len(self._kept) :], (-1, 2)).mean(axis=1), strict=True)

    def step(self) -> None:
        if self._linkage:
            positions = self._real.joint_positions()
            for columns, wanted in self._grippers(self._targets):
                self._real_targets[columns] = self._linkage.targets(wanted, positions[columns])
        self._real.set_targets(self._real_targets)
        self._real.step()

    def joint_positions(self) -> Array:
        real, linkage = self._real.joint_positions(), self._linkage
        return np.append(real[self._kept], [[linkage.half_m(real[each])] * 2 for each in self._motors if linkage])

    def joint_velocities(self) -> Array:
        real, speeds, linkage = self._real.joint_positions(), self._real.joint_velocities(), self._linkage
        rates = [np.mean(linkage.levers(linkage.half_m(real[each])) * speeds[each]) for each in self._motors if linkage]
        return np.append(speeds[self._kept], np.repeat(rates, 2))

    def targets(self) -> Array:
        return self._targets.copy()

    def set_targets(self, positions: ArrayLike) -> None:
        self._targets = np.array(positions, dtype=float)
        self._real_targets[self._kept] = self._targets[: len(self._kept)]

    def _spread(self, values: ArrayLike) -> Array:
        real = np.zeros(len(self._real.joint_names))
        real[self._kept] = np.asarray(values)[: len(self._kept)]
        return real

    def set_efforts(self, efforts: ArrayLike) -> None:
        real, positions = self._spread(efforts), self._real.joint_positions()
        for columns, force in self._grippers(efforts):
            assert self._linkage
            real[columns] = 2 * force * self._linkage.levers(self._linkage.half_m(positions[columns])) / len(columns)
        self._real.set_efforts(real)

    def set_joint_state(self, positions: ArrayLike, velocities: ArrayLike) -> None:
        places, speeds = self._spread(positions), self._spread(velocities)
        for (columns, half), (_, rate) in zip(self._grippers(positions), self._grippers(velocities), strict=True):
            assert self._linkage
            places[columns], speeds[columns] = self._linkage.positions(half), rate / self._linkage.levers(half)
        for follower, leader, multiplier, offset in self._rules:
            places[follower], speeds[follower] = multiplier * places[leader] + offset, multiplier * speeds[leader]
        self._real.set_joint_state(places, speeds)

    def read_joint(self, name: str) -> JointReadback:
        if name in self._real.joint_names or not self._linkage:
            return self._real.read_joint(name)
        held = self._real.read_joint(f"{name.partition('/')[0]}/{self._linkage.motors[0].name}")
        gain = self._linkage.gain()
        return replace(held, kind="prismatic", stiffness=held.stiffness / gain, damping=held.damping / gain)
