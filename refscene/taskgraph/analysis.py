"""Analyse recordings into segments, faults, cycles and task graphs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

from refscene.episodes.recordings.reader import MANIFEST, TABLES, UNFINISHED, Recording, load_recording
from refscene.episodes.tasks.results import UNCOUNTED, EpisodeResult, Label, Split
from refscene.errors import ConfigError, RunError, unknown
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen
from refscene.storage.files import user_path
from refscene.taskgraph.graph import Graph, build_graph
from refscene.taskgraph.plugin import PLUGINS
from refscene.taskgraph.recovery import Fault, find_faults, screen
from refscene.taskgraph.segments import Cycle, Segment, compress, find_cycles
from refscene.taskgraph.trace import Trace, read_trace

_BUILT_IN = ("refscene.families.plugins", "refscene.taskgraph.arms_alone")
_READ_AHEAD = 16


class EpisodeAnalysis(Frozen):
    """What `analyze` found in one recorded episode.

    Examples:
        ```python
        from refscene.taskgraph import analyze

        for episode in analyze("outputs/recordings").episodes:
            print(episode.folder, episode.label, [fault.kind for fault in episode.faults])
        ```
    """

    folder: str
    """The absolute path of the recording's folder."""
    source: str = ""
    """The SHA-256 of the recording's `record.h5`, which identifies the episode. It is empty for a damaged one."""
    scene_id: str = ""
    """The id of the scene in which the episode was played."""
    split: Split | None = None
    """The split that the episode was recorded for, if it has one."""
    task: str = ""
    """The name of the task, by which the plugin was chosen."""
    plugin: str = ""
    """The name and the version of the plugin that read the episode. It is empty if none did."""
    result: EpisodeResult | None = None
    """How the episode ended, as its manifest records. It is None for a damaged recording."""
    video: str | None = None
    """The path of the recording's first video, relative to `folder`, if it has one."""
    damaged: bool = False
    """Whether the recording is unfinished or unreadable, or does not match its manifest."""
    label: Label = "needs_review"
    """The screening's label: `recovered`, `attempted_not_recovered`, `no_failure_observed` or `needs_review`."""
    reason: str = ""
    """Why the label is `needs_review`. It is empty for the other labels."""
    segments: list[Segment] = []
    """The episode's stretches of one state, in order. The list is empty if no plugin could read the episode."""
    faults: list[Fault] = []
    """The faults in order, each with its correction and its recovery if it had them."""
    cycles: list[Cycle] = []
    """The returns to an earlier state with no new progress on the way."""

    @property
    def eligible(self) -> bool:
        """Whether the episode may shape a harness or a training set.

        An eligible episode is of the development split, was read by a plugin, and was not cut short.
        """
        return bool(self.split == "development" and self.segments and self.result and self.result.counts)


class Analysis(Stored):
    """What `analyze` found in a set of recordings: each episode's analysis, and a graph for each task.

    Examples:
        ```python
        from refscene.taskgraph import analyze

        analysis = analyze("outputs/recordings")
        print(analysis.labels["recovered"], "of", len(analysis.episodes))
        for graph in analysis.graphs:
            print(graph.task, len(graph.nodes), len(graph.edges))
        ```
    """

    episodes: list[EpisodeAnalysis]
    """The analysis of each distinct episode, the damaged ones included."""
    graphs: list[Graph]
    """One graph for each task and plugin, built from the episodes that were read and were not cut short."""
    repeats: list[str]
    """The folders that hold a copy of an episode in `episodes`. A copy is not counted again."""

    @property
    def labels(self) -> Counter[str]:
        """The number of episodes with each label."""
        return Counter(episode.label for episode in self.episodes)

    @property
    def unexplained(self) -> list[EpisodeAnalysis]:
        """The failed episodes in which the screening found no fault. The rules miss their cause, so watch them."""
        return [
            e
            for e in self.episodes
            if e.segments and e.result and e.result.counts and not (e.result.success or e.faults)
        ]

    @property
    def confusion(self) -> Counter[tuple[str, str]]:
        """The confusion matrix: the number of episodes by the `inject` extension's label and the screening's label."""
        return Counter(
            (episode.result.injected.label, episode.label)
            for episode in self.episodes
            if episode.result and episode.result.injected
        )


