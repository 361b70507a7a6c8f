"""`refscene dataset RECORDINGS... --format lerobot|robomimic --to DIR`: export recorded episodes for training."""

import argparse
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from refscene import extras
from refscene.cli.analyze import add_plugin_options
from refscene.cli.console import short
from refscene.config.compose import adopt_folder
from refscene.config.run_config import RunConfig
from refscene.episodes.config import import_users
from refscene.episodes.recordings.demonstrations import Arms, require_exportable
from refscene.episodes.recordings.export import FORMATS, SOURCES, export_dataset, grips_by_force, without_duplicates
from refscene.episodes.recordings.reader import Hidden, Recording, find_recordings
from refscene.episodes.simulation.action_spaces import ACTION_KINDS
from refscene.errors import SetError, plural
from refscene.pipeline.episode_scenes import find_runs, hidden_of
from refscene.pipeline.run import Run
from refscene.storage.files import user_path
from refscene.taskgraph.analysis import analyze
from refscene.taskgraph.selector import WEIGHTS, select_for_training


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene dataset", description=__doc__)
    parser.add_argument("recordings", nargs="+", help="episodes, or folders above them")
    parser.add_argument("--format", choices=FORMATS, required=True)
    parser.add_argument("--to", required=True, help="a new or empty folder")
    parser.add_argument("--actions", choices=ACTION_KINDS, default="joint", help="as the Gymnasium environment's")
    parser.add_argument("--only-successes", action="store_true")
    parser.add_argument("--with-theta", action="store_true", help=f"put θ and the seed in {SOURCES}")
    parser.add_argument(
        "--run",
        action="append",
        default=[],
        metavar="PATH",
        help="the scenes' runs or their output root, if they are not under ./outputs or a folder above the recordings",
    )
    parser.add_argument("--config-dir", help="where the code of a family of your own is")
    parser.add_argument("--select", type=int, metavar="N", help="the N successes with the most gain")
    parser.add_argument(
        "--weights", type=float, nargs=3, default=WEIGHTS, metavar=("COVERAGE", "RECOVERY", "DIVERSITY")
    )
    add_plugin_options(parser)
    options = parser.parse_args(arguments)
    extras.require("episodes", "refscene dataset")
    target = user_path(options.to).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise SetError(f"{options.to} exists and is not an empty folder. Choose another.")
    found = {
        recording.folder.resolve(): recording for path in options.recordings for recording in find_recordings(path)
    }.values()
    if reserved := [r for r in found if r.manifest.split not in (None, "development")]:
        raise SetError(
            f"{reserved[0].folder} was recorded for the {reserved[0].manifest.split} split, not for training."
        )
    wanted = [
        r for r in found if r.manifest.result.counts and (r.manifest.result.success or not options.only_successes)
    ]
    require_exportable(wanted)
    chosen = without_duplicates(wanted)
    duplicates = set(wanted) - set(chosen)
    if options.select is not None and chosen:
        chosen = _selected(chosen, options)
    if not chosen:
        raise SetError(
            f"There is no episode to export. Found: {_count_by_end_reason(found) or 'no finished recording'}."
        )
    scenes = {recording.manifest.scene_id: recording for recording in chosen}
    places = [*map(user_path, (*options.run, "outputs")), *(path for r in chosen for path in r.folder.parents[1:4])]
    needs_arms = options.actions.startswith("ee_") or grips_by_force(chosen)
    runs = find_runs(scenes, places) if options.with_theta or options.format == "robomimic" or needs_arms else {}
    arms = {scene_id: _arms(scene_id, runs, options.config_dir) for scene_id in scenes} if needs_arms else None
    hidden = _hidden(chosen, runs, options.config_dir) if options.with_theta else {}
    roots = {scene_id: run.output_root for scene_id, run in runs.items() if not _may_name_its_seed(run)}
    unframed = export_dataset(chosen, options.format, target, hidden, roots, options.actions, arms)
    print(f"Exported {plural(len(chosen), 'episode')} ({_count_by_end_reason(chosen)}) to {options.to}")
    if duplicates:
        example = short(min(recording.folder for recording in duplicates))
        print(
            f"Left out {plural(len(duplicates), 'duplicate')} of an episode that is already in it, such as {example}."
        )
    if left_out := set(found) - set(chosen) - duplicates:
        print(f"Left out: {_count_by_end_reason(left_out)}.")
    if options.format == "robomimic" and len(scenes) > 1:
        print(f"Its env_args open the first of its {len(scenes)} scenes. Each demo's ep_meta has those of its own.")
    if unframed:
        print(f"It lacks {plural(unframed, 'action')} that fell between frames. Let record_fps equal action_frequency.")
    return 0


