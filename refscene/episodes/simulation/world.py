"""A scene being simulated, under its public names and in an order that is the same on every engine."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np

from refscene.engines.protocol import Engine, Simulation
from refscene.episodes.simulation.control import Control
from refscene.episodes.simulation.joint_layout import JointLayout
from refscene.errors import ConfigError, unknown
from refscene.observe.labelled import LabelledScene
from refscene.robot.model import Robot
from refscene.scene.parts import bounds
from refscene.scene.pose import Pose, apply, matrix_of
from refscene.scene.values import Array, Frozen

SETTLE_S = 0.25
"""Before time zero. Bodies are authored a little above what they rest on."""
_DIVERGED = 1e6
_RAMP_STEPS = 24


class Start(Frozen):
    """How an episode's start differs from the saved scene."""

    joints: dict[str, float] = {}
    poses: dict[str, Pose] = {}


@dataclass(frozen=True)
class WorldState:
    joint_positions: Array
    joint_velocities: Array
    body_poses: Array


class World:
    def __init__(self, engine: Engine, usd: Path, labelled: LabelledScene, robot: Robot) -> None:
        self.engine, self.usd, self.labelled, self.robot = engine, usd, labelled, robot
        scene = labelled.scene
        self.steps_per_second = scene.physics.steps_per_second
        self.robots = {placement.name: placement for placement in scene.robots}
        self.objects = {labelled.label(body.name): body for body in scene.bodies if body.colliders}
        self.control = control = Control(robot, self.robots)
        self.layout = JointLayout(
            joint_names=tuple(control.joint_names), joint_limits=control.limits.tolist(), arm_joints=len(robot.arm)
        )
        self.joint_names = (*(f"{r}/{joint}" for r in self.robots for joint in control.joint_names), *labelled.joints)
        moving = (labelled.label(body.name) for body in scene.bodies if body.mass)
        self.body_names = (*(f"{r}/{link}" for r in self.robots for link in robot.links), *moving)
        count = len(control.joint_names)
        self.columns = {name: slice(i * count, (i + 1) * count) for i, name in enumerate(self.robots)}
        """Of each robot, in a joint vector."""
        self._rows = {name: row for row, name in enumerate(self.body_names)}
        speeds = [joint.max_velocity or np.inf for joint in robot.driven] * len(self.robots)
        self._stride = np.array([*speeds, *[np.inf] * len(labelled.joints)]) / self.steps_per_second
        self._load = engine.loader(usd)
        self._loaded: Simulation | None = None
        self.steps = 0

    @property
    def terms(self) -> LabelledScene:
        """Another name for `labelled`, which goals and extensions written for version 0.1 may use."""
        return self.labelled

    @property
    def time_s(self) -> float:
        return self.steps / self.steps_per_second

    def reset(self, start: Start) -> None:
        """It is a fresh simulation, so nothing of an earlier episode is left, in a solver's memory either."""
        self.close()
        self._simulation = self._loaded = simulation = self._load()
        own = self.labelled.names
        self._joints = np.array([simulation.joint_names.index(own.get(n, n)) for n in self.joint_names], dtype=int)
        self._bodies = np.array([simulation.body_names.index(own.get(n, n)) for n in self.body_names], dtype=int)
        self._engine_order = np.argsort(self._joints)
        homes = [position for placement in self.robots.values() for position in self.robot.home(placement)]
        self._command = np.array([*homes, *np.zeros(len(self.labelled.joints))])
        if start.joints:
            self._command[[self.joint_names.index(name) for name in start.joints]] = list(start.joints.values())
            simulation.set_joint_state(self._command[self._engine_order], np.zeros(len(self._command)))
            simulation.set_targets(self._command[self._engine_order])
        for name, pose in start.poses.items():
            simulation.set_body_state(own.get(name, name), [*pose.position, *pose.orientation], np.zeros(6))
        for _ in range(round(SETTLE_S * self.steps_per_second)):
            simulation.step()
        self._targets, self._arrived, self._shown = self._command[self._engine_order], True, False
        self._ramp: list[Array] = []
        self._state: WorldState | None = None
        self._touches: dict[str, set[str]] | None = None
        self._overrides = np.full(len(self._command), np.nan)
        self.steps = 0

    def close(self) -> None:
        if self._loaded:
            self._loaded.close()
        self._loaded = None

    def step(self) -> None:
        self.steps += 1
        if self._shown:
            return
        if not self._arrived:
            self._ramp = self._ramp or self._next_targets()
            self._targets = self._ramp.pop()
            self._simulation.set_targets(self._targets)
            self._arrived = self._ramp_arrives and not self._ramp
        self._simulation.step()
        self._state = self._touches = None

    def _next_targets(self) -> list[Array]:
        """Last first, in the engine's order. PhysX holds joints to their top speeds and MuJoCo cannot, so these do."""
        followed = np.where(np.isnan(self._overrides), self._command, self._overrides)
        command, stride = followed[self._engine_order], self._stride[self._engine_order]
        needed = max(1, math.ceil((np.abs(command - self._targets) / stride).max()))
        self._ramp_arrives = needed <= _RAMP_STEPS
        reach = np.arange(min(needed, _RAMP_STEPS), 0, -1)[:, None] * stride
        return list(np.minimum(np.maximum(command, self._targets - reach), self._targets + reach))

    def show(self, state: WorldState) -> None:
        """From now until the next reset, the world is as it is told to be, and nothing is simulated."""
        self._state, self._shown = state, True

    @property
    def state(self) -> WorldState:
        if self._state is None:
            simulation = self._simulation
            self._state = WorldState(
                simulation.joint_positions()[self._joints],
                simulation.joint_velocities()[self._joints],
                simulation.body_poses()[self._bodies],
            )
        return self._state

    @property
    def is_sound(self) -> bool:
        poses, velocities = self.state.body_poses, self.state.joint_velocities
        return bool(np.vdot(poses, poses) + velocities @ velocities < _DIVERGED**2)

    def command_of(self, robot: str) -> Array:
        return self._command[self.columns[robot]].copy()

    def dispatch(self, robot: str, command: Array) -> None:
        self._command[self.columns[robot]], self._arrived, self._ramp = command, False, []

    def require(self, kind: str, name: str) -> str:
        known: Mapping[str, Mapping[str, object]] = {
            "robot": self.robots,
            "object": self.objects,
            "spawnable": {**self.robots, **self.objects},
            "joint": dict.fromkeys(self.joint_names),
        }
        if name not in known[kind]:
            raise ConfigError(unknown(kind, name, known[kind]))
        return name

    def pose(self, name: str) -> Array:
        """Of a body, or of a robot's base: x, y, z, qw, qx, qy, qz."""
        if name in self._rows:
            return self.state.body_poses[self._rows[name]].copy()
        pose = self.robots[name].base if name in self.robots else self.objects[name].pose
        return np.array([*pose.position, *pose.orientation])

    def hand(self, robot: str) -> Array:
        return self.pose(f"{robot}/{self.robot.spec.hand}")

    def tcp(self, robot: str) -> Array:
        hand = self.hand(robot)
        hand[:3] = apply(matrix_of(hand), self.robot.spec.tcp_offset_m)
        return hand

    def velocity(self, name: str) -> Array:
        """Of a body's centre of mass, and then its angular velocity."""
        if name not in self._rows:
            return np.zeros(6)
        return self._simulation.body_velocities()[self._bodies[self._rows[name]]]

    def joints_of(self, name: str) -> list[int]:
        """The columns of the joints that hold an object."""
        joints = self.labelled.joints.items()
        return [self.joint_names.index(label) for label, joint in joints if self.labelled.label(joint.child) == name]

    def touching(self, name: str) -> set[str]:
        """The robots and objects that a moving object touches."""
        return {self.labelled.label(_owner(other)) for other in self._touched(name)}

    def gripping(self, name: str) -> set[str]:
        """The robots that touch a moving object with all their fingers."""
        touched = self._touched(name)
        return {r for r in self.robots if all(f"{r}/{finger.child}" in touched for finger in self.robot.fingers)}

    def _touched(self, name: str) -> set[str]:
        if self._touches is None:
            self._touches = defaultdict(set)
            for contact in self._simulation.contacts():
                self._touches[_owner(contact.collider)].add(contact.other)
        return self._touches[self.objects[name].name]

    def set_velocity(self, name: str, velocity: Array) -> None:
        """Of a free body, as a blow would."""
        self._simulation.set_body_state(self.objects[name].name, self.pose(name), [*velocity, 0, 0, 0])

    def override(self, robot: str, targets: Array | None) -> None:
        """Until None is given, the robot's drives follow these and not its commands, but where they are NaN."""
        self._overrides[self.columns[robot]] = np.nan if targets is None else targets
        self._arrived, self._ramp = False, []

    @cached_property
    def boxes(self) -> dict[str, Array]:
        """The least and the greatest corner of a box round each object's colliders, in its own frame."""
        return {name: bounds(body.model_copy(update={"pose": Pose()})) for name, body in self.objects.items()}

    def bounding_box(self, name: str) -> Array:
        """The least and the greatest corner of a box round that one, along the world's axes."""
        corners = apply(matrix_of(self.pose(name)), list(product(*self.boxes[name].T)))
        return np.array([corners.min(axis=0), corners.max(axis=0)])


def _owner(name: str) -> str:
    return name.partition("/")[0]
