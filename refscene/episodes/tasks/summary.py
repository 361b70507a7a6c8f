"""A policy's success rate over many episodes, with its confidence interval."""

import math
from collections import Counter
from collections.abc import Sequence

from refscene.episodes.tasks.results import EpisodeResult
from refscene.scene.stored import Stored

_Z = 1.959963984540054
"""For 95%."""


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
