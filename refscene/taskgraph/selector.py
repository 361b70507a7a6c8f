"""Choose episodes for training, greedily, by a weighted sum of coverage, recovery and diversity."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from refscene.taskgraph.analysis import EpisodeAnalysis

WEIGHTS = (1.0, 0.5, 0.5)
"""The default weights of coverage, recovery and diversity."""


class Choice(NamedTuple):
    """An episode that was chosen for training, with the terms of its gain at the time of the choice."""

    episode: EpisodeAnalysis
    gain: float
    """The weighted sum of `coverage`, `recovery` and `diversity`."""
    coverage: float
    """The share of all the graphs' edges that the episode adds. An edge weighs one over the episodes that have it."""
    recovery: float
    """The recovery term, which is 1 if the episode's label is `recovered` and 0 otherwise."""
    diversity: float
    """The Jaccard distance from the episode's edges to those of the nearest episode that was already chosen."""


def select_for_training(
    episodes: Iterable[EpisodeAnalysis],
    count: int,
    weights: tuple[float, float, float] = WEIGHTS,
    unassigned: bool = False,
) -> list[Choice]:
    """Choose episodes for a training set greedily, each time the one with the highest gain.

    Only eligible successes, which are of the development split, can be chosen. No other episode counts towards how
    rare an edge is, either.

    Args:
        episodes: The analysed episodes to choose from.
        count: The most episodes to choose.
        weights: The weights of the three terms of the gain: coverage (the share of the graphs' edges that an episode
            adds, where rare edges weigh more), recovery (1 if it is labelled `recovered`), and diversity (the Jaccard
            distance from its edges to the nearest chosen episode's).
        unassigned: Whether episodes that were recorded for no split can be chosen too.

    Returns:
        The choices in the order in which they were made, each with its `episode`, its `gain` and the three terms.

    Examples:
        ```python
        from refscene.taskgraph import analyze, select_for_training

        for choice in select_for_training(analyze("outputs/recordings").episodes, count=50):
            print(choice.episode.folder, round(choice.gain, 2))
        ```
    """
    allowed = (e for e in episodes if e.eligible or (unassigned and e.split is None and e.segments))
    pool = sorted((e for e in allowed if e.result and e.result.counts and e.result.success), key=lambda e: e.source)
    edges = [
        {(episode.task, episode.plugin, *pair) for pair in pairwise(segment.state for segment in episode.segments)}
        for episode in pool
    ]
    support = Counter(edge for episode_edges in edges for edge in episode_edges)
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
