"""A scene being simulated, under its public names and in an order that is the same on every engine."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from refscene.engines.fingers import with_sliding_fingers
from refscene.engines.protocol import Engine, Simulation
from refscene.episodes.simulation.control import Control
from refscene.episodes.simulation.grippers import Grippers
from refscene.episodes.simulation.joint_layout import JointLayout
from refscene.errors import ConfigError, unknown
from refscene.observe.labelled import LabelledScene
from refscene.robot.model import Robot
from refscene.scene.parts import bounds
from refscene.scene.pose import Pose, apply, matrix_of
from refscene.scene.schema import Scene
from refscene.scene.values import Array, Frozen

SETTLE_S = 0.25
"""How long a scene settles before time zero, because bodies are authored a little above what they rest on."""
_DIVERGED = 1e6
_RAMP_STEPS = 24
"""How many steps' worth of drive targets are worked out at once."""


class Start(Frozen):
    """The ways in which an episode's start differs from the saved scene."""

    joints: dict[str, float] = {}
    """The starting positions of joints, by their names in `World.joint_names`, in radians or metres."""
    poses: dict[str, Pose] = {}
    """The starting poses of free bodies in the world frame, by label."""


@dataclass(frozen=True)
class WorldState:
    """The state of a world at one step."""

    joint_positions: Array
    """The joints' positions in the order of `World.joint_names`, in radians or metres."""
    joint_velocities: Array
    """The joints' velocities in the order of `World.joint_names`, in radians or metres a second."""
    body_poses: Array
    """One row of x, y, z, qw, qx, qy, qz for each of `World.body_names`, in the world frame."""


