"""Print the results of episodes, and decide when they make the command fail."""

from collections import Counter, defaultdict
from pathlib import Path

from refscene.cli.console import Terminal, short
from refscene.config.run_config import RunConfig
from refscene.episodes.tasks.results import EpisodeResult
from refscene.episodes.tasks.summary import Summary
from refscene.episodes.tasks.take import SUMMARY
from refscene.errors import EpisodeError, plural
from refscene.pipeline.takes import run_episodes
from refscene.storage.files import write_json
from refscene.sweeps.record import Sweep


def play(config: RunConfig, folder: str | None) -> None:
    """Run a config's episodes and print their results. Raise `EpisodeError` for a lost episode or a bad replay."""
    with Terminal([config]) as terminal:
        take = run_episodes(config, folder, terminal)
    print()
    if take.benchmarked:
        print(take.summary.text())
    if (replay := take.replay) and replay.mode == "action" and not replay.problems:
        verdict = "succeeded" if replay.recorded_success else "failed"
        print(f"The replay on {replay.engine} drifts by {replay.drift:.3g}. It {verdict}, as the recording did.")
    places = [("Episodes", take.folder), *(("Recordings", path) for path in take.recording_folders)]
    for name, path in [*places, *(("Video", take.folder / video) for video in (replay.videos if replay else ()))]:
        print(f"{name:13}{short(Path(path))}")
    if replay and replay.problems:
        raise EpisodeError("\n".join(replay.problems))
    require_no_fault(take.benchmarked)


def summarise(sweep: Sweep, folder: Path | None = None) -> list[EpisodeResult]:
    """Print and store a summary for each variant of a sweep, and return the results of all the episodes.

    The summary is written to `folder`, which by default is the sweep's.
    """
    scenes: dict[int, list[list[EpisodeResult]]] = defaultdict(list)
    for index, entry in enumerate(sweep.record.runs):
        if (take := sweep.episodes(index)) and (results := take.benchmarked):
            scenes[entry.variant].append(results)
    rows, expected = [], Counter(entry.variant for entry in sweep.record.runs)
    for number, by_scene in scenes.items():
        label, summary, missing = (
            sweep.record.variants[number].label,
            Summary.of(by_scene),
            expected[number] - len(by_scene),
        )
        text = summary.text()
        if missing:
            text += f" Scenes with no result: {missing}."
        print(f"\n{label}:" if label else "", text, sep="\n")
        rows.append({"label": label, **summary.model_dump(mode="json"), "missing_scenes": missing})
    if rows:
        write_json((folder or sweep.folder) / SUMMARY, {"format_version": 1, "variants": rows})
    return [result for by_scene in scenes.values() for results in by_scene for result in results]


def require_no_fault(results: list[EpisodeResult]) -> None:
    """Raise `EpisodeError` if any episode was lost to a fault that is not the policy's."""
    if lost := [result for result in results if not result.counts]:
        raise EpisodeError(
            f"{len(lost)} of {plural(len(results), 'episode')} cannot be counted, having been lost to faults. "
            f"The first: {lost[0].detail or lost[0].end_reason}"
        )
