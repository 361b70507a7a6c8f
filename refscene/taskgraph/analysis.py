"""From recordings to segments, faults, cycles and graphs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

from refscene.episodes.recordings.reader import MANIFEST, TABLES, UNFINISHED, Recording, load_recording
from refscene.episodes.tasks.results import EpisodeResult, Label, Split
from refscene.errors import ConfigError, RunError, unknown
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen
from refscene.storage.files import user_path
from refscene.taskgraph.graph import Graph, build_graph
from refscene.taskgraph.plugin import PLUGINS
from refscene.taskgraph.recovery import Fault, find_faults, screen
from refscene.taskgraph.segments import Cycle, Segment, compress, find_cycles
from refscene.taskgraph.trace import Trace, read_trace

_BUILT_IN = "refscene.families.plugins"
_READ_AHEAD = 16


class EpisodeAnalysis(Frozen):
    folder: str
    source: str = ""
    """The hash of its record.h5."""
    scene_id: str = ""
    split: Split | None = None
    task: str = ""
    plugin: str = ""
    result: EpisodeResult | None = None
    video: str | None = None
    damaged: bool = False
    label: Label = "needs_review"
    reason: str = ""
    segments: list[Segment] = []
    faults: list[Fault] = []
    cycles: list[Cycle] = []

    @property
    def eligible(self) -> bool:
        """Whether it may shape a harness or a training set."""
        return bool(self.split == "development" and self.segments and self.result and self.result.counts)


class Analysis(Stored):
    episodes: list[EpisodeAnalysis]
    graphs: list[Graph]
    repeats: list[str]
    """The folders that hold an episode which is here already. They are not counted again."""

    @property
    def labels(self) -> Counter[str]:
        return Counter(episode.label for episode in self.episodes)

    @property
    def confusion(self) -> Counter[tuple[str, str]]:
        """By the label that an injection gave, and the screening's."""
        return Counter(
            (own.result.injected.label, own.label) for own in self.episodes if own.result and own.result.injected
        )


def analyze(paths: str | Path | Iterable[str | Path], task: str | None = None) -> Analysis:
    """Each path is an episode or a folder above some. With `task`, that one's plugin reads them all."""
    import_module(_BUILT_IN)
    if task is not None and task not in PLUGINS:
        raise ConfigError(unknown("plugin for the task", task, PLUGINS))
    listed = [paths] if isinstance(paths, str | Path) else list(paths)
    folders = dict.fromkeys(folder.resolve() for path in listed for folder in _folders(path))
    if not folders:
        raise RunError(f"There is no recording in {', '.join(map(str, listed))}. Make some with extension=record.")
    episodes, repeats = dict[str, EpisodeAnalysis](), list[str]()
    for episode in (_one(folder, trace, task) for folder, trace in _traces(list(folders))):
        if episodes.setdefault(episode.folder if episode.damaged else episode.source, episode) is not episode:
            repeats.append(episode.folder)
    groups = defaultdict(list)
    for episode in episodes.values():
        if episode.segments and episode.result and episode.result.counts:
            groups[episode.task, episode.plugin].append([segment.state for segment in episode.segments])
    graphs = [build_graph(*key, own) for key, own in sorted(groups.items())]
    return Analysis(episodes=list(episodes.values()), graphs=graphs, repeats=repeats)


def _folders(path: str | Path) -> list[Path]:
    """Those that have lost their manifest too, or were never finished, so that none is passed over in silence."""
    folder = user_path(path)
    if not folder.exists():
        raise RunError(f"{path} does not exist.")
    if not folder.is_dir():
        return [load_recording(folder).folder]
    if any((folder / name).is_file() for name in (MANIFEST, TABLES)) or folder.name.endswith(UNFINISHED):
        return [folder]
    return [found for child in sorted(folder.iterdir()) if child.is_dir() for found in _folders(child)]


def _traces(folders: list[Path]) -> Iterator[tuple[Path, Trace | str]]:
    """Hashing is half of the work and lets other threads run, so a few are read ahead."""
    with ThreadPoolExecutor(2) as pool:
        for start in range(0, len(folders), _READ_AHEAD):
            batch = folders[start : start + _READ_AHEAD]
            yield from zip(batch, pool.map(_read, batch), strict=True)


def _read(folder: Path) -> Trace | str:
    """Or what is wrong with it."""
    try:
        return "It was never finished." if folder.name.endswith(UNFINISHED) else read_trace(Recording(folder))
    except (RunError, OSError) as error:
        return str(error)


def _one(folder: Path, trace: Trace | str, task: str | None) -> EpisodeAnalysis:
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
        segments = compress(plugin.states(trace), trace)
    except Exception as error:  # a user's code, on one episode of many
        return EpisodeAnalysis(**known, plugin=plugin.name, reason=f"The plugin failed on it: {error!r}")
    faults = find_faults(segments, trace.commands, plugin.corrections)
    label, reason = screen(segments, faults)
    if not manifest.result.counts:
        label, reason = "needs_review", f"It was cut short: {manifest.result.end_reason}."
    found: dict[str, Any] = {"segments": segments, "faults": faults, "cycles": find_cycles(segments)}
    return EpisodeAnalysis(**known, **found, plugin=plugin.name, label=label, reason=reason)
