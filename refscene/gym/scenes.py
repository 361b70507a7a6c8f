"""The scenes that an environment draws from at each reset: one, a range of seeds or a frozen set, and their twins."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from refscene.config.parsing import parse
from refscene.config.run_config import RunConfig
from refscene.episodes.config import CAMERA_FIELDS, CAMERAS_OF_VERSION_0_1, ExtensionConfig
from refscene.episodes.simulator import EpisodeScene, Simulator
from refscene.episodes.tasks.task import Task
from refscene.errors import ConfigError, RunError
from refscene.families.twins import twin_of
from refscene.observe.split import FrozenSet
from refscene.pipeline.episode_scenes import find_runs, prepare_scene, run_for
from refscene.pipeline.run import Run, load_run
from refscene.pipeline.runner import make_scene
from refscene.pipeline.stage import Progress
from refscene.scene.schema import Scene
from refscene.storage.files import user_path

_KEPT = 32
"""How many scenes stay loaded. One that has been dropped is read from its run again."""


class OpenScene:
    """A validated scene that is ready for episodes, and that can stand in for its twins."""

    def __init__(self, config: RunConfig, run: Run, prepared: EpisodeScene | None = None) -> None:
        self._config, self._run, self._twin = config, run, None
        self._own = self.sim = self._simulator(prepared or prepare_scene(config, run, Progress()))
        self._saved = self.sim.world.labelled.scene

    def _simulator(self, prepared: EpisodeScene) -> Simulator:
        return Simulator(prepared, self._config.extension.model_copy(update={"extension_cfg_dict": {}}))

    @cached_property
    def _maker(self) -> RunConfig:
        """The config that made the run, which for a keyed scene needs the key."""
        if self._run.record.config_sha256 == self._config.sha256:
            return self._config
        return RunConfig.from_data({**self._run.config_data, "until": "validate", "protocol_lock": None})

    @cached_property
    def _drawn(self) -> Scene:
        return self._maker.family.sample(self._maker.streams, self._maker.robot, self._maker.cameras).scene

    def become(self, twin: int | None) -> None:
        """Take on the θ of a twin, or with None that of the run, from the next episode on."""
        if twin == self._twin:
            return
        self.sim.world.close()
        self.sim, own_id = self._own, self._own.prepared.scene_id
        if self.sim.world.engine.name == "mujoco":
            scene = self._saved if twin is None else self._drawn
            if twin:
                maker = self._maker
                scene = twin_of(scene, maker.family, maker.streams, twin, maker.robot, maker.cameras).scene
            self.sim.world.become(scene)
            self.sim.touch.scene_id = own_id if twin is None else f"{own_id} twin {twin}"
        elif twin is not None:
            self.sim = self._simulator(prepare_scene(self._config, make_scene(self._maker.with_twin(twin)), Progress()))
        self._twin = twin  # type: ignore[assignment]


class Scenes:
    """The scenes of an environment, each of which is made or loaded when it is first needed.

    Attributes:
        count (int): The number of scenes.
    """

    def __init__(
        self,
        config: RunConfig,
        seeds: Sequence[int] | None,
        frozen_set: str | Path | None,
        training: bool,
        recorded: Mapping[str, Any] | None,
    ) -> None:
        if sum(source is not None for source in (seeds, frozen_set, recorded or None, config.extension.run)) > 1:
            raise ConfigError("Give only one of seeds, frozen_set, recorded and extension.run.")
        self._config, self._seeds, self._recorded = config, seeds, recorded
        self._folders = None if frozen_set is None else _members(user_path(frozen_set), config.family.name, training)
        self.count = len(self._folders or (seeds if seeds is not None else [config.seed]))
        if not self.count:
            raise ConfigError("seeds is empty.")
        self._open: dict[int, OpenScene] = {}

    def get(self, index: int) -> OpenScene:
        """Return a scene by its place among the seeds or in the set. A seed that fails a gate raises `GateError`."""
        self._open[index] = scene = self._open.pop(index, None) or self._load(index)
        if len(self._open) > _KEPT:
            self._open.pop(next(iter(self._open))).sim.close()
        return scene

    def _load(self, index: int) -> OpenScene:
        if self._recorded:
            return _as_recorded(self._config, self._recorded)
        if self._folders:
            scene_id, folder = self._folders[index]
            if (run := load_run(folder)).record.scene_id != scene_id:
                raise RunError(f"{folder} is no longer the scene {scene_id} that the frozen set has.")
            return OpenScene(self._config, run)
        config = self._config if self._seeds is None else self._config.with_seed(int(self._seeds[index]))
        return OpenScene(config, run_for(config, None, Progress()))

    def close(self) -> None:
        for scene in self._open.values():
            scene.sim.close()


def _members(path: Path, family: str, training: bool) -> list[tuple[str, Path]]:
    frozen = FrozenSet.read(path)
    if frozen.held_out and training:
        raise ConfigError(
            f"The split '{frozen.split}' is held out, so it is not for training. To evaluate, pass training=False."
        )
    members = [(id, path.parent / member.folder) for id, member in frozen.scenes.items() if member.family == family]
    if not members:
        raise ConfigError(f"{path} has no scene of the family {family}.")
    return members


def _as_recorded(config: RunConfig, recorded: Mapping[str, Any]) -> OpenScene:
    """Find a recorded episode's scene, and open it with the recorded task and cameras."""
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
    return OpenScene(config, run, replace(prepared, task=prepared.task.model_copy(update=changes)))
