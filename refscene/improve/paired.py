"""Compare two policies on the same episodes."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from refscene.episodes.tasks.results import EpisodeResult
from refscene.improve.compared_episodes import Side, differing
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen

_Pair = tuple[EpisodeResult, EpisodeResult]
_LISTED = 5


class Totals(Frozen):
    """The statistics of a paired comparison. Each pair of values has the first side's, and then the second's."""

    episodes: int
    successes: tuple[int, int]
    mean_score: tuple[float, float]
    both: int
    only: tuple[int, int]
    """The number of episodes in which each side alone succeeded."""
    neither: int
    score_wins: tuple[int, int]
    """The number of episodes in which each side scored higher."""
    score_ties: int
    p_success: float
    """The p-value of an exact two-sided sign test of successes over scenes: McNemar's, with one episode a scene."""
    p_score: float
    """The p-value of an exact two-sided sign test of scores over scenes."""
    usage: dict[str, tuple[float, float]]
    """Each side's total of each kind of usage, such as calls, tokens and cost."""


class Paired(Stored):
    """The comparison of two policies on the same episodes, which `pair` returns.

    Examples:
        ```python
        from refscene.improve import load_side, pair

        paired = pair(load_side("outputs/sweeps/3f9a1c0b7d2e"), load_side("outputs/sweeps/8c41d6e2a905"))
        if paired.total:
            print(paired.total.successes, paired.total.p_success)
        else:
            print(paired.void)
        ```
    """

    names: tuple[str, str]
    """The names of the first side (A) and of the second (B)."""
    void: list[str]
    """The reasons why the sides cannot be compared. If there are any, the comparison has no totals."""
    total: Totals | None = None
    """The successes, scores, p-values and usage over all the episodes, or None if the comparison is void."""
    tasks: dict[str, Totals] = {}
    """The same statistics as `total` for each task, by the task's name."""

    def text(self) -> str:
        """Format the comparison as the table that `refscene pair` prints."""
        heading = [f"A  {self.names[0]}", f"B  {self.names[1]}", ""]
        if not self.total:
            return "\n".join([*heading, "The comparison is void.", *self.void])
        columns = ({"all": self.total} | self.tasks) if len(self.tasks) > 1 else {"all": self.total}
        rows: dict[str, Callable[[Totals], str]] = {
            "episodes": lambda totals: f"{totals.episodes}",
            "successes, A : B": lambda totals: "{} : {}".format(*totals.successes),
            "both, A only, B only, neither": lambda totals: "{}, {}, {}, {}".format(
                totals.both, *totals.only, totals.neither
            ),
            "  exact p": lambda totals: f"{totals.p_success:.3g}",
            "mean score, A : B": lambda totals: "{:.1f} : {:.1f}".format(*totals.mean_score),
            "score: A wins, ties, B wins": lambda totals: (
                f"{totals.score_wins[0]}, {totals.score_ties}, {totals.score_wins[1]}"
            ),
            "  exact p ": lambda totals: f"{totals.p_score:.3g}",
        }
        table = [["", *columns], *([name, *map(cell, columns.values())] for name, cell in rows.items())]
        for name in self.total.usage:
            table.append(
                [
                    f"{name}, A : B",
                    *("{:.10g} : {:.10g}".format(*totals.usage.get(name, (0, 0))) for totals in columns.values()),
                ]
            )
        widths = [max(map(len, column)) + 3 for column in zip(*table, strict=True)]
        return "\n".join([*heading, *("".join(map(str.ljust, row, widths)).rstrip() for row in table)])


def sign_test(wins: int, losses: int) -> float:
    """Return the p-value of an exact two-sided sign test."""
    count = wins + losses
    return min(1.0, 2 * sum(math.comb(count, k) for k in range(min(wins, losses) + 1)) / 2**count)


