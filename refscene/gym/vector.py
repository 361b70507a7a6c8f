"""The vector environment, which spreads its environments over the machine's cores."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from refscene import errors
from refscene.episodes.policies.codec import pack, unpack
from refscene.gym.env import Observed, SceneEnv
from refscene.processes.pool import usable_cores
from refscene.processes.worker import Program, Worker
from refscene.scene.values import Array


class SceneVectorEnv(VectorEnv[Observed, Array, Array]):
    """Many `SceneEnv`s, in one process for each core. `gymnasium.make_vec` returns this.

    Each process steps several environments for one message, so it pays to have 8 or more for each core. An
    environment whose episode has ended is reset at the next step, and ignores that step's action. The results do not
    depend on the number of processes.

    Args:
        num_envs: The number of environments.
        workers: The number of processes. By default there is one for each usable core.
        **arguments: The arguments of each `SceneEnv`.

    Raises:
        ConfigError: An argument is wrong, or PhysX is asked to hold two environments in one process.

    Examples:
        ```python
        import gymnasium

        envs = gymnasium.make_vec("refscene.gym:refscene/FAMILY-v0", num_envs=16, twins=True)
        observations, infos = envs.reset(seed=0)
        observations, rewards, terminated, truncated, infos = envs.step(envs.action_space.sample())
        envs.close()
        ```
    """

    def __init__(self, num_envs: int, workers: int | None = None, **arguments: Any) -> None:
        self._workers: list[Worker] = []
        if num_envs < 1 or (workers is not None and workers < 1):
            raise errors.ConfigError("num_envs and workers must be at least 1.")
        with SceneEnv(**arguments) as first:  # this also makes the first scene, so that the workers find it made
            self.single_observation_space, self.single_action_space = first.observation_space, first.action_space
            self.metadata = first.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}
            self.render_mode, is_alone = first.render_mode, first._sim.world.engine.name != "mujoco"
        self.num_envs, count = num_envs, min(num_envs, workers or (num_envs if is_alone else usable_cores()))
        if is_alone and count < num_envs:
            raise errors.ConfigError("PhysX holds one simulation a process, so workers must equal num_envs.")
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._shares, self._has_begun = np.array_split(np.arange(num_envs), count), False
        plain = {name: _plain(value) for name, value in arguments.items()}
        plain["overrides"] = ["cluster.threads=1", *plain.get("overrides", ())]
        paths = [str(Path(entry).absolute()) for entry in sys.path]
        self._workers = [Worker(Program.of_module("refscene.gym.share")) for _ in self._shares]
        try:
            for worker in self._workers:
                worker.start()
            self._ask([["make", len(share), plain, str(Path.cwd()), paths] for share in self._shares])
        except BaseException:
            self.close_extras()
            raise

    def _ask(self, requests: Sequence[list[Any]]) -> list[Any]:
        """Send each process its request, and only then wait for the replies."""
        try:
            for worker, request in zip(self._workers, requests, strict=True):
                worker.send(pack(request))
            replies = [unpack(worker.receive(None)) for worker in self._workers]
        except BaseException:  # a reply that is still on its way would be taken for the next one
            self.close_extras()
            raise
        for reply in (reply for reply in replies if "error" in reply):
            self._has_begun = False
            raise getattr(errors, reply["error"])(reply["message"])
        return [reply["value"] for reply in replies]

    def _joined(self, parts: list[Any]) -> tuple[Observed, Array, Array, Array, dict[str, Any]]:
        observations, rewards, terminated, truncated, infos = zip(*parts, strict=True)
        joined = {name: np.concatenate([part[name] for part in observations]) for name in observations[0]}
        info: dict[str, Any] = {}
        for index, each in enumerate(each for part in infos for each in part):
            info = self._add_info(info, each, index)
        return joined, np.concatenate(rewards), np.concatenate(terminated), np.concatenate(truncated), info

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observed, dict[str, Any]]:
        """Reset every environment.

        Args:
            seed: The seed of each environment, or one number from which their seeds count up.
            options: The options of `SceneEnv.reset`, which all the environments get.
        """
        seeds = range(seed, seed + self.num_envs) if isinstance(seed, int) else seed or [None] * self.num_envs
        if len(seeds) != self.num_envs:
            raise errors.ConfigError(f"There are {len(seeds)} seeds for {self.num_envs} environments.")
        parts = self._ask([["reset", [seeds[index] for index in share], options] for share in self._shares])
        self._has_begun, (observations, *_, info) = True, self._joined(parts)
        return observations, info

    def step(self, actions: Array) -> tuple[Observed, Array, Array, Array, dict[str, Any]]:
        """Take one step in every environment.

        Args:
            actions: One row for each environment.
        """
        if not self._has_begun:
            raise gymnasium.error.ResetNeeded("The environments have met an error, or never began. Call reset.")
        if np.shape(actions) != self.action_space.shape:
            raise errors.ActionError(f"The actions have the shape {np.shape(actions)}, not {self.action_space.shape}.")
        return self._joined(self._ask([["step", np.asarray(actions)[share]] for share in self._shares]))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return an attribute of each environment.

        Args:
            name: The attribute's name, such as "instruction".
        """
        if not (hasattr(SceneEnv, name) or name in ("instruction", "action_names", "action_bounds")):
            raise AttributeError(name)
        return tuple(value for part in self._ask([["call", name]] * len(self._workers)) for value in part)

    def render(self) -> tuple[Any, ...]:
        """Return each environment's image."""
        return self.get_attr("render")

    def close_extras(self, **_: Any) -> None:
        """End the processes."""
        for worker in self._workers:
            worker.stop()
            worker.close()


def _plain(value: Any) -> Any:
    if isinstance(value, range):
        return {"range": [value.start, value.stop, value.step]}
    return str(value) if isinstance(value, Path) else value
