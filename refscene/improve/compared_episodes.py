"""One side of a comparison: the episodes that were meant to be played, their conditions, and how they ended."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from refscene.episodes.tasks.results import EpisodeResult
from refscene.episodes.tasks.summary import Summary
from refscene.episodes.tasks.take import TAKE, Episodes
from refscene.errors import RunError
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen
from refscene.storage.files import user_path
from refscene.storage.hashing import hash_data
from refscene.sweeps.record import RECORD, Sweep

_OF_THE_BENCHMARK = ("action_frequency", "timeout_per_episode", "goals", "instruction", "hold_s")
_PASSIVE = ("data_collect", "record", "server")


class PlannedEpisode(Frozen):
    scene_id: str
    episode: int
    task: str
    result: EpisodeResult | None
    """None if it is missing."""
    policy: str = ""
    """The hash of its config."""
    conditions: dict[str, Any] = {}
    """All but the policy that bears on its outcome."""


class Side(Stored):
    name: str
    units: list[PlannedEpisode]

    @property
    def summary(self) -> Summary:
        scenes: dict[str, list[EpisodeResult]] = {}
        for unit in self.units:
            scenes.setdefault(unit.scene_id, []).extend([unit.result] if unit.result else [])
        return Summary.of(list(scenes.values()))


def flattened(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """By dotted key."""
    found: dict[str, Any] = {}
    for key, value in data.items():
        found |= flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) and value else {prefix + key: value}
    return found


def differing(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    a, b = flattened(first), flattened(second)
    return sorted(key for key in a.keys() | b.keys() if key not in a or key not in b or a[key] != b[key])


def _enabled(extension: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [own for own in extension["extension_cfg_dict"].values() if own and own["enable"]]


def _episodes(extension: Mapping[str, Any], where: Path) -> range:
    for own in _enabled(extension):
        if own["stereotype"] == "benchmark":
            return range(extension["first_episode"], extension["first_episode"] + own["episode_num"])
    raise RunError(f"{where} is no benchmark, so it has no results to compare.")


def _units(take: Episodes) -> Iterator[PlannedEpisode]:
    record, results = take.record, {result.episode: result for result in take.benchmarked}
    conditions = {key: record.extension[key] for key in ("variation", "wrist_camera", "cameras")}
    conditions, policy = conditions | {"engine": record.engine, "versions": record.versions}, ""
    for own in _enabled(record.extension):
        if own["stereotype"] == "benchmark":
            conditions["benchmark"] = {key: own[key] for key in _OF_THE_BENCHMARK}
            policy = hash_data(own["policy"])
        elif own["stereotype"] not in _PASSIVE:
            conditions[own["stereotype"]] = own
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
    units, wanted = list[PlannedEpisode](), set(range(len(sweep.record.variants)) if variants is None else variants)
    for index, entry in enumerate(sweep.record.runs):
        if entry.variant not in wanted:
            continue
        if take := sweep.episodes(index):
            units += _units(take)
        else:
            episodes = _episodes(sweep.record.variants[entry.variant].config["extension"], sweep.folder)
            units += [
                PlannedEpisode(scene_id=Path(entry.folder).name, episode=own, task="", result=None) for own in episodes
            ]
    return Side(name=name, units=units)


def policies_of(sweep: Sweep) -> dict[str, list[int]]:
    """The variants of each policy, under a name from its overrides."""
    groups: dict[str, list[int]] = {}
    for number, variant in enumerate(sweep.record.variants):
        groups.setdefault(repr([own.get("policy") for own in _enabled(variant.config["extension"])]), []).append(number)
    words = [[set(sweep.record.variants[number].label.split()) for number in own] for own in groups.values()]
    names = [" ".join(sorted(set.intersection(*own))) or f"policy {n}" for n, own in enumerate(words, start=1)]
    return dict(zip(names, groups.values(), strict=True))


def load_side(path: str | Path) -> Side:
    """A take, a sweep of one policy, a folder of takes, or a side that an experiment has stored."""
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
