"""A Gymnasium environment for each family: `gymnasium.make("refscene.gym:refscene/FAMILY-v0")`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from refscene.config.compose import CONF, load_config
from refscene.config.parsing import parse
from refscene.config.run_config import RunConfig
from refscene.episodes.config import CAMERA_FIELDS, CAMERAS_OF_VERSION_0_1, ExtensionConfig
from refscene.episodes.simulation.beat import Beat
from refscene.episodes.simulator import EpisodeScene, Simulator
from refscene.episodes.tasks.task import Task
from refscene.errors import ActionError, ConfigError, InfrastructureError, RunError
from refscene.pipeline.episode_scenes import find_runs, prepare_scene, run_for
from refscene.pipeline.stage import Progress
from refscene.scene.values import Array

_EPISODES = 10**9
_OBSERVATION_BOUND = 1e3
"""The bound of every observed number, in metres, radians, metres a second or radians a second."""
_RENDER_WIDTH = 640
Observed = dict[str, Any]
"""An environment's observation: arrays by name."""


class SceneEnv(gymnasium.Env[Observed, Array]):
    """A Gymnasium environment in which a policy attempts a family's task on one scene.

    The scene is sampled and validated when the environment is made. Actions and the names of observations are those of
    a robomimic export.

    An action has, for each robot, the arm's joint targets and then the gripper's, with each range mapped to [-1, 1].
    The reward is 1 at success and 0 before. An observation is a dict with these entries:

    - `state`: the measured values of the action's entries, in radians or metres, with the gripper from 0 to 1.
    - `<robot>_joint_positions` and `<robot>_joint_velocities`: the arm's joints and then the fingers'.
    - `<robot>_ee_pose`: the tool centre point in the world frame, as x, y, z, qw, qx, qy, qz.
    - `<robot>_gripper_state`: the gripper's opening, from 0 (closed) to 1 (open).
    - `<camera>_image`: sRGB bytes shaped (height, width, 3), for each of `cameras`.
    - `<object>_position` and `<object>_rotation`: each moving object's pose in the world, with `observe_objects`.

    Args:
        family: The name of the scene's family.
        overrides: Hydra overrides, such as `["seed=7"]`. The engine is MuJoCo unless they choose another.
        config_dir: A folder of your own configs, such as one that defines your family.
        cameras: The names of the cameras whose images are observed.
        width: The width of those images in pixels, from 32 to 4096. The height keeps each camera's aspect ratio.
        observe_objects: Whether observations include the true pose of each moving object.
        action_frequency: The rate of actions, in Hz of simulation time. By default it is the task's.
        timeout_s: The simulated seconds after which an episode is truncated. By default it is the task's.
        render_mode: "rgb_array" to have `render` return images, or None.
        recorded: The scene and the task of a recorded episode, as the `env_args` of a robomimic export give them. The
            scene's run must be under the export's output root, or under the one in `overrides`.

    Attributes:
        instruction (str): The task in words, for a policy that takes language.

    Raises:
        ConfigError: An argument is out of range or names something unknown, or the family has no robot or no task.
        GateError: The scene failed validation.

    Examples:
        ```python
        from refscene.gym import SceneEnv

        env = SceneEnv("door", overrides=["seed=7"], config_dir="my_conf", cameras=["wrist_cam"])
        observation, info = env.reset(seed=0)
        observation, reward, terminated, truncated, info = env.step(env.action_space.sample())
        env.close()
        ```
    """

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
        recorded: Mapping[str, Any] | None = None,
    ) -> None:
        if not (all(value is None or value > 0 for value in (action_frequency, timeout_s)) and 32 <= width <= 4096):
            raise ConfigError("action_frequency and timeout_s must be above 0, and width from 32 to 4096.")
        config = load_config(f"family={family}", "engine=mujoco", *overrides, "until=validate", config_dir=config_dir)
        if recorded:
            config, prepared = _as_recorded(config, recorded)
        else:
            prepared = prepare_scene(config, run_for(config, None, Progress()), Progress())
        self._sim = sim = Simulator(prepared, config.extension.model_copy(update={"extension_cfg_dict": {}}))
        world, self.instruction, self.render_mode = sim.world, sim.task.instruction, render_mode
        if not (world.robots and sim.task.goals):
            raise ConfigError(f"The family {family} has no robot or no task, so it makes no environment.")
        action_frequency, timeout_s = action_frequency or sim.task.action_hz, timeout_s or sim.task.timeout_s
        self.metadata = self.metadata | {"render_fps": action_frequency}
        self._beat, self._timeout_s = Beat("action_frequency", action_frequency, world.steps_per_second), timeout_s
        sizes = recorded["image_sizes"] if recorded else {}
        self._sensors = {name: sim.sensors.get(name).resized(*sizes.get(name, (width, None))) for name in cameras}
        self._objects = [name for name, body in world.objects.items() if body.mass and observe_objects]
        self._running = False
        sim.begin(0)  # so that there is an observation to take the shapes from
        self.action_space = spaces.Box(-1.0, 1.0, (len(world.robots) * len(world.layout.names),), np.float32)
        self.observation_space = spaces.Dict(
            {
                name: spaces.Box(0, 255, value.shape, np.uint8)
                if value.dtype == np.uint8
                else spaces.Box(-_OBSERVATION_BOUND, _OBSERVATION_BOUND, value.shape, np.float32)
                for name, value in self._observe().items()
            }
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observed, dict[str, Any]]:
        """Start an episode in a fresh simulation of the same scene.

        Args:
            seed: The seed of the generator that draws episode numbers. It does not change the scene.
            options: `{"episode": k}` starts as a benchmark's episode k does. Otherwise k is drawn at random.

        Returns:
            The first observation, and an info dict with `episode_number` and `is_success`.
        """
        super().reset(seed=seed)
        self._sim.begin(int((options or {}).get("episode", self.np_random.integers(_EPISODES))))
        self._beat.restart()
        self._running = True
        return self._observe(), {"episode_number": self._sim.episode, "is_success": False}

    def step(self, action: Array) -> tuple[Observed, float, bool, bool, dict[str, Any]]:
        """Command the robots, and simulate until the next action is due or the task succeeds.

        Args:
            action: For each robot, the arm's joint targets and then the gripper's, each in [-1, 1].

        Returns:
            The observation, the reward, whether the task succeeded, whether time ran out, and an info dict. The dict
                has `episode_number` and `is_success`, and at the episode's last step `score`, from 0 to 100.

        Raises:
            gymnasium.error.ResetNeeded: No episode is running.
            ActionError: The action has the wrong shape, or holds NaN or an infinity.
            InfrastructureError: The simulation diverged.
        """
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
        timed_out = not success and world.time_s >= self._timeout_s
        self._running = not (success or timed_out)
        info: dict[str, Any] = {"episode_number": sim.episode, "is_success": success}
        observation = self._observe()
        if not self._running:
            info["score"] = sim.judge.score
        return observation, float(success), success, timed_out, info

    def _observe(self) -> Observed:
        world, numbers, vectors = self._sim.world, dict[str, Array](), []
        for name, columns in world.columns.items():
            positions = world.state.joint_positions[columns]
            vectors.append(world.layout.vector(positions))
            numbers |= {
                f"{name}_joint_positions": positions,
                f"{name}_joint_velocities": world.state.joint_velocities[columns],
                f"{name}_ee_pose": world.tcp(name),
                f"{name}_gripper_state": vectors[-1][-1:],
            }
        numbers["state"] = np.concatenate(vectors)
        for name in self._objects:
            numbers |= {f"{name}_position": world.pose(name)[:3], f"{name}_rotation": world.pose(name)[3:]}
        views = self._sim.sensors.views(list(self._sensors.values()))
        images = {f"{name}_image": view.rgb.copy() for name, view in zip(self._sensors, views, strict=True)}
        return {name: value.astype(np.float32) for name, value in numbers.items()} | images

    def render(self) -> Any:
        """Return the scene's first rendered camera's image, 640 pixels wide, or None without `rgb_array` mode."""
        sensors = self._sim.sensors
        if self.render_mode != "rgb_array":
            return None
        return sensors.view(sensors.get(sensors.usual[0]).resized(_RENDER_WIDTH, None)).rgb.copy()

    def close(self) -> None:
        """End the episode and release the simulation."""
        self._running = False
        self._sim.close()