def pair(first: Side, second: Side) -> Paired:
    """Compare two policies episode by episode, with exact sign tests over scenes.

    Args:
        first: The episodes of policy A.
        second: The episodes of policy B, with the same scenes and episode numbers.

    Returns:
        The comparison. It is void, and says why, if there is no episode, if an episode is missing, cut short or there
        twice, if a side mixes policies, or if the sides were played under different conditions.

    Examples:
        ```python
        from refscene.improve import load_side, pair

        first = load_side("outputs/sweeps/3f9a1c0b7d2e")
        second = load_side("outputs/sweeps/8c41d6e2a905")
        print(pair(first, second).text())
        ```
    """
    names = (first.name, second.name)
    if problems := list(dict.fromkeys(_problems(first, second))):
        void = problems[:_LISTED]
        if len(problems) > _LISTED:
            void.append(f"And {len(problems) - _LISTED} more.")
        return Paired(names=names, void=void)
    second_results, tasks = {(unit.scene_id, unit.episode): unit.result for unit in second.units}, defaultdict(list)
    for unit in first.units:
        other = second_results[unit.scene_id, unit.episode]
        assert unit.result and other
        tasks[unit.task].append((unit.scene_id, (unit.result, other)))
    total = _totals([episode for episodes in tasks.values() for episode in episodes])
    return Paired(
        names=names, void=[], total=total, tasks={task: _totals(episodes) for task, episodes in tasks.items()}
    )


def _problems(first: Side, second: Side) -> Iterator[str]:
    """Describe each reason why two sides cannot be compared."""
    if not first.units:
        yield "There is no episode."
    for letter, side, other in (("A", first, second), ("B", second, first)):
        counts = Counter((unit.scene_id, unit.episode) for unit in side.units)
        other_units = {(unit.scene_id, unit.episode): unit for unit in other.units}
        if len({unit.result.identity or unit.policy for unit in side.units if unit.result}) > 1:
            yield f"{letter} has the episodes of more than one policy."
        for unit in side.units:
            where, twin = f"episode {unit.episode} of {unit.scene_id}", other_units.get((unit.scene_id, unit.episode))
            if not unit.result or not unit.result.counts:
                yield f"{letter} has no result for {where}" + (f": {unit.result.end_reason}." if unit.result else ".")
            elif counts[unit.scene_id, unit.episode] > 1:
                yield f"{letter} has {where} more than once."
            elif not twin:
                yield f"Only {letter} has {where}."
            elif twin.result and (keys := differing(unit.conditions, twin.conditions)):
                yield f"They were played under different conditions: {', '.join(keys)}."


def _totals(listed: list[tuple[str, _Pair]]) -> Totals:
    pairs = [results for _, results in listed]
    ends = Counter((a.success, b.success) for a, b in pairs)

    def sums(value: Callable[[EpisodeResult], float]) -> tuple[float, float]:
        return round(math.fsum(value(a) for a, _ in pairs), 9), round(math.fsum(value(b) for _, b in pairs), 9)

    def p_of(value: Callable[[EpisodeResult], float]) -> float:
        leads = defaultdict[str, float](float)
        for scene, (a, b) in listed:
            leads[scene] = round(leads[scene] + value(a) - value(b), 9)
        return sign_test(sum(lead > 0 for lead in leads.values()), sum(lead < 0 for lead in leads.values()))

    def spent(name: str) -> tuple[float, float]:
        return sums(lambda result: result.usage.get(name, 0))

    scores = sums(lambda result: result.score)
    return Totals(
        episodes=len(pairs),
        successes=(ends[True, True] + ends[True, False], ends[True, True] + ends[False, True]),
        mean_score=(scores[0] / len(pairs), scores[1] / len(pairs)),
        both=ends[True, True],
        only=(ends[True, False], ends[False, True]),
        neither=ends[False, False],
        score_wins=(sum(a.score > b.score for a, b in pairs), sum(a.score < b.score for a, b in pairs)),
        score_ties=sum(a.score == b.score for a, b in pairs),
        p_success=p_of(lambda result: result.success),
        p_score=p_of(lambda result: result.score),
        usage={
            name: spent(name)
            for name in sorted({name for results in pairs for result in results for name in result.usage})
        },
    )
