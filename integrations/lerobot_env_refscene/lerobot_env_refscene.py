"""refscene's tasks as a LeRobot environment: `lerobot-eval --env.type=refscene --env.task=FAMILY`.

Its observations and actions have the names and the units of `refscene dataset --format lerobot`.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np
from lerobot.envs.configs import EnvConfig

_ID = "lerobot_env_refscene/scene-v0"
_CONTROL_MODES = {"joint": "position", "joint_delta": "delta", "ee_pose": "eef_pose", "ee_delta": "delta"}


@EnvConfig.register_subclass("refscene")
@dataclass
class RefsceneEnvConfig(EnvConfig):
    """The `--env.` options. Those from `overrides` on are the arguments of `refscene.gym.SceneEnv`."""

    task: str | None = "adaptive"
    """The scene's family."""
    fps: int = 20
    """The rate of actions, which must be that of the dataset that the policy was trained on."""
    first_seed: int = 0
    scenes: int | None = None
    """How many seeds, from `first_seed`, the episodes are drawn from. By default there is one scene."""
    overrides: list[str] = field(default_factory=list)
    config_dir: str | None = None
    frozen_set: str | None = None
    twins: bool = False
    cameras: list[str] = field(default_factory=lambda: ["wrist_cam"])
    width: int = 320
    height: int | None = None
    observe_touch: bool = False
    observe_objects: bool = False
    actions: str = "joint"
    grip_force: bool = False
    timeout_s: float | None = None

    def sim_settings(self) -> dict[str, Any]:
        names = ("overrides", "config_dir", "frozen_set", "twins", "cameras", "width", "height", "observe_touch")
        arguments = {name: getattr(self, name) for name in (*names, "observe_objects", "actions", "grip_force")}
        arguments |= {"family": self.task, "action_frequency": self.fps, "timeout_s": self.timeout_s}
        if self.scenes is not None:
            arguments["seeds"] = list(range(self.first_seed, self.first_seed + self.scenes))
        return {
            "type": "gym",
            "task": self.task,
            "fps": self.fps,
            "control_mode": _CONTROL_MODES.get(self.actions, "position"),
            "semantics": f"refscene-{self.actions.replace('_', '-')}-v1",
            "kwargs": {"gym_id": _ID, "gym_kwargs": arguments},
        }


class LeRobotEnv(gymnasium.Env):
    """A `SceneEnv` for evaluation, with LeRobot's names and with actions in SI units."""

    metadata = {"render_modes": ["rgb_array"]}

    def __init__(self, **arguments: Any) -> None:
        from refscene.gym import SceneEnv

        self._env = env = SceneEnv(**arguments, training=False, render_mode="rgb_array")
        self.metadata, self.render_mode = env.metadata, env.render_mode
        self.action_space = gymnasium.spaces.Box(*env.action_bounds.astype(np.float32))
        spaces = self._renamed(env.observation_space.spaces)
        self.observation_space = gymnasium.spaces.Dict(
            {name: gymnasium.spaces.Dict(each) if name == "pixels" else each for name, each in spaces.items()}
        )

    @property
    def task_description(self) -> str:
        return self._env.instruction

    @property
    def _max_episode_steps(self) -> int:
        return math.ceil(self._env.timeout_s * self.metadata["render_fps"])

    @staticmethod
    def _renamed(entries: dict[str, Any]) -> dict[str, Any]:
        pixels = {name.removesuffix("_image"): each for name, each in entries.items() if name.endswith("_image")}
        numbers = {name: each for name, each in entries.items() if not name.endswith("_image")}
        return {"agent_pos": numbers.pop("state"), **numbers, **({"pixels": pixels} if pixels else {})}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self._env.reset(seed=seed, options=options)
        return self._renamed(observation), info

    def step(self, action: np.ndarray) -> tuple[Any, ...]:
        low, high = self._env.action_bounds
        observation, *rest = self._env.step(2 * (action - low) / (high - low) - 1)
        return self._renamed(observation), *rest

    def render(self) -> Any:
        return self._env.render()

    def close(self) -> None:
        self._env.close()


gymnasium.register(_ID, LeRobotEnv)
