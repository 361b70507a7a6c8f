"""How episodes ended, and what that says of a policy."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from refscene.scene.stored import Stored
from refscene.scene.values import Frozen

UNCOUNTED = ("infrastructure", "diverged", "interrupted")
"""The end reasons that count neither for nor against a policy."""
Split = Literal["development", "selection", "test", "smoke"]
"""What episodes are for. Only those for development may shape a harness or a training set."""
Label = Literal["recovered", "attempted_not_recovered", "no_failure_observed", "needs_review"]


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
