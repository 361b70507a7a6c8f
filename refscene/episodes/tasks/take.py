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
_ROUNDING = 1e-9
"""Below this size, a failed replay's message names rounding as a possible cause of its first difference."""


class TakeRecord(Stored):
    """The scene, config and versions of a take, which are written to `take.json` before its first episode."""

    scene_id: str
    engine: str
    extension: dict[str, Any]
    """The `extension` section of the config, as plain data."""
    versions: dict[str, str]
    task: str = ""
    """The name of the family's task."""
    extension_sha256: str = ""
    """The hash of `extension`, by which the same command knows the take again."""
    imports_sha256: str = ""
    """The digest of the code in `extension.imports`, which holds the user's own policies and goals."""


class Divergence(Frozen):
    """The first value in which a replay differs from its recording by more than the tolerance."""

    step: int
    field: str
    recorded: float
    replayed: float
    action: int | None
    """The row of the action that differs, or else of the last action before this step."""
    action_step: int | None
    """The physics step at which that action was dispatched."""


class ReplayRecord(Stored):
    """The comparison of a replay with its recording, which is written to the take's `replay.json`."""

    mode: str
    engine: str
    recorded_on: str
    """The engine that made the recording."""
    changed_files: list[str]
    """The recording's files that are missing or do not match their hashes."""
    tolerance: float
    drift: float
    """The largest difference in any compared value."""
    divergence: Divergence | None
    recorded_success: bool
    replayed_success: bool | None
    """Whether the replay succeeded, or None for a replay by state, which is not judged."""
    videos: list[str]

    @property
    def problems(self) -> list[str]:
        """One sentence for each way in which the replay does not match the recording."""
        lines = [f"{name} was changed after it was recorded." for name in self.changed_files]
        if found := self.divergence:
            cause = f"; that is action {found.action}" if found.field.startswith("actions/") else ""
            if found.action is not None and not cause:
                cause = f"; the last action before it is {found.action}, at step {found.action_step}"
            lines.append(
                f"The replay diverges at step {found.step}, in {found.field}: {found.replayed:.9g}, and "
                f"{found.recorded:.9g} in the recording (tolerance {self.tolerance:g}){cause}."
            )
            if abs(found.replayed - found.recorded) < _ROUNDING and not self.changed_files:
                lines.append(
                    "The first difference is small enough to be rounding, which depends on the processor and the "
                    f"libraries. The largest difference in the whole replay is {self.drift:.3g}. If that is "
                    "negligible for your work, set the replay's `tolerance` above it."
                )
        if self.replayed_success not in (None, self.recorded_success):
            lines.append(f"The recording {'succeeded' if self.recorded_success else 'failed'}, and the replay did not.")
        return lines


@dataclass(frozen=True)
class Episodes:
    """A take: the episodes of one command on one scene, finished or not.

    `refscene.run_episodes` and `load_episodes` return one. Each property reads the take's folder afresh.

    Examples:
        ```python
        import refscene

        take = refscene.run_episodes(refscene.load_config("seed=7", "extension=benchmark"))
        print(take.summary.success_rate, take.summary.interval)
        for result in take.results:
            print(result.episode, result.end_reason, result.score)
        ```
    """

    folder: Path
    """The take's folder, `<output_root>/episodes/<scene id>-<number>`."""

    @property
    def record(self) -> TakeRecord:
        """The scene's id, the engine, the `extension` config and the versions that the take was run with."""
        return TakeRecord.read(self.folder / TAKE)

    @property
    def results(self) -> list[EpisodeResult]:
        """The results of all the episodes that have ended, in the order of their numbers."""
        results = map(EpisodeResult.read, self.folder.glob("episode_*.json"))
        return sorted(results, key=lambda result: result.episode)

    @property
    def benchmarked(self) -> list[EpisodeResult]:
        """The results of the episodes that a benchmark led."""
        return [result for result in self.results if result.led_by == "benchmark"]

    @property
    def summary(self) -> Summary:
        """The success rate and mean score of the episodes that a benchmark led."""
        return Summary.of([self.benchmarked])

    def log(self, episode: int) -> list[dict[str, Any]]:
        """Return the events that the policy reported in an episode, each with its simulation time as `time_s`.

        Args:
            episode: The episode's number. The list is empty if the episode has no log.
        """
        path = self.folder / f"{episode_name(episode)}.jsonl"
        return list(map(json.loads, path.read_bytes().splitlines())) if path.exists() else []

    @property
    def replay(self) -> ReplayRecord | None:
        """The comparison of a replay with its recording, or None if the take has no finished replay."""
        return ReplayRecord.read(self.folder / REPLAY) if (self.folder / REPLAY).exists() else None

    @property
    def recording_folders(self) -> list[Path]:
        """The folder in which each enabled `record` extension keeps this take's recordings."""
        configs = filter(None, self.record.extension["extension_cfg_dict"].values())
        recorders = (config for config in configs if config["stereotype"] == "record" and config["enable"])
        return [Path(config["backend_root_path"], self.folder.name) for config in recorders]


def load_episodes(folder: str | Path) -> Episodes:
    """Open a take, finished or not.

    Args:
        folder: The take's folder, which holds `take.json`.

    Raises:
        RunError: The folder is not a take.

    Examples:
        ```python
        from pathlib import Path

        from refscene.episodes import load_episodes

        for folder in sorted(Path("outputs/episodes").iterdir()):
            print(folder.name, load_episodes(folder).summary.text())
        ```
    """
    if not (user_path(folder) / TAKE).is_file():
        raise RunError(f"{folder} is not a folder of episodes: it has no {TAKE}.")
    return Episodes(user_path(folder))
