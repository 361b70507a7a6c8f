"""The rule by which a child replaces its parent. The parent is each comparison's first side."""

from collections.abc import Sequence

from refscene.improve.paired import Paired

COSTS = ("cost_usd", "calls")


def objection(paired: Paired) -> str | None:
    """Return why the child does not qualify to replace its parent, or None if it does."""
    if not paired.total:
        return "The comparison is void."
    for task, totals in paired.tasks.items():
        for name, (parent, child) in (("successes", totals.successes), ("score", totals.mean_score)):
            if child < parent:
                return f"It loses {name} on {task or 'the task'}: {child:g} against {parent:g}."
    gains = (child > parent for parent, child in (paired.total.successes, paired.total.mean_score))
    return None if any(gains) else "It ties with its parent."


def choose(comparisons: Sequence[Paired]) -> int | None:
    """Return the index of the best child that qualifies, by successes, score, cost and order. None keeps the parent."""

    def rank(index: int) -> tuple[float, ...]:
        total = comparisons[index].total
        assert total
        return (total.successes[1], total.mean_score[1], *(-total.usage.get(name, (0, 0))[1] for name in COSTS))

    return max((index for index, paired in enumerate(comparisons) if not objection(paired)), key=rank, default=None)
