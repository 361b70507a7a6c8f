"""One process's share of a vector environment. Run as a module, this file is such a process."""

import os
import sys
from typing import Any

import numpy as np

from refscene import errors
from refscene.config.compose import adopt_folder
from refscene.episodes.policies.codec import pack, unpack
from refscene.gym.env import SceneEnv
from refscene.processes.serving import collect_garbage_rarely, serve_bytes


class Share:
    """Some environments that are stepped one after another. Each is reset at the step after its episode has ended."""

    def __init__(self) -> None:
        self.envs: list[SceneEnv] = []

    def make(self, count: int, arguments: dict[str, Any]) -> None:
        self.envs = [SceneEnv(**arguments) for _ in range(count)]

    def reset(self, seeds: list[int | None], options: dict[str, Any] | None) -> list[Any]:
        self._ended = [False] * len(self.envs)
        starts = [env.reset(seed=seed, options=options) for env, seed in zip(self.envs, seeds, strict=True)]
        return _gathered([(observation, 0.0, False, False, info) for observation, info in starts])

    def step(self, actions: Any) -> list[Any]:
        steps = []
        for index, (env, action) in enumerate(zip(self.envs, actions, strict=True)):
            if self._ended[index]:
                observation, info = env.reset()
                steps.append((observation, 0.0, False, False, info))
            else:
                steps.append(env.step(action))
            self._ended[index] = steps[-1][2] or steps[-1][3]
        return _gathered(steps)

    def call(self, name: str) -> list[Any]:
        return [found() if callable(found := getattr(env, name)) else found for env in self.envs]


def _gathered(steps: list[Any]) -> list[Any]:
    """Stack the observations of some steps, and list their rewards, endings and infos."""
    observations, *rest = zip(*steps, strict=True)
    return [{name: np.stack([each[name] for each in observations]) for name in observations[0]}, *map(list, rest)]


def _start() -> Any:
    share = Share()

    def answer(message: bytes) -> bytes:
        name, *arguments = unpack(message)
        try:
            if name == "make":
                count, given, folder, paths = arguments
                os.chdir(folder)
                sys.path += [path for path in paths if path not in sys.path]
                if given.get("config_dir"):
                    adopt_folder(given["config_dir"])
                if isinstance(given.get("seeds"), dict):
                    given["seeds"] = range(*given["seeds"]["range"])
                arguments = [count, given]
            return pack({"value": getattr(share, name)(*arguments)})
        except errors.RefsceneError as error:
            kind = next(cls.__name__ for cls in type(error).__mro__ if cls.__module__ == errors.__name__)
            return pack({"error": kind, "message": str(error)})

    return answer


if __name__ == "__main__":
    collect_garbage_rarely()
    serve_bytes(_start)
