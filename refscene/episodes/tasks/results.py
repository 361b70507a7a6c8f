"""The result of one episode, and what the extensions add to it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from refscene.scene.stored import Stored
from refscene.scene.values import Frozen

UNCOUNTED = ("infrastructure", "diverged", "interrupted", "dry_run", "reset_mismatch", "stale_state", "link_lost")
"""The end reasons that count neither for nor against a policy."""
REHEARSAL = "rehearsal"
"""The `led_by` of an episode that took the way to hardware on simulated arms, and so counts for nothing."""
Split = Literal["development", "selection", "test", "smoke"]
"""The purpose of some episodes. Only `development` episodes may shape a harness or a training set."""
Label = Literal["recovered", "attempted_not_recovered", "no_failure_observed", "needs_review"]
"""The verdict on whether a policy recovered from a fault."""


def episode_name(episode: int) -> str:
    """Return the stem of an episode's files and folders, such as `episode_000007`."""
    return f"episode_{episode:06d}"


class Injected(Frozen):
    """The fault that the `inject` extension caused in an episode, and what the contacts then showed."""

    fault: str | None
    """The kind of fault, or None if none struck."""
    victim: str | None
    """The label of the object that the fault struck."""
    times_s: tuple[float, ...]
    """The simulation times at which the fault struck."""
    label: Label
    """Whether the fault took effect, and whether the policy recovered from it."""


@dataclass
class Report:
    """The data that the extensions add to the current episode's result and log."""

    identity: str | None = None
    told_theta: bool = False
    usage: dict[str, float] = field(default_factory=dict)
    injected: Injected | None = None
    log: list[str] = field(default_factory=list)
    """The lines of the episode's log, each a JSON object."""

    def note(self, time_s: float, usage: dict[str, float], events: Sequence[str]) -> None:
        """Keep the latest usage, and log events with their time. Each event is a JSON object, as text."""
        self.usage = usage or self.usage
        self.log += [json.dumps({"time_s": round(time_s, 4), **json.loads(event)}) + "\n" for event in events]


class EpisodeResult(Stored):
    """The outcome of one episode, as it is stored in the take's `episode_<number>.json`.

    Examples:
        >>> from refscene.episodes import EpisodeResult
        >>> result = EpisodeResult(episode=0, led_by="benchmark", success=False, score=40.0, end_reason="timeout")
        >>> result.counts
        True
    """

    episode: int
    """The episode's number, which decides its start."""
    led_by: str | None
    """The stereotype of the extension that led the episode, such as "benchmark", or None if none did."""
    success: bool
    """Whether all the goals had held together for the task's `hold_s` when the episode ended."""
    score: float
    """The goals' mean progress at the end, from 0 to 99, or 100 for success."""
    end_reason: str
    """Why the episode ended, such as "success", "timeout" or "policy_error". The guide to policies has a table."""
    detail: str = ""
    """A sentence that explains the end reason, such as an error's message."""
    steps: int = 0
    """The number of physics steps since time zero."""
    duration_s: float = 0.0
    """The episode's length, in simulated seconds."""
    actions: int = 0
    """The number of robot commands that were dispatched."""
    out_of_reach: int = 0
    """The number of commands that asked for a pose that the arm could not reach, and so left the arm as it was."""
    goals: dict[str, bool] = {}
    """Whether each goal held at the end, by the goal's name."""
    identity: str | None = None
    """The hash of the policy, if it has one, as an agent's harness does."""
    usage: dict[str, float] = {}
    """The last totals that the policy reported having spent, such as calls and tokens."""
    injected: Injected | None = None
    """The fault that the `inject` extension caused, if that extension was enabled."""
    told_theta: bool = False
    """Whether the policy was told θ, as only some experts are."""
    judged_by: Literal["goals", "operator", "nobody"] = "goals"
    """Who gave the score. On hardware it is the operator, or nobody, and `success` and `score` then mean nothing."""
    interventions: int = 0
    """The number of hints that an operator gave, and of actions that an operator declined."""

    @property
    def counts(self) -> bool:
        """Whether the episode counts in a success rate: it was judged, had no help, and was not cut short."""
        is_real = self.end_reason not in UNCOUNTED and self.led_by != REHEARSAL
        return is_real and self.judged_by != "nobody" and not self.interventions
