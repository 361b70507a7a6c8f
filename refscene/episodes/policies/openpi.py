"""A client for a policy server that speaks openpi's protocol."""

import os
from collections import deque
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from refscene import extras
from refscene.episodes.actions import BenchmarkAction
from refscene.episodes.codec import pack, unpack
from refscene.episodes.observer import ObserverConfig
from refscene.episodes.observers import RobotObserverConfig, SensorObserverConfig
from refscene.episodes.policy import BenchmarkObservation, Policy, PolicyConfig
from refscene.episodes.stereotype import register_config, register_model
from refscene.episodes.vectors import Layout
from refscene.errors import ActionError, InfrastructureError, RefsceneError
from refscene.scene.camera import Pixels
from refscene.scene.values import Array, Positive

_MOST_BYTES = 64 << 20


@register_config("openpi")
class OpenpiConfig(PolicyConfig):
    address: Annotated[str, Field(pattern=r"^wss?://")] = "ws://127.0.0.1:8000"
    api_key_env: str | None = None
    """The environment variable that holds the key."""
    connect_timeout_s: Positive = 10.0
    reply_timeout_s: Positive = 30.0
    robot_name: str = "robot"
    images: dict[str, str] = {"observation/wrist_image": "wrist_cam"}
    """The camera for each key of a request."""
    image_size: tuple[Pixels, Pixels] = (224, 224)
    state: dict[str, Literal["vector", "arm", "gripper"]] = {"observation/state": "vector"}
    gripper_at_one: Literal["open", "closed"] = "open"
    action_space: Literal["position", "delta"] = "position"
    """With `delta`, each row of a chunk is added to the arm's last target, after `action_scale`."""
    action_scale: Positive = 1.0
    actions_per_chunk: Annotated[int, Field(strict=True, ge=1)] = 10

    def observers(self) -> tuple[ObserverConfig, ...]:
        width, height = self.image_size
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
    config: OpenpiConfig

    def __init__(self, config: OpenpiConfig) -> None:
        super().__init__(config)
        extras.require("episodes", "The openpi client")
        if config.api_key_env and config.api_key_env not in os.environ:
            raise RefsceneError(f"The environment variable {config.api_key_env} is not set.")
        self._socket: Any = None
        self._chunk: deque[Array] = deque()

    def reset(self) -> None:
        """The protocol has no reset. A new connection at least leaves no late reply of the last episode to be read."""
        from websockets.exceptions import WebSocketException
        from websockets.sync.client import connect

        config = self.config
        self._chunk.clear()
        if self._socket:
            self._socket.close()
        key = config.api_key_env and {"Authorization": f"Api-Key {os.environ[config.api_key_env]}"}
        try:
            self._socket = connect(
                config.address,
                compression=None,
                additional_headers=key or None,
                open_timeout=config.connect_timeout_s,
                close_timeout=1,
                ping_interval=None,  # a server answers no ping while its model runs
                max_size=_MOST_BYTES,
            )
            self._socket.recv(config.connect_timeout_s)  # its metadata
        except (OSError, WebSocketException) as error:
            raise InfrastructureError(f"The policy server cannot be reached: {error}") from error

    def needs_observation(self) -> bool:
        return not self._chunk

    def preprocess_observation(self, benchmark_observation: BenchmarkObservation) -> dict[str, Any]:
        config, seen = self.config, benchmark_observation
        robot = seen.get_robot_observations(config.robot_name)["robot_data"]
        self._layout = layout = Layout.of(robot)
        self._target = layout.vector(robot["joint_targets"])
        vector = self._flipped(layout.vector(robot["joint_positions"])).astype(np.float32)
        parts = {"vector": vector, "arm": vector[:-1], "gripper": vector[-1:]}
        return {
            **{key: seen.get_sensor_observations(name)["sensor_data"]["rgb"] for key, name in config.images.items()},
            **{key: parts[part] for key, part in config.state.items()},
            "prompt": seen.instruction,
        }

    def compute_action(self, observation: dict[str, Any]) -> Array:
        if not self._chunk:
            self._chunk.extend(self._infer(observation)[: self.config.actions_per_chunk])
        return self._chunk.popleft()

    def postprocess_action(self, action: Array) -> BenchmarkAction:
        config, target = self.config, self._flipped(action)
        if config.action_space == "delta":
            target[:-1] = np.clip(self._target + config.action_scale * target, *self._layout.bounds)[:-1]
        self._target = target
        return BenchmarkAction([self._layout.action(config.robot_name, target)])

    def _flipped(self, vector: Array) -> Array:
        return np.append(vector[:-1], vector[-1] if self.config.gripper_at_one == "open" else 1 - vector[-1])

    def _infer(self, request: dict[str, Any]) -> Array:
        from websockets.exceptions import WebSocketException

        try:
            self._socket.send(pack(request))
            reply = self._socket.recv(self.config.reply_timeout_s)
        except TimeoutError as error:
            raise InfrastructureError(
                f"The policy server did not answer in {self.config.reply_timeout_s:g} s."
            ) from error
        except (OSError, WebSocketException) as error:
            raise InfrastructureError(f"The connection to the policy server was lost: {error}") from error
        if isinstance(reply, str):
            raise RefsceneError(f"The policy server says: {reply.strip()[-500:]}")
        try:
            chunk = np.asarray(unpack(reply)["actions"], dtype=float)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise ActionError(f"The server's reply has no array 'actions': {error!r}") from error
        if chunk.ndim != 2 or not len(chunk) or chunk.shape[1] != len(self._target):
            raise ActionError(f"The server's actions have the shape {chunk.shape}, not (n, {len(self._target)}).")
        if not np.isfinite(chunk[: self.config.actions_per_chunk]).all():
            raise ActionError("The server's actions have NaN or an infinity.")
        return chunk
