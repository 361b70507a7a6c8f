"""A take: the folder that holds the episodes of one command on one scene."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from refscene.episodes.tasks.results import EpisodeResult, episode_name
from refscene.episodes.tasks.summary import Summary
from refscene.errors import RunError
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen
from refscene.storage.files import user_path

TAKE, SUMMARY, REPLAY = "take.json", "summary.json", "replay.json"


class TakeRecord(Stored):
    """What was asked for. It is written before the first episode."""

    scene_id: str
    engine: str
    extension: dict[str, Any]
    versions: dict[str, str]
    task: str = ""


class Divergence(Frozen):
    step: int
    field: str
    recorded: float
    replayed: float
    action: int | None
    """The row of the action that differs, or else of the last one before this step."""
    action_step: int | None


class ReplayRecord(Stored):
    mode: str
    engine: str
    recorded_on: str
    changed_files: list[str]
    """Those of the recording that no longer have their hashes."""
    tolerance: float
    drift: float
    """The most by which any compared value differed."""
    divergence: Divergence | None
    recorded_success: bool
    replayed_success: bool | None
    """None for a replay by state, which is not judged."""
    videos: list[str]

    @property
    def problems(self) -> list[str]:
        lines = [f"{name} was changed after it was recorded." for name in self.changed_files]
        if found := self.divergence:
            cause = f"that is action {found.action}" if found.field.startswith("actions/") else ""
            if found.action is not None and not cause:
                cause = f"the last action before it is {found.action}, at step {found.action_step}"
            lines.append(
                f"The replay diverges at step {found.step}, in {found.field}: {found.replayed:.9g}, and "
                f"{found.recorded:.9g} in the recording (tolerance {self.tolerance:g}){f'; {cause}' * bool(cause)}."
            )
        if self.replayed_success not in (None, self.recorded_success):
            lines.append(f"The recording {'succeeded' if self.recorded_success else 'failed'}, and the replay did not.")
        return lines


@dataclass(frozen=True)
class Episodes:
    """The folder of one take: the episodes of one command on one scene, finished or not."""

    folder: Path

    @property
    def record(self) -> TakeRecord:
        return TakeRecord.read(self.folder / TAKE)

    @property
    def results(self) -> list[EpisodeResult]:
        results = map(EpisodeResult.read, self.folder.glob("episode_*.json"))
        return sorted(results, key=lambda result: result.episode)

    @property
    def benchmarked(self) -> list[EpisodeResult]:
        return [result for result in self.results if result.led_by == "benchmark"]

    @property
    def summary(self) -> Summary:
        return Summary.of([self.benchmarked])

    def log(self, episode: int) -> list[dict[str, Any]]:
        """The events that the policy reported."""
        path = self.folder / f"{episode_name(episode)}.jsonl"
        return list(map(json.loads, path.read_bytes().splitlines())) if path.exists() else []

    @property
    def replay(self) -> ReplayRecord | None:
        return ReplayRecord.read(self.folder / REPLAY) if (self.folder / REPLAY).exists() else None

    @property
    def recording_folders(self) -> list[Path]:
        configs = filter(None, self.record.extension["extension_cfg_dict"].values())
        recorders = (config for config in configs if config["stereotype"] == "record" and config["enable"])
        return [Path(config["backend_root_path"], self.folder.name) for config in recorders]


def load_episodes(folder: str | Path) -> Episodes:
    if not (user_path(folder) / TAKE).is_file():
        raise RunError(f"{folder} is not a folder of episodes: it has no {TAKE}.")
    return Episodes(user_path(folder))
