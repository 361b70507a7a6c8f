"""The Gymnasium environment."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium import spaces

from refscene.config.compose import load_config
from refscene.episodes.simulation.action_spaces import ACTION_KINDS, ActionKind, ActionSpace
from refscene.episodes.simulation.beat import Beat
from refscene.episodes.simulation.touch import SENSES
from refscene.errors import ActionError, ConfigError, GateError, InfrastructureError, unknown
from refscene.gym.scenes import OpenScene, Scenes
from refscene.scene.values import Array

_EPISODES = 10**9
_DRAWN_TWINS = (10**6, 10**12)
"""The twins that a reset draws. The lower numbers are left for evaluation."""
_OBSERVATION_BOUND = 1e3
"""The bound of every observed number, in SI units and radians."""
_RENDER_WIDTH, _ATTEMPTS, _REACH_REWARD = 640, 20, 0.2
_OPTIONS = ("episode", "scene", "twin")
Observed = dict[str, Any]
"""An environment's observation: arrays by name."""


class SceneEnv(gymnasium.Env[Observed, Array]):
    """A Gymnasium environment in which a policy attempts a family's task, on one scene or on a new one at each reset.

    Each scene is sampled and validated when it is first needed. Actions and the names of observations are those of a
    robomimic export.

    An action has, for each robot, the arm's entries and then the gripper's, with each range mapped to [-1, 1]. An
    observation is a dict with these entries:

    - `state`: the arm's measured joints in radians or metres, and then the gripper from 0 to 1.
    - `<robot>_joint_positions` and `<robot>_joint_velocities`: the arm's joints and then the fingers'.
    - `<robot>_ee_pose`: the tool centre point in the world frame, as x, y, z, qw, qx, qy, qz.
    - `<robot>_gripper_state`: the gripper's opening, from 0 (closed) to 1 (open).
    - `<camera>_image`: sRGB bytes shaped (height, width, 3), for each of `cameras`.
    - `<object>_position` and `<object>_rotation`: each moving object's pose in the world, with `observe_objects`.
    - `<robot>_wrist_wrench`, `_joint_torques`, `_contact_forces` and `_grip_force`, with `observe_touch`.

    Args:
        family: The name of the scene's family.
        overrides: Hydra overrides, such as `["seed=7"]`. The engine is MuJoCo unless they choose another.
        config_dir: A folder of your own configs, such as one that defines your family.
        cameras: The names of the cameras whose images are observed.
        width: The width of those images in pixels, from 32 to 4096.
        observe_objects: Whether observations include the true pose of each moving object.
        action_frequency: The rate of actions, in Hz of simulation time. By default it is the task's.
        timeout_s: The simulated seconds after which an episode is truncated. By default it is the task's.
        render_mode: "rgb_array" to have `render` return images, or None.
        recorded: The scene and the task of a recorded episode, as the `env_args` of a robomimic export give them. The
            scene's run must be under the export's output root, or under the one in `overrides`.
        height: The height of the images in pixels. By default it keeps each camera's aspect ratio.
        observe_touch: Whether observations include the robots' force and torque sensors.
        actions: What the arm's entries are: targets of the joints (`joint`), a pose of the tool centre point
            (`ee_pose`), or a change of the last such command (`joint_delta` or `ee_delta`).
        grip_force: Whether each robot's action ends with a grip force. It applies while the gripper's entry is closed.
        reward: "sparse" for 1 at success and 0 before. "dense" adds each step's gain in score, out of 1, and a fifth
            of the metres by which a hand came nearer to a moving object.
        seeds: The seeds from which each reset draws a scene, such as `range(1000)`.
        frozen_set: The file of a frozen set, from which each reset draws a scene.
        twins: Whether each reset draws a new θ for its scene.
        training: Whether the environment is for training, and so refuses a set that is held out.
        theta_in_info: Whether each info dict has `theta`, by public key, for a teacher or a critic.

    Attributes:
        instruction (str): The current scene's task in words, for a policy that takes language.
        timeout_s (float): The simulated seconds after which the current episode is truncated.
        action_names (list[str]): The name of each entry of an action.
        action_bounds (Array): The values in SI units that -1 and 1 stand for in each entry, as two rows.

    Raises:
        ConfigError: An argument is out of range or names something unknown, or the family has no robot or no task.
        GateError: The scene failed validation.

    Examples:
        ```python
        from refscene.gym import SceneEnv

        env = SceneEnv("door", overrides=["seed=7"], config_dir="my_conf", cameras=["wrist_cam"], twins=True)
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
        *,
        height: int | None = None,
        observe_touch: bool = False,
        actions: ActionKind = "joint",
        grip_force: bool = False,
        reward: Literal["sparse", "dense"] = "sparse",
        seeds: Sequence[int] | None = None,
        frozen_set: str | Path | None = None,
        twins: bool = False,
        training: bool = True,
        theta_in_info: bool = False,
    ) -> None:
        sides_fit = all(side is None or 32 <= side <= 4096 for side in (width, height))
        if not (all(value is None or value > 0 for value in (action_frequency, timeout_s)) and sides_fit):
            raise ConfigError(
                "action_frequency and timeout_s must be above 0, and width from 32 to 4096, as height is."
            )
        for kind, given, known in (("kind of actions", actions, ACTION_KINDS), ("reward", reward, ("sparse", "dense"))):
            if given not in known:
                raise ConfigError(unknown(kind, str(given), known))
        if not isinstance(twins, bool):
            raise ConfigError('twins is True or False. To play one twin, pass options={"twin": N} to reset.')
        config = load_config(f"family={family}", "engine=mujoco", *overrides, "until=validate", config_dir=config_dir)
        self._scenes, self._failed = Scenes(config, seeds, frozen_set, training, recorded), set[int]()
        self._sizes = {
            name: (recorded["image_sizes"] if recorded else {}).get(name, (width, height)) for name in cameras
        }
        self._frequency, self._time_limit, self.render_mode = action_frequency, timeout_s, render_mode
        self._observes_objects, self._senses = observe_objects, SENSES if observe_touch else ()
        self._kind, self._with_force, self._is_dense = actions, grip_force, reward == "dense"
        self._draws_twins, self._tells_theta, self._running = twins, theta_in_info, False
        self._enter(self._first_that_passes(range(min(self._scenes.count, _ATTEMPTS))))
        self._sim.begin(0)  # so that there is an observation to take the shapes from
        self.metadata = self.metadata | {"render_fps": action_frequency or self._sim.task.action_hz}
        self.action_space = spaces.Box(-1.0, 1.0, (len(self.action_names),), np.float32)
        self.observation_space: spaces.Dict = spaces.Dict(
            {
                name: spaces.Box(0, 255, value.shape, np.uint8)
                if value.dtype == np.uint8
                else spaces.Box(-_OBSERVATION_BOUND, _OBSERVATION_BOUND, value.shape, np.float32)
                for name, value in self._observe().items()
            }
        )
        self._sim.world.close()

    def _first_that_passes(self, indices: Sequence[int]) -> OpenScene:
        """Open the first of some scenes that passes its gates, and warn of each one before it."""
        for index in indices[:-1]:
            try:
                if index not in self._failed:
                    return self._scenes.get(index)
            except GateError as error:
                self._failed.add(index)
                warnings.warn(f"Scene {index} of the environment is left out. {error}", stacklevel=2)
        return self._scenes.get(indices[-1])

    def _enter(self, scene: OpenScene) -> None:
        self._sim = sim = scene.sim
        world, task, self.instruction = sim.world, sim.task, sim.task.instruction
        if not (world.robots and task.goals):
            family = world.labelled.scene.family
            raise ConfigError(f"The family {family} has no robot or no task, so it makes no environment.")
        self._beat = Beat("action_frequency", self._frequency or task.action_hz, world.steps_per_second)
        self.timeout_s = self._time_limit or task.timeout_s
        self._sensors = {name: sim.sensors.get(name).resized(*size) for name, size in self._sizes.items()}
        self._moving = [name for name, body in world.objects.items() if body.mass]
        self._spaces = {
            name: ActionSpace(self._kind, self._with_force, world.layout, world.robot, placement)
            for name, placement in world.robots.items()
        }
        self._poses: dict[str, Array | None] = dict.fromkeys(world.robots)
        prefix = "{}/" if len(world.robots) > 1 else ""
        self.action_names = [prefix.format(robot) + name for robot, each in self._spaces.items() for name in each.names]
        self.action_bounds = np.hstack([each.bounds for each in self._spaces.values()])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observed, dict[str, Any]]:
        """Start an episode in a fresh simulation.

        Args:
            seed: The seed of the generator that draws the episode's number, and the scene and the twin if they vary.
            options: What to choose in place of a draw. `episode` starts as a benchmark's episode of that number does.
                `scene` is a place in `seeds` or in the frozen set, from 0. `twin` has the θ of `twin=N`.

        Returns:
            The first observation, and an info dict with `episode_number`, `is_success` and `score`.

        Raises:
            ConfigError: An option is unknown or out of range, or the scene has other objects than the first had.
        """
        options, count = options or {}, self._scenes.count
        for name, value in options.items():
            if name not in _OPTIONS:
                raise ConfigError(unknown("reset option", str(name), _OPTIONS))
            most = count if name == "scene" else np.inf
            if not (isinstance(value, int | float | np.integer) and 0 <= value < most and value == int(value)):
                raise ConfigError(f"The reset option {name} must be a whole number from 0, and below {most}.")
        super().reset(seed=seed)
        self._running, random = False, self.np_random
        episode = int(options.get("episode", random.integers(_EPISODES)))
        drawn = random.integers(count, size=_ATTEMPTS).tolist() if count > 1 else [0]
        twin = options.get("twin", random.integers(*_DRAWN_TWINS) if self._draws_twins else None)
        self._sim.world.close()  # PhysX holds one simulation at a time
        scene = self._first_that_passes([int(options["scene"])] if "scene" in options else drawn)
        scene.become(None if twin is None else int(twin))
        self._enter(scene)
        self._sim.begin(episode)
        observation = self._observe()
        if differing := observation.keys() ^ self.observation_space.keys():
            raise ConfigError(f"The scenes differ in {min(differing)}. Fix their objects, or turn observe_objects off.")
        self._running, info = True, self._info()
        self._potential = self._potential_of(info["score"])
        return observation, info

    def step(self, action: Array) -> tuple[Observed, float, bool, bool, dict[str, Any]]:
        """Command the robots, and simulate until the next action is due or the task succeeds.

        Args:
            action: For each robot, the arm's entries and then the gripper's, each in [-1, 1].

        Returns:
            The observation, the reward, whether the task succeeded, whether time ran out, and an info dict. The dict
                has `episode_number`, `is_success`, and `score`, from 0 to 100.

        Raises:
            gymnasium.error.ResetNeeded: No episode is running.
            ActionError: The action has the wrong shape, or holds NaN or an infinity.
            InfrastructureError: The simulation diverged.
        """
        sim, world = self._sim, self._sim.world
        if not self._running:
            raise gymnasium.error.ResetNeeded("The episode has ended, or never began. Call reset.")
        if np.shape(action) != self.action_space.shape:
            raise ActionError(f"The action has the shape {np.shape(action)}, not {self.action_space.shape}.")
        if not np.isfinite(units := np.reshape(action, (len(world.robots), -1)).astype(float)).all():
            raise ActionError("The action has NaN or an infinity.")
        for (name, space), unit in zip(self._spaces.items(), units, strict=True):
            command, pose = space.decode(
                name, space.from_unit(unit.clip(-1, 1)), world.command_of(name), self._poses[name]
            )
            missed = sim.out_of_reach
            sim.act([command])
            self._poses[name] = pose if sim.out_of_reach == missed else None
        self._beat.advance()
        while world.steps < self._beat.next_step and not (sim.ending or sim.judge.success):
            sim.step()
        if not sim.is_sound():
            self._running = False
            raise InfrastructureError("The simulation diverged. Call reset.")
        success, info, before = sim.judge.success, self._info(), self._potential
        timed_out = not success and world.time_s >= self.timeout_s
        self._running, self._potential = not (success or timed_out), self._potential_of(info["score"])
        return self._observe(), float(success) + self._potential - before, success, timed_out, info

    def _potential_of(self, score: float) -> float:
        """Return the quantity whose gain is the dense part of the reward. Going round in circles so earns nothing."""
        if not self._is_dense:
            return 0.0
        world = self._sim.world
        gaps = (np.linalg.norm((world.tcp(r) - world.pose(name))[:3]) for r in world.robots for name in self._moving)
        return score / 100 - _REACH_REWARD * float(min(gaps, default=0.0))

    def _info(self) -> dict[str, Any]:
        sim = self._sim
        info = {"episode_number": sim.episode, "is_success": sim.judge.success, "score": sim.judge.score}
        theta = sim.world.labelled.theta
        return info | {"theta": {key: each.value for key, each in theta.items()}} if self._tells_theta else info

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
            for sense in self._senses:  # an impact can exceed any bound, as it saturates a real sensor
                reading = getattr(self._sim.touch, sense)(name)
                numbers[f"{name}_{sense}"] = reading.clip(-_OBSERVATION_BOUND, _OBSERVATION_BOUND)
        numbers["state"] = np.concatenate(vectors)
        for name in self._moving if self._observes_objects else ():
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
        self._scenes.close()
