"""Two policies on the same episodes."""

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
    """Each has the first side's, and the second's."""

    episodes: int
    successes: tuple[int, int]
    mean_score: tuple[float, float]
    both: int
    only: tuple[int, int]
    """The episodes in which that side alone succeeded."""
    neither: int
    score_wins: tuple[int, int]
    score_ties: int
    p_success: float
    p_score: float
    """Of exact two-sided sign tests over scenes. With one episode a scene, the first is McNemar's."""
    usage: dict[str, tuple[float, float]]


class Paired(Stored):
    names: tuple[str, str]
    void: list[str]
    """Why nothing can be said. It then has no totals."""
    total: Totals | None = None
    tasks: dict[str, Totals] = {}

    def text(self) -> str:
        heading = [f"A  {self.names[0]}", f"B  {self.names[1]}", ""]
        if not self.total:
            return "\n".join([*heading, "The comparison is void.", *self.void])
        columns = ({"all": self.total} | self.tasks) if len(self.tasks) > 1 else {"all": self.total}
        rows: dict[str, Callable[[Totals], str]] = {
            "episodes": lambda own: f"{own.episodes}",
            "successes, A : B": lambda own: "{} : {}".format(*own.successes),
            "both, A only, B only, neither": lambda own: "{}, {}, {}, {}".format(own.both, *own.only, own.neither),
            "  exact p": lambda own: f"{own.p_success:.3g}",
            "mean score, A : B": lambda own: "{:.1f} : {:.1f}".format(*own.mean_score),
            "score: A wins, ties, B wins": lambda own: f"{own.score_wins[0]}, {own.score_ties}, {own.score_wins[1]}",
            "  exact p ": lambda own: f"{own.p_score:.3g}",
        }
        table = [["", *columns], *([name, *map(cell, columns.values())] for name, cell in rows.items())]
        for name in self.total.usage:
            table.append(
                [
                    f"{name}, A : B",
                    *("{:.10g} : {:.10g}".format(*own.usage.get(name, (0, 0))) for own in columns.values()),
                ]
            )
        widths = [max(map(len, column)) + 3 for column in zip(*table, strict=True)]
        return "\n".join([*heading, *("".join(map(str.ljust, row, widths)).rstrip() for row in table)])


def sign_test(wins: int, losses: int) -> float:
    count = wins + losses
    return min(1.0, 2 * sum(math.comb(count, k) for k in range(min(wins, losses) + 1)) / 2**count)


def pair(first: Side, second: Side) -> Paired:
    names = (first.name, second.name)
    if problems := list(dict.fromkeys(_problems(first, second))):
        return Paired(
            names=names, void=problems[:_LISTED] + [f"And {len(problems) - _LISTED} more."] * (len(problems) > _LISTED)
        )
    theirs, tasks = {(unit.scene_id, unit.episode): unit.result for unit in second.units}, defaultdict(list)
    for unit in first.units:
        other = theirs[unit.scene_id, unit.episode]
        assert unit.result and other
        tasks[unit.task].append((unit.scene_id, (unit.result, other)))
    total = _totals([own for listed in tasks.values() for own in listed])
    return Paired(names=names, void=[], total=total, tasks={task: _totals(own) for task, own in tasks.items()})


def _problems(first: Side, second: Side) -> Iterator[str]:
    if not first.units:
        yield "There is no episode."
    for letter, own, other in (("A", first, second), ("B", second, first)):
        counts = Counter((unit.scene_id, unit.episode) for unit in own.units)
        theirs = {(unit.scene_id, unit.episode): unit for unit in other.units}
        if len({unit.result.identity or unit.policy for unit in own.units if unit.result}) > 1:
            yield f"{letter} has the episodes of more than one policy."
        for unit in own.units:
            where, twin = f"episode {unit.episode} of {unit.scene_id}", theirs.get((unit.scene_id, unit.episode))
            if not unit.result or not unit.result.counts:
                yield f"{letter} has no result for {where}" + (f": {unit.result.end_reason}." if unit.result else ".")
            elif counts[unit.scene_id, unit.episode] > 1:
                yield f"{letter} has {where} more than once."
            elif not twin:
                yield f"Only {letter} has {where}."
            elif twin.result and (keys := differing(unit.conditions, twin.conditions)):
                yield f"They were played under different conditions: {', '.join(keys)}."


def _totals(listed: list[tuple[str, _Pair]]) -> Totals:
    pairs = [own for _, own in listed]
    ends = Counter((a.success, b.success) for a, b in pairs)

    def sums(value: Callable[[EpisodeResult], float]) -> tuple[float, float]:
        return round(math.fsum(value(a) for a, _ in pairs), 9), round(math.fsum(value(b) for _, b in pairs), 9)

    def p_of(value: Callable[[EpisodeResult], float]) -> float:
        leads = defaultdict[str, float](float)
        for scene, (a, b) in listed:
            leads[scene] = round(leads[scene] + value(a) - value(b), 9)
        return sign_test(sum(lead > 0 for lead in leads.values()), sum(lead < 0 for lead in leads.values()))

    def spent(name: str) -> tuple[float, float]:
        return sums(lambda own: own.usage.get(name, 0))

    scores = sums(lambda own: own.score)
    return Totals(
        episodes=len(pairs),
        successes=(ends[True, True] + ends[True, False], ends[True, True] + ends[False, True]),
        mean_score=(scores[0] / len(pairs), scores[1] / len(pairs)),
        both=ends[True, True],
        only=(ends[True, False], ends[False, True]),
        neither=ends[False, False],
        score_wins=(sum(a.score > b.score for a, b in pairs), sum(a.score < b.score for a, b in pairs)),
        score_ties=sum(a.score == b.score for a, b in pairs),
        p_success=p_of(lambda own: own.success),
        p_score=p_of(lambda own: own.score),
        usage={
            name: spent(name) for name in sorted({name for own in pairs for result in own for name in result.usage})
        },
    )
