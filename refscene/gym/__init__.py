"""A Gymnasium environment for each family: `gymnasium.make("refscene.gym:refscene/FAMILY-v0")`."""

import gymnasium

from refscene.config.compose import CONF
from refscene.gym.env import Observed as Observed
from refscene.gym.env import SceneEnv
from refscene.gym.vector import SceneVectorEnv

__all__ = ["SceneEnv", "SceneVectorEnv"]

_ENTRY_POINTS = {"entry_point": f"{__name__}:SceneEnv", "vector_entry_point": f"{__name__}:SceneVectorEnv"}
gymnasium.register("refscene/recorded-v0", **_ENTRY_POINTS)  # type: ignore[arg-type]
for _path in sorted((CONF / "family").glob("*.yaml")):
    gymnasium.register(f"refscene/{_path.stem}-v0", **_ENTRY_POINTS, kwargs={"family": _path.stem})  # type: ignore[arg-type]
