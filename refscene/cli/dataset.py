"""`refscene dataset RECORDINGS... --format lerobot|robomimic --to DIR`: export recorded episodes for training."""

import argparse
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from refscene import extras
from refscene.cli.analyze import add_plugin_options
from refscene.cli.console import short
from refscene.episodes.config import import_users
from refscene.episodes.recordings.export import FORMATS, SOURCES, export_dataset
from refscene.episodes.recordings.reader import Recording, find_recordings
from refscene.errors import SetError, plural
from refscene.storage.files import user_path
from refscene.taskgraph.analysis import analyze
from refscene.taskgraph.selector import WEIGHTS, select_for_training


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene dataset", description=__doc__)
    parser.add_argument("recordings", nargs="+", help="episodes, or folders above them")
    parser.add_argument("--format", choices=FORMATS, required=True)
    parser.add_argument("--to", required=True, help="a new or empty folder")
    parser.add_argument("--only-successes", action="store_true")
    parser.add_argument("--with-theta", action="store_true", help=f"put θ and the seed in {SOURCES}")
    parser.add_argument("--select", type=int, metavar="N", help="the N development successes with the most gain")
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
    chosen = [
        r for r in found if r.manifest.result.counts and (r.manifest.result.success or not options.only_successes)
    ]
    if options.select is not None and chosen:
        chosen = _selected(chosen, options)
    if not chosen:
        raise SetError(
            f"There is no episode to export. Found: {_count_by_end_reason(found) or 'no finished recording'}."
        )
    unframed = export_dataset(chosen, options.format, target, options.with_theta)
    print(f"Exported {plural(len(chosen), 'episode')} ({_count_by_end_reason(chosen)}) to {options.to}")
    if left_out := set(found) - set(chosen):
        print(f"Left out: {_count_by_end_reason(left_out)}.")
    if unframed:
        print(f"{unframed} commands fell between frames, and are not in it. Let record_fps equal action_frequency.")
    return 0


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
    if not (choices := select_for_training(episodes, options.select, tuple(options.weights))):
        raise SetError(
            "None is eligible: --select takes successes that were recorded with extension.split=development."
        )
    print("gain   coverage  recovery  diversity")
    for choice in choices:
        figures = f"{choice.gain:<7.3f}{choice.coverage:<10.3f}{choice.recovery:<10.0f}{choice.diversity:<11.3f}"
        print(f"{figures}{short(Path(choice.episode.folder))}")
    return [by_folder[choice.episode.folder] for choice in choices]


def _count_by_end_reason(recordings: Iterable[Recording]) -> str:
    counts = Counter(recording.manifest.result.end_reason for recording in recordings)
    return ", ".join(f"{count} {reason}" for reason, count in sorted(counts.items()))
