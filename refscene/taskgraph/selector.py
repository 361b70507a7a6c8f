"""Choose episodes for training, greedily, by a weighted sum of coverage, recovery and diversity."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from refscene.taskgraph.analysis import EpisodeAnalysis

WEIGHTS = (1.0, 0.5, 0.5)


class Choice(NamedTuple):
    episode: EpisodeAnalysis
    gain: float
    coverage: float
    """The part of all the edges that it adds, where an edge weighs one over the episodes that have it."""
    recovery: float
    diversity: float
    """The Jaccard distance from its edges to the nearest chosen episode's."""


def select_for_training(
    episodes: Iterable[EpisodeAnalysis], count: int, weights: tuple[float, float, float] = WEIGHTS
) -> list[Choice]:
    """Among the eligible successes alone. No other episode is counted for how rare an edge is, either."""
    pool = sorted(
        (own for own in episodes if own.eligible and own.result and own.result.success), key=lambda own: own.source
    )
    edges = [{(own.task, own.plugin, *pair) for pair in pairwise(s.state for s in own.segments)} for own in pool]
    support = Counter(edge for own in edges for edge in own)
    worth = {edge: 1 / times for edge, times in support.items()}
    total, nearest, chosen = math.fsum(worth.values()) or 1.0, dict.fromkeys(range(len(pool)), 1.0), list[Choice]()

    def choice(index: int) -> Choice:
        coverage = math.fsum(worth[edge] for edge in edges[index]) / total
        parts = (coverage, float(pool[index].label == "recovered"), nearest[index])
        return Choice(pool[index], sum(weight * part for weight, part in zip(weights, parts, strict=True)), *parts)

    while nearest and len(chosen) < count:
        best = max(nearest, key=lambda index: choice(index).gain)
        chosen.append(choice(best))
        del nearest[best]
        worth |= dict.fromkeys(edges[best], 0.0)
        for index, distance in nearest.items():
            nearest[index] = min(distance, len(edges[index] ^ edges[best]) / max(len(edges[index] | edges[best]), 1))
    return chosen
