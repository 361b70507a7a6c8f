"""Find the validated scene that episodes are to run on, and prepare it for them."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from refscene.config.run_config import RunConfig
from refscene.engines.registry import EngineChoice, open_engine
from refscene.episodes.extensions.replay import ReplayConfig
from refscene.episodes.recordings.reader import Hidden, Recording, load_recording
from refscene.episodes.simulation.world import World
from refscene.episodes.simulator import EpisodeScene
from refscene.errors import ConfigError, RunError
from refscene.observe.labelled import LabelledScene
from refscene.pipeline import run as paths
from refscene.pipeline.run import Run, load_run
from refscene.pipeline.runner import make_scene
from refscene.pipeline.stage import Progress, within
from refscene.render.config import PathTrace
from refscene.robot.plan import Plan
from refscene.storage.hashing import differences, hash_tree

if TYPE_CHECKING:
    from refscene.render.pathtrace import PathTracer

_NEEDED = (paths.SCENE, paths.GROUND_TRUTH, paths.PHYSICS_USD, *paths.USD_FILES)


def names_its_run(config: RunConfig) -> bool:
    """Say whether a config's episodes run on a stored scene, whatever its `family` and `seed`."""
    return bool(config.extension.run) or isinstance(config.extension.leader, ReplayConfig)


def run_for(config: RunConfig, folder: str | Path | None, progress: Progress) -> Run:
    """Return the run for a config's episodes: the one that it names or replays, or else its own, made if need be."""
    replay, named = config.extension.leader, config.extension.run
    if isinstance(replay, ReplayConfig):
        recording = load_recording(replay.hdf5_path)
        named = replay.scene_cfg_path or named
        if named or config.scene_id != recording.manifest.scene_id:
            return run_of(recording, named, [config.output_root])
    return load_run(named) if named else make_scene(config, folder, progress)


def run_of(recording: Recording, named: str | None, output_roots: list[Path]) -> Run:
    """Find the run on which an episode was recorded: the named one, or else the one with its scene's id."""
    scene_id = recording.manifest.scene_id
    if named:
        run = load_run(Path(named).parent if Path(named).name == paths.CONFIG else named)
        if run.record.scene_id != scene_id:
            raise RunError(f"{recording.folder} was recorded on {scene_id}, and {named} is {run.record.scene_id}.")
        return run
    if found := find_runs([scene_id], output_roots):
        return found[scene_id]
    raise RunError(
        f"No run under {output_roots[0]} is {scene_id}, on which {recording.folder} was recorded. "
        "Name its folder: by scene_cfg_path for a replay, and by --run for the viewer."
    )


def find_runs(scene_ids: Iterable[str], places: Iterable[Path]) -> dict[str, Run]:
    """Find the runs of some scenes, by id. Each place is a run, an output root, or a folder of runs."""
    wanted, found = set(scene_ids), dict[str, Run]()
    patterns = [*sorted({f"{scene_id.rpartition('-')[0]}/*" for scene_id in wanted}), "*"]
    for place in dict.fromkeys(places):
        for folder in chain([place], *map(place.glob, patterns)):
            if len(found) == len(wanted):
                return found
            with suppress(RunError, OSError):
                if (folder / paths.RECORD).is_file() and (scene_id := Run(folder).record.scene_id) in wanted:
                    found.setdefault(scene_id, Run(folder))
    return found


def hidden_of(run: Run) -> Hidden:
    """Return a run's seed and its θ under public labels, as a recorder would have stored them."""
    family, scene = RunConfig.for_simulating(run.config_data, {"names": ["mujoco"]}).family, run.scene
    theta = LabelledScene(scene, family.labels(scene.without_physics())).theta
    return Hidden(seed=run.record.seed, theta={key: parameter.value for key, parameter in theta.items()})


def engine_for(config: RunConfig) -> str:
    """Choose the engine for episodes: `extension.engine`, or else a replayed recording's, or else the first."""
    replay = config.extension.leader
    recorded = load_recording(replay.hdf5_path).manifest.engine if isinstance(replay, ReplayConfig) else None
    name = config.extension.engine or recorded or config.engines[0]
    return EngineChoice(names=(name,)).resolve(config.isaac.python)[0]


def prepare_scene(config: RunConfig, run: Run, progress: Progress) -> EpisodeScene:
    """Check that a run is still as it was validated, and build the world and the task for its episodes."""
    record = run.record
    if "validate" not in record.stages or record.stages["validate"].status != "passed":
        raise RunError(f"{run.folder} has not passed validation, so no episode runs on it.")
    if changes := differences(within(record.files, _NEEDED), hash_tree(run.folder, _NEEDED)):
        raise RunError(f"{run.folder} is not as it was validated: {', '.join(changes[:3])}. Make it again.")
    engine, scene_config = engine_for(config), config
    if record.config_sha256 != config.sha256:
        scene_config = RunConfig.for_simulating(run.config_data, {"names": [engine]}, config.isaac.python)
    scene, family = run.scene, scene_config.family
    bare, plans = (
        scene.without_physics(),
        {name: _without_load_offsets(plan) for name, plan in run.ground_truth.plans.items()},
    )
    return EpisodeScene(
        world=World(
            open_engine(engine, config.isaac.python),
            run.usd,
            LabelledScene(scene, family.labels(bare)),
            scene_config.robot,
        ),
        task=family.episode_task(bare, scene_config.robot, plans),
        scene_id=record.scene_id,
        seed=record.seed,
        open_path_tracer=partial(_path_tracer, config, run),
        say=progress.note,
        threads=config.threads,
    )


def _without_load_offsets(plan: Plan) -> Plan:
    """Remove the offsets with which the arm bears a load from a plan, because they are worked out from θ."""
    waypoints = tuple(waypoint.model_copy(update={"lean": None}) for waypoint in plan.waypoints)
    return plan.model_copy(update={"waypoints": waypoints})


def _path_tracer(config: RunConfig, run: Run) -> "PathTracer":
    if not isinstance(config.renderer, PathTrace):
        raise ConfigError("path_trace needs renderer=pathtrace or renderer=draft.")
    return config.renderer.open(run.usd, config.cache_folder, config.threads)
