"""A policy's success rate over many episodes, with its confidence interval."""

import math
from collections import Counter
from collections.abc import Sequence

from refscene.episodes.tasks.intervals import success_interval
from refscene.episodes.tasks.results import EpisodeResult
from refscene.errors import plural
from refscene.scene.stored import Stored


class Summary(Stored):
    """A policy's success rate and mean score over the episodes of one or more scenes.

    Episodes that ended by `infrastructure`, `diverged` or `interrupted` do not count, and appear only in `uncounted`
    and `end_reasons`.

    Examples:
        >>> from refscene.episodes import EpisodeResult, Summary
        >>> won = EpisodeResult(episode=0, led_by="benchmark", success=True, score=100.0, end_reason="success")
        >>> lost = EpisodeResult(episode=1, led_by="benchmark", success=False, score=40.0, end_reason="timeout")
        >>> print(Summary.of([[won, lost]]).text())
        Success in 1 of 2 episodes: 50.0% (95% interval 9.5% to 90.5%). Mean score 70.0.
        Ended by: 1 success, 1 timeout.
    """

    scenes: int
    """The number of scenes that have an episode that counts."""
    episodes: int
    """The number of episodes that count."""
    successes: int
    """The number of counted episodes that succeeded."""
    uncounted: int
    """The number of episodes that do not count."""
    success_rate: float | None
    """The fraction of counted episodes that succeeded, or None if no episode counts."""
    interval: tuple[float, float] | None
    """The 95% interval of the success rate, or None if no episode counts.

    Episodes on one scene tend to end alike, so over several scenes it is the scenes that count as independent trials.
    """
    mean_score: float | None
    """The mean score of the counted episodes, from 0 to 100, or None if no episode counts."""
    end_reasons: dict[str, int]
    """The number of episodes, counted or not, that ended for each reason, the most common first."""
    told_theta: bool = False
    """Whether the policy was told θ in any of the episodes."""

    @classmethod
    def of(cls, scenes: Sequence[Sequence[EpisodeResult]]) -> "Summary":
        """Summarise the results of some episodes.

        Args:
            scenes: One sequence of results for each scene.
        """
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
            interval=success_interval(tallies) if count else None,
            mean_score=math.fsum(result.score for group in groups for result in group) / count if count else None,
            end_reasons=dict(reasons.most_common()),
            told_theta=any(result.told_theta for results in scenes for result in results),
        )

    def text(self) -> str:
        """Put the summary into sentences, as the command line prints it."""
        ends = ", ".join(f"{count} {reason}" for reason, count in self.end_reasons.items())
        if not self.interval:
            return f"No episode counts. Ended by: {ends or 'nothing'}."
        low, high = self.interval
        scenes = f" on {self.scenes} scenes" if self.scenes > 1 else ""
        uncounted = f" Not counted: {self.uncounted}." if self.uncounted else ""
        told = " The policy was told θ." if self.told_theta else ""
        return (
            f"Success in {self.successes} of {plural(self.episodes, 'episode')}{scenes}: "
            f"{self.success_rate:.1%} (95% interval {low:.1%} to {high:.1%}). Mean score {self.mean_score:.1f}.{told}\n"
            f"Ended by: {ends}.{uncounted}"
        )