def analyze(paths: str | Path | Iterable[str | Path], task: str | None = None) -> Analysis:
    """Find the phases, faults, recoveries and cycles of recorded episodes, and build each task's graph.

    A recording that is damaged, or that no plugin can read, raises nothing. It is labelled `needs_review` with the
    reason, and is left out of the graphs.

    Args:
        paths: One path or several. Each is a recorded episode, or a folder with episodes at any depth below it.
        task: The task whose plugin reads all the episodes. By default, each recording's own task chooses its plugin.

    Raises:
        ConfigError: No plugin is registered for `task`.
        RunError: A path does not exist, or there is no recording under the paths.
        UnavailableError: The extra `episodes` is not installed.

    Examples:
        ```python
        from refscene.taskgraph import analyze

        analysis = analyze("outputs/recordings")
        print(analysis.labels)
        ```
    """
    for module in _BUILT_IN:
        import_module(module)
    if task is not None and task not in PLUGINS:
        raise ConfigError(unknown("plugin for the task", task, PLUGINS))
    listed = [paths] if isinstance(paths, str | Path) else list(paths)
    folders = dict.fromkeys(folder.resolve() for path in listed for folder in _folders(path))
    if not folders:
        raise RunError(f"There is no recording in {', '.join(map(str, listed))}. Make some with extension=record.")
    episodes, repeats = dict[str, EpisodeAnalysis](), list[str]()
    for episode in (_analyze_episode(folder, trace, task) for folder, trace in _traces(list(folders))):
        if episodes.setdefault(episode.folder if episode.damaged else episode.source, episode) is not episode:
            repeats.append(episode.folder)
    groups = defaultdict(list)
    for episode in episodes.values():
        if episode.segments and episode.result and episode.result.counts:
            groups[episode.task, episode.plugin].append([segment.state for segment in episode.segments])
    graphs = [build_graph(*key, sequences) for key, sequences in sorted(groups.items())]
    return Analysis(episodes=list(episodes.values()), graphs=graphs, repeats=repeats)


def _folders(path: str | Path) -> list[Path]:
    """List the episodes' folders under a path, even those unfinished or without a manifest, so that none is missed."""
    folder = user_path(path)
    if not folder.exists():
        raise RunError(f"{path} does not exist.")
    if not folder.is_dir():
        return [load_recording(folder).folder]
    if any((folder / name).is_file() for name in (MANIFEST, TABLES)) or folder.name.endswith(UNFINISHED):
        return [folder]
    return [found for child in sorted(folder.iterdir()) if child.is_dir() for found in _folders(child)]


def _traces(folders: list[Path]) -> Iterator[tuple[Path, Trace | str]]:
    """Read each folder's trace. A few are read ahead, since hashing is half of the work and lets other threads run."""
    with ThreadPoolExecutor(2) as pool:
        for start in range(0, len(folders), _READ_AHEAD):
            batch = folders[start : start + _READ_AHEAD]
            yield from zip(batch, pool.map(_read, batch), strict=True)


def _read(folder: Path) -> Trace | str:
    """Return a folder's trace, or else a sentence that says what is wrong with the recording."""
    try:
        return "It was never finished." if folder.name.endswith(UNFINISHED) else read_trace(Recording(folder))
    except (RunError, OSError) as error:
        return str(error)


def _analyze_episode(folder: Path, trace: Trace | str, task: str | None) -> EpisodeAnalysis:
    known: dict[str, Any] = {"folder": str(folder)}
    if isinstance(trace, str):
        return EpisodeAnalysis(**known, damaged=True, reason=trace)
    manifest, videos = trace.manifest, [name for name in trace.manifest.files if name.endswith(".mp4")]
    name = task or str(manifest.task.get("name", ""))
    known |= {"source": manifest.files[TABLES], "scene_id": manifest.scene_id, "split": manifest.split, "task": name}
    known |= {"result": manifest.result, "video": videos[0] if videos else None}
    if not (plugin := PLUGINS.get(name)):
        return EpisodeAnalysis(**known, reason=f"No plugin is registered for the task '{name}'.")
    try:
        segments = compress(plugin.states(trace), trace, plugin.patience_s)
    except Exception as error:  # a plugin is a user's code, and its failure on one episode must not stop the rest
        return EpisodeAnalysis(**known, plugin=plugin.name, reason=f"The plugin failed on it: {error!r}")
    faults = find_faults(segments, trace.commands, plugin.corrections)
    label, reason = screen(segments, faults)
    if manifest.result.end_reason in UNCOUNTED:
        label, reason = "needs_review", f"It was cut short: {manifest.result.end_reason}."
    elif not manifest.result.counts:
        label, reason = "needs_review", "It is a rehearsal, or an operator helped or gave it no score."
    found: dict[str, Any] = {"segments": segments, "faults": faults, "cycles": find_cycles(segments)}
    return EpisodeAnalysis(**known, **found, plugin=plugin.name, label=label, reason=reason)
