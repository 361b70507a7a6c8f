"""The built-in observers. None of them reports θ."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from refscene.episodes.extensions.observer import Observer
from refscene.episodes.simulation.observer_configs import SensorObserverConfig
from refscene.episodes.simulator import Simulator
from refscene.episodes.stereotype import register_model
from refscene.scene.values import Array


@register_model("robot_observer")
class RobotObserver(Observer):
    """The observer of a robot's joints, gripper, poses and sense of touch. Poses are in the world frame."""

    group = "robot"

    @classmethod
    def subjects(cls, sim: Simulator, config: Any) -> Iterable[str]:
        return sim.world.robots

    def constants(self) -> dict[str, Any]:
        links = {"link_names": list(self.world.robot.links)} if self.config.observe_contact_forces else {}
        return self.world.layout.model_dump(mode="json") | links

    def joint_positions(self) -> Array:
        return self.world.state.joint_positions[self.world.columns[self.name]].copy()

    def joint_velocities(self) -> Array:
        return self.world.state.joint_velocities[self.world.columns[self.name]].copy()

    def joint_targets(self) -> Array:
        return self.world.command_of(self.name)

    def ee_pose(self) -> Array:
        return self.world.tcp(self.name)

    def gripper_state(self) -> Array:
        return self.world.layout.vector(self.joint_positions())[-1:]

    def base_pose(self) -> Array:
        return self.world.pose(self.name)

    def wrist_wrench(self) -> Array:
        return self.sim.touch.wrist_wrench(self.name)

    def joint_torques(self) -> Array:
        return self.sim.touch.joint_torques(self.name)

    def contact_forces(self) -> Array:
        return self.sim.touch.contact_forces(self.name)

    def grip_force(self) -> Array:
        return self.sim.touch.grip_force(self.name)


@register_model("sensor_observer")
class SensorObserver(Observer):
    """The observer of a camera's images and matrices."""

    group = "sensor"

    def __init__(self, config: SensorObserverConfig, sim: Simulator) -> None:
        super().__init__(config, sim)
        self.sensor = sim.sensors.get(self.name).resized(config.width, config.height)

    @classmethod
    def subjects(cls, sim: Simulator, config: Any) -> Iterable[str]:
        return sim.sensors.usual if config.name == "*" else sim.sensors.all

    def constants(self) -> dict[str, Any]:
        return {"mask_names": list(self.sim.sensors.mask_names)} if self.config.observe_mask else {}

    def rgb(self) -> Array:
        return self.sim.sensors.view(self.sensor).rgb

    def depth(self) -> Array:
        return self.sim.sensors.view(self.sensor).depth_m

    def mask(self) -> Array:
        return self.sim.sensors.mask(self.sensor)

    def intrinsic_matrix(self) -> Array:
        return self.sensor.intrinsics

    def extrinsic_matrix(self) -> Array:
        return self.sensor.extrinsics(self.world)


@register_model("object_observer")
class ObjectObserver(Observer):
    """The observer of an object's true pose in the world frame, and of the joints that hold it."""

    group = "object"

    @classmethod
    def subjects(cls, sim: Simulator, config: Any) -> Iterable[str]:
        return [name for name, body in sim.world.objects.items() if body.mass or config.name != "*"]

    def position(self) -> Array:
        return self.world.pose(self.name)[:3]

    def rotation(self) -> Array:
        return self.world.pose(self.name)[3:]

    def scale(self) -> Array:
        """Return ones, because bodies are built at their true size."""
        return np.ones(3)

    def joint_positions(self) -> Array:
        return self.world.state.joint_positions[self.world.joints_of(self.name)]


@register_model("task_observer")
class TaskObserver(Observer):
    """The observer of the task's instruction, its goals and the judge's current verdict."""

    group = "task"

    @classmethod
    def subjects(cls, sim: Simulator, config: Any) -> Iterable[str]:
        """Return one name, because an episode has one task: the config's name, or `task` if that is a pattern."""
        return [config.name if config.name.isidentifier() else "task"]

    def constants(self) -> dict[str, Any]:
        return {"instruction": self.sim.task.instruction, "goal_names": list(self.sim.judge.goals)}

    def observe(self) -> dict[str, Any]:
        judge = self.sim.judge
        held = np.array(list(judge.held.values()), dtype=bool)
        return {"goals_hold": held, "score": judge.score, "success": judge.success}
