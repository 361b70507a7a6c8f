"""Find near-duplicates: scenes so alike that the answer to one gives away the answer to the other."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from scipy.spatial import KDTree

from refscene.observe.split import Member
from refscene.scene.quantities import quantity_of

CLOSE = 0.01
"""Two θ are near when each parameter is within this fraction of the other's."""
_TINY = 1e-12
_POSITION_M = 0.05
"""A centre of mass has no natural zero, so two are near when they differ by `CLOSE` times this length."""


def near_duplicates(scenes: Mapping[str, Member], others: Mapping[str, Member]) -> dict[str, Member]:
    """Map the id of each scene that has a near-duplicate in `others` to that near-duplicate.

    A near-duplicate has the same seed and secret key, in any family, or nearly the same θ.
    """
    by_seed = {(other.secret_fingerprint, other.seed): other for other in others.values()}
    by_keys: dict[frozenset[str], list[Member]] = defaultdict(list)
    for other in others.values():
        by_keys[frozenset(other.theta)].append(other)
    trees = {keys: KDTree([_point(other) for other in alike]) for keys, alike in by_keys.items() if keys}
    found = {}
    for scene_id, scene in scenes.items():
        keys = frozenset(scene.theta)
        if twin := by_seed.get((scene.secret_fingerprint, scene.seed)):
            found[scene_id] = twin
        elif keys in trees and (near := trees[keys].query_ball_point(_point(scene), np.log1p(CLOSE), p=np.inf)):
            found[scene_id] = by_keys[keys][min(near)]
    return found


def _point(member: Member) -> list[float]:
    """Return a scene's θ in coordinates in which near values differ by at most log(1 + CLOSE)."""
    return [
        float(np.log(max(value, _TINY))) if quantity_of(key).component is None else value / _POSITION_M
        for key, value in sorted(member.theta.items())
    ]