class World:
    """A scene on a physics engine, as goals and extensions read and command it.

    Objects and joints go by their public labels, such as `drawer` and `drawer_slide`. A robot's links and joints are
    named `<robot>/<name>`. A pose is x, y, z, qw, qx, qy, qz in the world frame, and units are SI and radians. The
    names are known from the start, but there is no state to read until the first `reset`.

    Args:
        engine: The physics engine.
        usd: The path of the scene's USD file.
        labelled: The scene with its public labels.
        robot: The model that all the scene's robots share.

    Attributes:
        engine (Engine): The physics engine.
        usd (Path): The path of the scene's USD file.
        labelled (LabelledScene): The scene with its public labels. It holds θ, so no policy may see it.
        robot (Robot): The model that all the scene's robots share.
        robots (dict[str, RobotPlacement]): Each robot's base pose and home position, by the robot's name.
        objects (dict[str, Body]): The bodies that have colliders, fixed or moving, by label.
        joint_names (tuple[str, ...]): The robots' driven joints and then the scene's moving joints, as in `state`.
        body_names (tuple[str, ...]): The robots' links and then the scene's moving bodies, as in `state`.
        columns (dict[str, slice]): Each robot's slice of `joint_names`, and so of the joint arrays in `state`.
        layout (JointLayout): The names and limits of one robot's driven joints.
        control (Control): The translator from actions to joint targets.
        limits_grip (bool): Whether the fingers' drives are kept just below their force limit, as PhysX needs.
        steps (int): The number of physics steps since time zero.
        steps_per_second (int): The number of physics steps in a simulated second.
    """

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
        self._rows = {name: row for row, name in enumerate(self.body_names)}
        speeds = [joint.max_velocity or np.inf for joint in robot.driven] * len(self.robots)
        self._max_move_per_step = np.array([*speeds, *[np.inf] * len(labelled.joints)]) / self.steps_per_second
        self._load = engine.loader(usd)
        self._load_as_saved: Any = self._load
        self._loaded: Simulation | None = None
        self.limits_grip = engine.name != "mujoco"
        self.steps = 0

    @property
    def terms(self) -> LabelledScene:
        """An alias of `labelled`, for goals and extensions written for version 0.1."""
        return self.labelled

    @property
    def time_s(self) -> float:
        """The simulation time since the episode's time zero, in seconds."""
        return self.steps / self.steps_per_second

    def reset(self, start: Start) -> None:
        """Load a fresh simulation, apply an episode's start, and let the scene settle until time zero.

        Nothing of an earlier episode is left, not even in the solver's memory.

        Args:
            start: How the start differs from the saved scene.
        """
        self.close()
        self._simulation = self._loaded = simulation = with_sliding_fingers(
            self._load(), self.robot, self.robots.values()
        )
        scene_names = self.labelled.names
        self._joints = np.array(
            [simulation.joint_names.index(scene_names.get(n, n)) for n in self.joint_names], dtype=int
        )
        self._bodies = np.array(
            [simulation.body_names.index(scene_names.get(n, n)) for n in self.body_names], dtype=int
        )
        self._engine_order = np.argsort(self._joints)
        homes = [position for placement in self.robots.values() for position in self.robot.home(placement)]
        self._command = np.array([*homes, *np.zeros(len(self.labelled.joints))])
        if start.joints:
            self._command[[self.joint_names.index(name) for name in start.joints]] = list(start.joints.values())
            simulation.set_joint_state(self._command[self._engine_order], np.zeros(len(self._command)))
            simulation.set_targets(self._command[self._engine_order])
        for name, pose in start.poses.items():
            simulation.set_body_state(scene_names.get(name, name), [*pose.position, *pose.orientation], np.zeros(6))
        for _ in range(round(SETTLE_S * self.steps_per_second)):
            simulation.step()
        self._targets, self._arrived, self._showing_state = self._command[self._engine_order], True, False
        self._ramp: list[Array] = []
        self._state: WorldState | None = None
        self._touches: dict[str, set[str]] | None = None
        self._overrides = np.full(len(self._command), np.nan)
        fingers = {name: self._joints[columns][len(self.robot.arm) :] for name, columns in self.columns.items()}
        self._grippers = Grippers(self.robot, fingers, self.limits_grip)
        self.steps = 0

    def close(self) -> None:
        """Release the engine's simulation. A later `reset` loads a new one."""
        if self._loaded:
            self._loaded.close()
        self._loaded = None

    def step(self) -> None:
        """Take one physics step, with each drive's target moving towards its command at no more than its top speed."""
        self.steps += 1
        if self._showing_state:
            return
        if not self._arrived:
            self._ramp = self._ramp or self._next_targets()
            self._targets = self._ramp.pop()
            self._simulation.set_targets(self._targets)
            self._arrived = self._ramp_arrives and not self._ramp
        if self._grippers.are_active:
            self._simulation.set_targets(self._grippers.targets(self._targets, self._simulation.joint_positions()))
        self._simulation.step()
        self._state = self._touches = None

    def _next_targets(self) -> list[Array]:
        """Return the drive targets of the next few steps, the last one first, with joints in the engine's order.

        PhysX holds joints to their top speeds and MuJoCo cannot, so the targets are limited to those speeds here.
        """
        followed = np.where(np.isnan(self._overrides), self._command, self._overrides)
        command, max_move = followed[self._engine_order], self._max_move_per_step[self._engine_order]
        needed = max(1, math.ceil((np.abs(command - self._targets) / max_move).max()))
        self._ramp_arrives = needed <= _RAMP_STEPS
        reach = np.arange(min(needed, _RAMP_STEPS), 0, -1)[:, None] * max_move
        return list(np.minimum(np.maximum(command, self._targets - reach), self._targets + reach))

    def show(self, state: WorldState) -> None:
        """Put the world in a given state. Nothing is simulated from then until the next `reset`.

        Args:
            state: The state that `state`, `pose` and the cameras then report.
        """
        self._state, self._showing_state = state, True

    @property
    def state(self) -> WorldState:
        """The current joint positions, joint velocities and body poses. The arrays are shared: do not change them."""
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
        """Whether the simulation has not diverged: body poses and joint velocities are finite and below a million."""
        poses, velocities = self.state.body_poses, self.state.joint_velocities
        return bool(np.vdot(poses, poses) + velocities @ velocities < _DIVERGED**2)

    def command_of(self, robot: str) -> Array:
        """Return a copy of a robot's commanded joint targets, the arm's and then the fingers', in radians or metres.

        Args:
            robot: The robot's name.
        """
        return self._command[self.columns[robot]].copy()

    def dispatch(self, robot: str, command: Array) -> None:
        """Set a robot's joint targets, unchecked. Prefer `Simulator.act`, which checks them and tells the recorder.

        Args:
            robot: The robot's name.
            command: One target for each of `layout.joint_names`, in radians or metres.
        """
        self._command[self.columns[robot]], self._arrived, self._ramp = command, False, []

    def grip(self, robot: str, force: float | None) -> None:
        """Make a robot's fingers close with a force, whatever their targets are.

        Args:
            robot: The robot's name.
            force: The force of each finger in newtons, or None to make the fingers follow their targets again.
        """
        if force is not None:
            self._grippers.forces[robot] = force
        elif self._grippers.forces.pop(robot, None) is not None:  # the targets go on from where the force left them
            fingers = self._joints[self.columns[robot]][len(self.robot.arm) :]
            self._targets[fingers], self._arrived, self._ramp = self._simulation.targets()[fingers], False, []

    def become(self, twin: Scene) -> None:
        """Take on the θ of a twin of the scene from the next `reset` on. Only MuJoCo can do this.

        Args:
            twin: A scene that differs from this one in nothing but θ.
        """
        self._load = self._load_as_saved.with_values_of(twin)
        self.labelled = LabelledScene(twin, self.labelled.labels)

    def require(self, kind: str, name: str) -> str:
        """Check that the scene has a part of a given name, and return the name.

        Args:
            kind: "robot", "object", "joint", or "spawnable" for a robot or an object.
            name: The name to look for.

        Raises:
            ConfigError: The scene has no such part. The message lists those that it has.
        """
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
        """Return a pose in the world frame, as x, y, z, qw, qx, qy, qz.

        Args:
            name: An object's label, a link as `<robot>/<link>`, or a robot's name for its base.
        """
        if name in self._rows:
            return self.state.body_poses[self._rows[name]].copy()
        pose = self.robots[name].base if name in self.robots else self.objects[name].pose
        return np.array([*pose.position, *pose.orientation])

    def hand(self, robot: str) -> Array:
        """Return the pose of a robot's hand link in the world frame, as x, y, z, qw, qx, qy, qz.

        Args:
            robot: The robot's name.
        """
        return self.pose(f"{robot}/{self.robot.spec.hand}")

    def tcp(self, robot: str) -> Array:
        """Return the pose of a robot's tool centre point in the world frame, as x, y, z, qw, qx, qy, qz.

        Args:
            robot: The robot's name.
        """
        hand = self.hand(robot)
        hand[:3] = apply(matrix_of(hand), self.robot.spec.tcp_offset_m)
        return hand

    def velocity(self, name: str) -> Array:
        """Return the linear velocity of a body's centre of mass (m/s) and then its angular velocity (rad/s).

        Both are in the world frame, and are zero for anything that is fixed.

        Args:
            name: An object's label, or a link as `<robot>/<link>`.
        """
        if name not in self._rows:
            return np.zeros(6)
        return self._simulation.body_velocities()[self._bodies[self._rows[name]]]

    def joints_of(self, name: str) -> list[int]:
        """Return the indices in `joint_names` of the joints that hold an object.

        Args:
            name: The object's label.
        """
        joints = self.labelled.joints.items()
        return [self.joint_names.index(label) for label, joint in joints if self.labelled.label(joint.child) == name]

    def touching(self, name: str) -> set[str]:
        """Return the names of the robots and objects that a moving object touches.

        Args:
            name: The moving object's label.
        """
        return {self.labelled.label(_owner(other)) for other in self._touched(name)}

    def gripping(self, name: str) -> set[str]:
        """Return the names of the robots that touch a moving object with all their fingers.

        Args:
            name: The moving object's label.
        """
        touched = self._touched(name)
        return {r for r in self.robots if all(f"{r}/{finger.child}" in touched for finger in self.robot.fingers)}

    def _touched(self, name: str) -> set[str]:
        if self._touches is None:
            self._touches = defaultdict(set)
            for contact in self._simulation.contacts():
                self._touches[_owner(contact.collider)].add(contact.other)
        return self._touches[self.objects[name].name]

    def link_wrench(self, link: str) -> Array:
        """Return the force and the torque that a link's joint exerts on it, in the link's frame and about its origin.

        Args:
            link: The link, as `<robot>/<link>`.
        """
        return self._simulation.joint_wrench(link)

    def contact_forces(self, robot: str) -> Array:
        """Return the sum of the normal forces on each of a robot's links, in newtons and in the order of `robot.links`.

        Args:
            robot: The robot's name.
        """
        totals = dict.fromkeys((f"{robot}/{link}" for link in self.robot.links), 0.0)
        for contact, force in zip(self._simulation.contacts(), self._simulation.contact_forces(), strict=True):
            if (link := "/".join(contact.collider.split("/")[:2])) in totals:
                totals[link] += force
        return np.array(list(totals.values()))

    def force_between(self, name: str, other: str) -> float:
        """Return the sum of the normal forces between a moving object and something else, in newtons.

        Args:
            name: The moving object's label.
            other: A robot's name, a link as `<robot>/<link>`, or another object's label.
        """
        own, other = self.objects[name].name, self.labelled.names.get(other, other)
        touches = zip(self._simulation.contacts(), self._simulation.contact_forces(), strict=True)
        return float(sum(f for c, f in touches if _owner(c.collider) == own and other in (c.other, _owner(c.other))))

    def set_velocity(self, name: str, velocity: Array) -> None:
        """Set a free body's linear velocity at once, as a blow would, and stop its rotation.

        Args:
            name: The free body's label.
            velocity: The velocity along x, y and z of the world frame, in m/s.
        """
        self._simulation.set_body_state(self.objects[name].name, self.pose(name), [*velocity, 0, 0, 0])

    def override(self, robot: str, targets: Array | None) -> None:
        """Make a robot's drives follow other targets than its commands, as a fault would.

        Args:
            robot: The robot's name.
            targets: One target for each of `layout.joint_names`, in radians or metres. A joint whose target is NaN
                follows its command as usual. None ends the override.
        """
        self._overrides[self.columns[robot]] = np.nan if targets is None else targets
        self._arrived, self._ramp = False, []

    @cached_property
    def boxes(self) -> dict[str, Array]:
        """The box round each object's colliders in the object's own frame: its lower and upper corner, in metres."""
        return {name: bounds(body.model_copy(update={"pose": Pose()})) for name, body in self.objects.items()}

    def bounding_box(self, name: str) -> Array:
        """Return the lower and upper corner of a world-aligned box round an object's entry in `boxes`, in metres.

        Args:
            name: The object's label.
        """
        corners = apply(matrix_of(self.pose(name)), list(product(*self.boxes[name].T)))
        return np.array([corners.min(axis=0), corners.max(axis=0)])


def _owner(name: str) -> str:
    return name.partition("/")[0]