def _may_name_its_seed(run: Run) -> bool:
    """Say whether the path of a run's output root could tell the seed, and so must stay out of a dataset."""
    path, seed = str(run.output_root), run.record.seed
    return bool(re.search(rf"seed\D?0*{seed}(?!\d)" if seed < 100 else rf"(?<![1-9]){seed}(?!\d)", path))


def _arms(scene_id: str, runs: dict[str, Run], config_dir: str | None) -> Arms:
    if scene_id not in runs:
        raise SetError(
            f"Poses and grip forces need the robot's model, and the run of the scene {scene_id} was not found. Name "
            "the run or its output root with --run."
        )
    if config_dir:
        adopt_folder(config_dir)
    robot = RunConfig.for_simulating(runs[scene_id].config_data, {"names": ["mujoco"]}).robot
    return robot, {placement.name: placement for placement in runs[scene_id].scene.robots}


def _hidden(recordings: list[Recording], runs: dict[str, Run], config_dir: str | None) -> dict[str, Hidden]:
    """Gather each scene's θ and seed, from a recording that has them or else from the scene's run."""
    if config_dir:
        adopt_folder(config_dir)
    hidden = {recording.manifest.scene_id: own for recording in recordings if (own := recording.hidden)}
    for recording in recordings:
        if (scene_id := recording.manifest.scene_id) in hidden:
            continue
        if scene_id not in runs:
            raise SetError(
                f"{recording.folder} has no θ, and the run of its scene {scene_id} was not found. Name the run or "
                "its output root with --run, or record with record_theta=true."
            )
        hidden[scene_id] = hidden_of(runs[scene_id])
    return hidden


def _selected(recordings: list[Recording], options: argparse.Namespace) -> list[Recording]:
    """Choose the recordings with the most gain for training, and print the table of their gains."""
    if options.select < 1 or not all(0 <= weight < np.inf for weight in options.weights):
        raise SetError("--select takes a count from 1, and --weights takes numbers from 0.")
    for name in options.imports:
        import_users(name, "--import")
    by_folder = {str(recording.folder.resolve()): recording for recording in recordings}
    episodes = analyze(by_folder, options.task).episodes
    if unread := [episode for episode in episodes if not episode.segments]:
        raise SetError(f"{unread[0].folder} cannot be analysed. {unread[0].reason}")
    if not (choices := select_for_training(episodes, options.select, tuple(options.weights), unassigned=True)):
        raise SetError("None is eligible: --select takes only episodes that succeeded.")
    print("gain   coverage  recovery  diversity")
    for choice in choices:
        figures = f"{choice.gain:<7.3f}{choice.coverage:<10.3f}{choice.recovery:<10.0f}{choice.diversity:<11.3f}"
        print(f"{figures}{short(Path(choice.episode.folder))}")
    return [by_folder[choice.episode.folder] for choice in choices]


def _count_by_end_reason(recordings: Iterable[Recording]) -> str:
    counts = Counter(recording.manifest.result.end_reason for recording in recordings)
    return ", ".join(f"{count} {reason}" for reason, count in sorted(counts.items()))
