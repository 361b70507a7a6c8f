"""A policy on a server that speaks openpi's protocol."""

from collections import deque
from collections.abc import Callable, Collection
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from refscene.episodes.policies.openpi_client import Client, ServerAddress, padded
from refscene.episodes.policies.policy import BenchmarkObservation, Policy, PolicyConfig
from refscene.episodes.simulation.actions import BenchmarkAction
from refscene.episodes.simulation.joint_layout import JointLayout
from refscene.episodes.simulation.observer_configs import ObserverConfig, RobotObserverConfig, SensorObserverConfig
from refscene.episodes.stereotype import register_config, register_model
from refscene.errors import ActionError, ConfigError
from refscene.scene.camera import Pixels
from refscene.scene.values import Array, Number, Positive


@register_config("openpi")
class OpenpiConfig(PolicyConfig, ServerAddress):
    """The address of an openpi server, and the layout of its requests and actions."""

    robot_name: str = "robot"
    images: dict[str, str] = {"observation/wrist_image": "wrist_cam"}
    """The camera whose image is sent under each key of a request."""
    image_size: tuple[Pixels, Pixels] = (224, 224)
    """The images' width and height, in pixels."""
    image_fit: Literal["pad", "crop"] = "pad"
    """How a camera's picture gets that shape: whole and padded with black, as in openpi, or cropped at its sides."""
    state: dict[str, Literal["vector", "arm", "gripper"]] = {"observation/state": "vector"}
    """The part of the robot's state that is sent under each key of a request. `vector` is the arm and the gripper."""
    gripper_at_one: Literal["open", "closed"] = "open"
    """What the server means by a gripper value of 1."""
    action_space: Literal["position", "delta", "measured_delta"] = "position"
    """Whether a row holds the arm's targets, or steps that are added to its last targets or to its measured joints."""
    action_scale: Positive = 1.0
    """The factor on the arm's steps."""
    action_clip: Positive | None = None
    """The bound to which each of the arm's steps is clipped before it is scaled."""
    gripper_threshold: Number | None = None
    """The value above which the server's gripper counts as 1, and at or below which it counts as 0."""
    actions_per_chunk: Annotated[int, Field(strict=True, ge=1)] = 10
    """How many rows of each reply are played before the next request."""
    short_chunks: Literal["play", "refuse"] = "play"
    """What to do with a reply that has fewer rows than that."""

    def observers(self) -> tuple[ObserverConfig, ...]:
        width, height = self.image_size[0], self.image_size[1] if self.image_fit == "crop" else None
        return (
            RobotObserverConfig(name=self.robot_name, observe_joint_positions=True, observe_joint_targets=True),
            *(
                SensorObserverConfig(name=name, observe_rgb=True, width=width, height=height)
                for name in dict.fromkeys(self.images.values())
            ),
            *self.observer_cfgs,
        )


@register_model("openpi")
class OpenpiPolicy(Policy):
    """A policy that asks an openpi server for a chunk of actions, and plays it row by row."""

    config: OpenpiConfig

    def __init__(self, config: OpenpiConfig) -> None:
        super().__init__(config)
        self._client, self._chunk = Client(config), deque[Array]()

    def reset(self) -> None:
        self._chunk.clear()
        self._client.connect()

    def warmup(self, benchmark_observation: BenchmarkObservation) -> None:
        """Fetch the very first chunk here, where the benchmark allows a policy the time to start."""
        if not self._client.is_warm:
            request = self.preprocess_observation(benchmark_observation)
            self._chunk.extend(self._whole(self._client.warm_up, request, ConfigError))

    def _whole(self, infer: Callable[..., Array], request: dict[str, Any], error: type[Exception]) -> Array:
        rows = infer(request, len(self._target), used := self.config.actions_per_chunk)
        if self.config.short_chunks == "refuse" and len(rows) < used:
            raise error(f"The server's actions have the shape {rows.shape}, and {used} rows are played of each reply.")
        return rows

    def needs_observation(self) -> bool:
        return not self._chunk or self.config.action_space == "measured_delta"

    def needed_cameras(self) -> Collection[str] | None:
        return () if self._chunk else None

    def preprocess_observation(self, benchmark_observation: BenchmarkObservation) -> dict[str, Any]:
        config, seen = self.config, benchmark_observation
        robot = seen.get_robot_observations(config.robot_name)["robot_data"]
        self._layout = layout = JointLayout.of(robot)
        self._target = layout.vector(robot["joint_targets"])
        self._measured = layout.vector(robot["joint_positions"])
        if self._chunk:
            return {}
        vector = self._convert_gripper(self._measured).astype(np.float32)
        parts = {"vector": vector, "arm": vector[:-1], "gripper": vector[-1:]}
        pictures = {
            key: seen.get_sensor_observations(name)["sensor_data"]["rgb"] for key, name in config.images.items()
        }
        return {
            **{key: padded(rgb, config.image_size) for key, rgb in pictures.items()},
            **{key: parts[part] for key, part in config.state.items()},
            "prompt": seen.instruction,
        }

    def compute_action(self, observation: dict[str, Any]) -> Array:
        if not self._chunk:
            self._chunk.extend(self._whole(self._client.infer, observation, ActionError))
        return self._chunk.popleft()

    def postprocess_action(self, action: Array) -> BenchmarkAction:
        config, bound = self.config, self.config.action_clip or np.inf
        gripper = action[-1] if config.gripper_threshold is None else float(action[-1] > config.gripper_threshold)
        target = self._convert_gripper(np.append(action[:-1], gripper))
        if config.action_space != "position":
            start = self._target if config.action_space == "delta" else self._measured
            target[:-1] = np.clip(start + config.action_scale * target.clip(-bound, bound), *self._layout.bounds)[:-1]
        self._target = target
        return BenchmarkAction([self._layout.action(config.robot_name, target)])

    def _convert_gripper(self, vector: Array) -> Array:
        """Copy a vector, converting its gripper entry between the server's convention and refscene's, either way."""
        return np.append(vector[:-1], vector[-1] if self.config.gripper_at_one == "open" else 1 - vector[-1])
