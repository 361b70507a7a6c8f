"""A Gymnasium environment for each family: `gymnasium.make("refscene.gym:refscene/FAMILY-v0")`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from refscene.config.compose import CONF, load_config
from refscene.episodes.simulation.beat import Beat
from refscene.episodes.simulator import Simulator
from refscene.errors import ActionError, ConfigError, InfrastructureError
from refscene.pipeline.episode_scenes import prepare_scene, run_for
from refscene.pipeline.stage import Progress
from refscene.scene.values import Array

_EPISODES = 10**9
_FAR = 1e3
"""In metres, radians, and those a second."""
_RENDER_WIDTH = 640
Observed = dict[str, Any]


class SceneEnv(gymnasium.Env[Observed, Array]):
    """One scene. Its observations have the names of a robomimic export's, and its actions are those too."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}

    def __init__(
        self,
        family: str,
        overrides: Sequence[str] = (),
        config_dir: str | Path | None = None,
        cameras: Sequence[str] = (),
        width: int = 320,
        observe_objects: bool = False,
        action_frequency: float | None = None,
        timeout_s: float | None = None,
        render_mode: str | None = None,
    ) -> None:
        if not (all(value is None or value > 0 for value in (action_frequency, timeout_s)) and 32 <= width <= 4096):
            raise ConfigError("action_frequency and timeout_s must be above 0, and width from 32 to 4096.")
        config = load_config(f"family={family}", "engine=mujoco", *overrides, "until=validate", config_dir=config_dir)
        prepared = prepare_scene(config, run_for(config, None, Progress()), Progress())
        self._sim = sim = Simulator(prepared, config.extension.model_copy(update={"extension_cfg_dict": {}}))
        world, self.instruction, self.render_mode = sim.world, sim.task.instruction, render_mode
        if not (world.robots and sim.task.goals):
            raise ConfigError(f"The family {family} has no robot or no task, so it makes no environment.")
        action_frequency, timeout_s = action_frequency or sim.task.action_hz, timeout_s or sim.task.timeout_s
        self.metadata = self.metadata | {"render_fps": action_frequency}
        self._beat, self._timeout_s = Beat("action_frequency", action_frequency, world.steps_per_second), timeout_s
        self._sensors = {name: sim.sensors.get(name).resized(width, None) for name in cameras}
        self._objects = [name for name, body in world.objects.items() if body.mass and observe_objects]
        self._running = False
        sim.begin(0)
        self.action_space = spaces.Box(-1.0, 1.0, (len(world.robots) * len(world.layout.names),), np.float32)
        self.observation_space = spaces.Dict(
            {
                name: spaces.Box(0, 255, value.shape, np.uint8)
                if value.dtype == np.uint8
                else spaces.Box(-_FAR, _FAR, value.shape, np.float32)
                for name, value in self._observe().items()
            }
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observed, dict[str, Any]]:
        """`options={"episode": k}` starts as a benchmark's episode k does. Otherwise k is drawn."""
        super().reset(seed=seed)
        self._sim.begin(int((options or {}).get("episode", self.np_random.integers(_EPISODES))))
        self._beat.restart()
        self._running = True
        return self._observe(), {"episode_number": self._sim.episode, "is_success": False}

    def step(self, action: Array) -> tuple[Observed, float, bool, bool, dict[str, Any]]:
        sim, world, layout = self._sim, self._sim.world, self._sim.world.layout
        if not self._running:
            raise gymnasium.error.ResetNeeded("The episode has ended, or never began. Call reset.")
        if np.shape(action) != self.action_space.shape:
            raise ActionError(f"The action has the shape {np.shape(action)}, not {self.action_space.shape}.")
        vectors = layout.from_unit(np.reshape(action, (len(world.robots), -1)).astype(float))
        sim.act(map(layout.action, world.robots, vectors))
        self._beat.advance()
        while world.steps < self._beat.next_step and not (sim.ending or sim.judge.success):
            sim.step()
        if not sim.is_sound():
            self._running = False
            raise InfrastructureError("The simulation diverged. Call reset.")
        success = sim.judge.success
        late = not success and world.time_s >= self._timeout_s
        self._running = not (success or late)
        info: dict[str, Any] = {"episode_number": sim.episode, "is_success": success}
        return (
            self._observe(),
            float(success),
            success,
            late,
            info if self._running else info | {"score": sim.judge.score},
        )

    def _observe(self) -> Observed:
        world, numbers = self._sim.world, dict[str, Array]()
        for name, columns in world.columns.items():
            positions = world.state.joint_positions[columns]
            numbers |= {
                f"{name}_joint_positions": positions,
                f"{name}_joint_velocities": world.state.joint_velocities[columns],
                f"{name}_ee_pose": world.tcp(name),
                f"{name}_gripper_state": world.layout.vector(positions)[-1:],
            }
        numbers["state"] = np.concatenate([world.layout.vector(numbers[f"{r}_joint_positions"]) for r in world.robots])
        for name in self._objects:
            numbers |= {f"{name}_position": world.pose(name)[:3], f"{name}_rotation": world.pose(name)[3:]}
        images = {f"{name}_image": self._sim.sensors.view(own).rgb.copy() for name, own in self._sensors.items()}
        return {name: value.astype(np.float32) for name, value in numbers.items()} | images

    def render(self) -> Any:
        sensors = self._sim.sensors
        if self.render_mode != "rgb_array":
            return None
        return sensors.view(sensors.get(sensors.usual[0]).resized(_RENDER_WIDTH, None)).rgb.copy()

    def close(self) -> None:
        self._running = False
        self._sim.close()


for _path in sorted((CONF / "family").glob("*.yaml")):
    gymnasium.register(f"refscene/{_path.stem}-v0", f"{__name__}:SceneEnv", kwargs={"family": _path.stem})
