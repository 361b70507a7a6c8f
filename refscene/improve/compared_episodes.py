"""One policy's side of a paired comparison: the episodes that were planned, their conditions, and how they ended."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from refscene.episodes.config import CAMERA_FIELDS, CAMERAS_OF_VERSION_0_1
from refscene.episodes.tasks.results import EpisodeResult
from refscene.episodes.tasks.summary import Summary
from refscene.episodes.tasks.take import TAKE, Episodes
from refscene.errors import RunError
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen
from refscene.storage.files import user_path
from refscene.storage.hashing import hash_data
from refscene.sweeps.record import RECORD, Sweep

_BENCHMARK_CONDITIONS = ("action_frequency", "timeout_per_episode", "goals", "instruction", "hold_s")
_PASSIVE = ("data_collect", "record", "server")
"""The extensions whose configs are not among an episode's conditions."""


class PlannedEpisode(Frozen):
    """An episode that was to be played, with its result if there is one."""

    scene_id: str
    episode: int
    task: str
    result: EpisodeResult | None
    """How the episode ended, or None if it is missing."""
    policy: str = ""
    """The hash of the policy's config."""
    conditions: dict[str, Any] = {}
    """Everything but the policy that bears on the outcome, such as the engine, the goals and the limits."""


class Side(Stored):
    """One policy's episodes and their results: one of the two sides, A or B, of a paired comparison.

    `load_side` reads a side, and `pair` compares two. A side lists every episode that was planned, the missing ones
    too, so that a comparison cannot leave a lost episode out unnoticed.

    Examples:
        ```python
        from refscene.improve import load_side

        side = load_side("outputs/sweeps/3f9a1c0b7d2e")
        missing = [unit for unit in side.units if unit.result is None]
        print(side.name, len(side.units), len(missing))
        ```
    """

    name: str
    """The name by which reports call this side."""
    units: list[PlannedEpisode]
    """The planned episodes, each with its `scene_id`, `episode` number, `task`, `conditions` and `result`."""

    @property
    def summary(self) -> Summary:
        """The summary of this side's results over its scenes."""
        scenes: dict[str, list[EpisodeResult]] = {}
        for unit in self.units:
            scenes.setdefault(unit.scene_id, []).extend([unit.result] if unit.result else [])
        return Summary.of(list(scenes.values()))


def flattened(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested mappings into one mapping with dotted keys."""
    found: dict[str, Any] = {}
    for key, value in data.items():
        found |= flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) and value else {prefix + key: value}
    return found


def differing(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    """List the dotted keys at which two nested mappings differ."""
    a, b = flattened(first), flattened(second)
    return sorted(key for key in a.keys() | b.keys() if key not in a or key not in b or a[key] != b[key])


def _enabled(extension: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [entry for entry in extension["extension_cfg_dict"].values() if entry and entry["enable"]]


def _episodes(extension: Mapping[str, Any], where: Path) -> range:
    for entry in _enabled(extension):
        if entry["stereotype"] == "benchmark":
            return range(extension["first_episode"], extension["first_episode"] + entry["episode_num"])
    raise RunError(f"{where} is no benchmark, so it has no results to compare.")


def _units(take: Episodes) -> Iterator[PlannedEpisode]:
    record, results = take.record, {result.episode: result for result in take.benchmarked}
    conditions = {key: (CAMERAS_OF_VERSION_0_1 | record.extension)[key] for key in ("variation", *CAMERA_FIELDS)}
    conditions, policy = conditions | {"engine": record.engine, "versions": record.versions}, ""
    for entry in _enabled(record.extension):
        if entry["stereotype"] == "benchmark":
            conditions["benchmark"] = {key: entry[key] for key in _BENCHMARK_CONDITIONS}
            policy = hash_data(entry["policy"])
        elif entry["stereotype"] not in _PASSIVE:
            conditions[entry["stereotype"]] = entry
    for episode in _episodes(record.extension, take.folder):
        yield PlannedEpisode(
            scene_id=record.scene_id,
            episode=episode,
            task=record.task,
            result=results.get(episode),
            policy=policy,
            conditions=conditions,
        )


def side_of_sweep(name: str, sweep: Sweep, variants: Iterable[int] | None = None) -> Side:
    """Collect the planned episodes of a sweep, or of the variants with the given numbers."""
    units, wanted = list[PlannedEpisode](), set(range(len(sweep.record.variants)) if variants is None else variants)
    for index, entry in enumerate(sweep.record.runs):
        if entry.variant not in wanted:
            continue
        if take := sweep.episodes(index):
            units += _units(take)
        else:
            episodes = _episodes(sweep.record.variants[entry.variant].config["extension"], sweep.folder)
            units += [
                PlannedEpisode(scene_id=Path(entry.folder).name, episode=episode, task="", result=None)
                for episode in episodes
            ]
    return Side(name=name, units=units)


def policies_of(sweep: Sweep) -> dict[str, list[int]]:
    """Group a sweep's variant numbers by policy. Each policy is named by the overrides that its variants share."""
    groups: dict[str, list[int]] = {}
    for number, variant in enumerate(sweep.record.variants):
        groups.setdefault(repr([entry.get("policy") for entry in _enabled(variant.config["extension"])]), []).append(
            number
        )
    names = []
    for position, numbers in enumerate(groups.values(), start=1):
        overrides = [set(sweep.record.variants[number].label.split()) for number in numbers]
        names.append(" ".join(sorted(set.intersection(*overrides))) or f"policy {position}")
    return dict(zip(names, groups.values(), strict=True))


def load_side(path: str | Path) -> Side:
    """Load one policy's benchmark results, as one side of a comparison by `pair`.

    Args:
        path: A take (the folder of one scene's episodes), a folder of takes, a sweep of one policy, or a file under an
            experiment's `results/`.

    Raises:
        RunError: The path is none of those, its episodes are not a benchmark's, or the sweep has several policies.

    Examples:
        ```python
        from refscene.improve import load_side

        side = load_side("outputs/sweeps/3f9a1c0b7d2e")
        print(side.summary)
        ```
    """
    place = user_path(path)
    if place.is_file():
        return Side.read(place)
    if (place / RECORD).is_file():
        if len(policies := policies_of(Sweep(place.resolve()))) > 1:
            raise RunError(f"{path} has {len(policies)} policies. To compare two, give the sweep alone.")
        return side_of_sweep(str(path), Sweep(place.resolve()))
    if not (takes := sorted([*place.glob(TAKE), *place.glob(f"*/{TAKE}")])):
        raise RunError(f"{path} is neither a sweep nor a folder of episodes.")
    return Side(name=str(path), units=[unit for take in takes for unit in _units(Episodes(take.parent))])
