"""How episodes ended, and what that says of a policy."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from refscene.errors import RunError
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen
from refscene.storage.files import user_path

TAKE, SUMMARY, REPLAY = "take.json", "summary.json", "replay.json"
UNCOUNTED = ("infrastructure", "diverged", "interrupted")
"""The end reasons that count neither for nor against a policy."""
Split = Literal["development", "selection", "test", "smoke"]
"""What episodes are for. Only those for development may shape a harness or a training set."""
Label = Literal["recovered", "attempted_not_recovered", "no_failure_observed", "needs_review"]
_Z = 1.959963984540054
"""For 95%."""


def episode_name(episode: int) -> str:
    return f"episode_{episode:06d}"


class Injected(Frozen):
    """What the `inject` extension did, and what the contacts then showed."""

    fault: str | None
    victim: str | None
    times_s: tuple[float, ...]
    label: Label


@dataclass
class Report:
    """What the extensions have to say of the open episode."""

    identity: str | None = None
    usage: dict[str, float] = field(default_factory=dict)
    injected: Injected | None = None
    log: list[str] = field(default_factory=list)

    def note(self, time_s: float, usage: dict[str, float], events: Sequence[str]) -> None:
        """Each event is an object in JSON."""
        self.usage = usage or self.usage
        self.log += [json.dumps({"time_s": round(time_s, 4), **json.loads(event)}) + "\n" for event in events]


class EpisodeResult(Stored):
    episode: int
    led_by: str | None
    """The stereotype of the extension that led it."""
    success: bool
    score: float
    end_reason: str
    detail: str = ""
    steps: int = 0
    duration_s: float = 0.0
    actions: int = 0
    out_of_reach: int = 0
    """How many of them asked for a pose that the arm could not reach, and so left it as it was."""
    goals: dict[str, bool] = {}
    """Whether each held at the end."""
    identity: str | None = None
    """The hash of the policy, if it has one, as an agent's harness does."""
    usage: dict[str, float] = {}
    injected: Injected | None = None

    @property
    def counts(self) -> bool:
        return self.end_reason not in UNCOUNTED


class TakeRecord(Stored):
    """What was asked for. It is written before the first episode."""

    scene_id: str
    engine: str
    extension: dict[str, Any]
    versions: dict[str, str]
    task: str = ""


class Summary(Stored):
    scenes: int
    episodes: int
    """Those that count."""
    successes: int
    uncounted: int
    success_rate: float | None
    interval: tuple[float, float] | None
    """Wilson's, at 95%."""
    mean_score: float | None
    end_reasons: dict[str, int]

    @classmethod
    def of(cls, scenes: Sequence[Sequence[EpisodeResult]]) -> "Summary":
        """`scenes` has the episodes of each."""
        reasons = Counter(result.end_reason for results in scenes for result in results)
        groups = [counted for results in scenes if (counted := [result for result in results if result.counts])]
        tallies = [(sum(result.success for result in group), len(group)) for group in groups]
        successes, count = sum(tally[0] for tally in tallies), sum(map(len, groups))
        return cls(
            scenes=len(groups),
            episodes=count,
            successes=successes,
            uncounted=reasons.total() - count,
            success_rate=successes / count if count else None,
            interval=wilson(successes / count, _independent_episodes(tallies)) if count else None,
            mean_score=math.fsum(result.score for group in groups for result in group) / count if count else None,
            end_reasons=dict(reasons.most_common()),
        )

    def text(self) -> str:
        ends = ", ".join(f"{count} {reason}" for reason, count in self.end_reasons.items())
        if not self.interval:
            return f"No episode counts. Ended by: {ends or 'nothing'}."
        (low, high), scenes = self.interval, f" on {self.scenes} scenes" * (self.scenes > 1)
        return (
            f"Success in {self.successes} of {self.episodes} episodes{scenes}: "
            f"{self.success_rate:.1%} (95% interval {low:.1%} to {high:.1%}). Mean score {self.mean_score:.1f}.\n"
            f"Ended by: {ends}." + f" Not counted: {self.uncounted}." * bool(self.uncounted)
        )


def wilson(rate: float, count: float) -> tuple[float, float]:
    spread = _Z**2 / count
    half = _Z * math.sqrt(rate * (1 - rate) / count + spread / count / 4)
    low, high = ((rate + spread / 2 + sign * half) / (1 + spread) for sign in (-1, 1))
    return max(0.0, round(low, 12)), min(1.0, round(high, 12))


def _independent_episodes(tallies: list[tuple[int, int]]) -> float:
    """Episodes on one scene tend to end alike, so over several scenes they are worth fewer than their number."""
    scenes, count = len(tallies), sum(total for _, total in tallies)
    rate = sum(successes for successes, _ in tallies) / count
    if scenes == 1:
        return count
    if rate in (0, 1):
        return scenes
    variance = sum((successes - rate * total) ** 2 for successes, total in tallies) / count**2
    return min(count, rate * (1 - rate) / variance) if variance else count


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
