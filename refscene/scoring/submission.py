"""One scene's answer, as it was read from a file or from a model's reply."""

from dataclasses import dataclass, field
from pathlib import Path

from refscene.scoring.results import Outcome


@dataclass(frozen=True)
class Submission:
    """One scene's answer: an estimate, a rebuilt scene that is not yet read, or the reason why there is neither."""

    estimate: dict[str, float] = field(default_factory=dict)
    """The estimated values in SI units, by key."""
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The 90% interval of each estimated value that has one."""
    scene: Path | str | None = None
    """A rebuilt scene, as the path of its file or as JSON text."""
    outcome: Outcome = "answered"
    problem: str | None = None
    """Why the answer is invalid as a whole."""
    notes: list[str] = field(default_factory=list)
    """What was left out of an answer that is otherwise read."""

    @classmethod
    def unreadable(cls, problem: str) -> "Submission":
        return cls(outcome="unreadable", problem=problem)
