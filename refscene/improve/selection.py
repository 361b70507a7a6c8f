"""The rule by which a child replaces its parent. The parent is each comparison's first side."""

from collections.abc import Sequence

from refscene.improve.paired import Paired

COSTS = ("cost_usd", "calls")


def objection(paired: Paired) -> str | None:
    """Why the child does not qualify."""
    if not paired.total:
        return "The comparison is void."
    for task, own in paired.tasks.items():
        for name, (parent, child) in (("successes", own.successes), ("score", own.mean_score)):
            if child < parent:
                return f"It loses {name} on {task or 'the task'}: {child:g} against {parent:g}."
    gains = (child > parent for parent, child in (paired.total.successes, paired.total.mean_score))
    return None if any(gains) else "It ties with its parent."


def choose(comparisons: Sequence[Paired]) -> int | None:
    """The best that qualifies, by successes, score and cost, and then by order. None keeps the parent."""

    def rank(index: int) -> tuple[float, ...]:
        total = comparisons[index].total
        assert total
        return (total.successes[1], total.mean_score[1], *(-total.usage.get(name, (0, 0))[1] for name in COSTS))

    return max((index for index, own in enumerate(comparisons) if not objection(own)), key=rank, default=None)
