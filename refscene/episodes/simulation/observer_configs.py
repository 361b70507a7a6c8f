"""The configs that say what a policy or a recorder observes of the simulation."""

from typing import Annotated, Any

from pydantic import SerializeAsAny

from refscene.episodes.stereotype import Stereotyped, by_stereotype, register_config
from refscene.scene.camera import Pixels

Observation = dict[str, dict[str, dict[str, Any]]]
"""Observed values, by group (robot, sensor, object or task), then by name, and then by field."""


class ObserverConfig(Stereotyped):
    """The base class of an observer's config. Each `observe_<field>` that is true turns a field on."""

    kind = "observer"
    name: str
    """The name of the robot, camera or object to observe, or a shell pattern that matches several."""

    @property
    def fields(self) -> list[str]:
        """The names of the fields that are turned on."""
        return [key.removeprefix("observe_") for key, value in self if key.startswith("observe_") and value]


AnyObserver = Annotated[SerializeAsAny[ObserverConfig], by_stereotype("observer")]
"""The type of a config field that holds any registered observer's config."""


@register_config("robot_observer")
class RobotObserverConfig(ObserverConfig):
    """The fields to observe of a robot."""

    observe_joint_positions: bool = False
    observe_joint_velocities: bool = False
    observe_joint_targets: bool = False
    observe_ee_pose: bool = False
    observe_gripper_state: bool = False
    observe_base_pose: bool = False
    observe_wrist_wrench: bool = False
    observe_joint_torques: bool = False
    observe_contact_forces: bool = False
    observe_grip_force: bool = False


@register_config("sensor_observer")
class SensorObserverConfig(ObserverConfig):
    """The fields to observe of a camera, and the size of its images."""

    observe_rgb: bool = False
    observe_depth: bool = False
    observe_mask: bool = False
    observe_intrinsic_matrix: bool = False
    observe_extrinsic_matrix: bool = False
    width: Pixels | None = None
    """The images' width in pixels. If it is null, it follows from `height`, or else is the camera's own."""
    height: Pixels | None = None
    """The images' height in pixels. If it is null, it follows from `width`, or else is the camera's own."""


@register_config("object_observer")
class ObjectObserverConfig(ObserverConfig):
    """The fields to observe of an object."""

    observe_position: bool = False
    observe_rotation: bool = False
    observe_scale: bool = False
    observe_joint_positions: bool = False


@register_config("task_observer")
class TaskObserverConfig(ObserverConfig):
    """The config of the task's observer, which always gives the instruction, the goals and the score."""

    name: str = "task"
