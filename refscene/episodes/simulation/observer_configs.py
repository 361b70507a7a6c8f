"""The configs that say what a policy or a recorder observes of the simulation."""

from typing import Annotated, Any

from pydantic import SerializeAsAny

from refscene.episodes.stereotype import Stereotyped, by_stereotype, register_config
from refscene.scene.camera import Pixels

Observation = dict[str, dict[str, dict[str, Any]]]
"""By group, name and field."""


class ObserverConfig(Stereotyped):
    kind = "observer"
    name: str
    """Of what it observes, or a shell pattern."""

    @property
    def fields(self) -> list[str]:
        return [key.removeprefix("observe_") for key, value in self if key.startswith("observe_") and value]


AnyObserver = Annotated[SerializeAsAny[ObserverConfig], by_stereotype("observer")]


@register_config("robot_observer")
class RobotObserverConfig(ObserverConfig):
    observe_joint_positions: bool = False
    observe_joint_velocities: bool = False
    observe_joint_targets: bool = False
    observe_ee_pose: bool = False
    observe_gripper_state: bool = False
    observe_base_pose: bool = False


@register_config("sensor_observer")
class SensorObserverConfig(ObserverConfig):
    observe_rgb: bool = False
    observe_depth: bool = False
    observe_mask: bool = False
    observe_intrinsic_matrix: bool = False
    observe_extrinsic_matrix: bool = False
    width: Pixels | None = None
    height: Pixels | None = None
    """With neither, the camera's own size. With one, the other keeps the camera's shape."""


@register_config("object_observer")
class ObjectObserverConfig(ObserverConfig):
    observe_position: bool = False
    observe_rotation: bool = False
    observe_scale: bool = False
    observe_joint_positions: bool = False


@register_config("task_observer")
class TaskObserverConfig(ObserverConfig):
    name: str = "task"