def _as_recorded(config: RunConfig, recorded: Mapping[str, Any]) -> tuple[RunConfig, EpisodeScene]:
    """Find a recorded episode's scene. Return it with the recorded task, and a config with the recorded cameras."""
    scene_id, places = recorded["scene_id"], [config.output_root, *map(Path, filter(None, [recorded["output_root"]]))]
    if not (run := find_runs([scene_id], places).get(scene_id)):
        raise RunError(
            f"The dataset was recorded on {scene_id}, and no run under {' or '.join(map(str, places))} is that scene. "
            'Make it again, or add overrides=["output_root=FOLDER"].'
        )
    own = {name: recorded[name] for name in ("engine", *CAMERA_FIELDS) if name in recorded}
    config = replace(config, extension=parse(ExtensionConfig, CAMERAS_OF_VERSION_0_1 | own, "recorded"))
    prepared = prepare_scene(config, run, Progress())
    task = Task.model_validate(recorded["task"])
    changes = {name: getattr(task, name) for name in recorded["task"]}
    return config, replace(prepared, task=prepared.task.model_copy(update=changes))


gymnasium.register("refscene/recorded-v0", f"{__name__}:SceneEnv")
for _path in sorted((CONF / "family").glob("*.yaml")):
    gymnasium.register(f"refscene/{_path.stem}-v0", f"{__name__}:SceneEnv", kwargs={"family": _path.stem})
