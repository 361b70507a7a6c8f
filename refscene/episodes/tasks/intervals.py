"""The 95% confidence interval of a success rate, over the episodes of one scene or of many."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

_Z = 1.959963984540054
"""The standard normal quantile of a two-sided 95% interval."""
_TAIL = 0.025
_STEP = 0.02
_FREQUENCIES = np.exp(np.arange(-24, 16, _STEP))


def success_interval(tallies: Sequence[tuple[int, int]]) -> tuple[float, float]:
    """Return the 95% interval of a success rate, given each scene's numbers of successes and of episodes.

    Episodes are independent if they share one scene, or if each has a scene of its own, and then the interval is
    Wilson's. Otherwise the scenes are the independent trials, and the interval is Gaffke's (Learned-Miller and Thomas,
    "A new confidence interval for the mean of a bounded random variable", 2019). With either, turning a failure into
    a success never lowers an end.
    """
    successes, count = (sum(column) for column in zip(*tallies, strict=True))
    if len(tallies) in (1, count):
        return wilson(successes / count, count)
    failures = [(total - won, total) for won, total in tallies]
    return round(_lower_bound(tallies), 6), round(1 - _lower_bound(failures), 6)


def wilson(rate: float, count: float) -> tuple[float, float]:
    """Return the 95% Wilson score interval of a success rate that was observed over `count` trials."""
    spread = _Z**2 / count
    half = _Z * math.sqrt(rate * (1 - rate) / count + spread / count / 4)
    low, high = ((rate + spread / 2 + sign * half) / (1 + spread) for sign in (-1, 1))
    return max(0.0, round(low, 12)), min(1.0, round(high, 12))


def _lower_bound(tallies: Sequence[tuple[int, int]]) -> float:
    """Return the 2.5% quantile of the success rate when each scene gets an independent exponential weight.

    One scene that fails every episode is added first, for the scenes that the sample may have missed. Where each scene
    succeeds always or never, this gives the Clopper-Pearson bound over the scenes.
    """
    from scipy.optimize import brentq

    if not any(won for won, _ in tallies):
        return 0.0
    alike = Counter([*tallies, (0, max(total for _, total in tallies))])
    (won, total), counts = np.array(list(alike), dtype=float).T, np.array(list(alike.values()))

    def chance_below(rate: float) -> float:
        """Invert the characteristic function of the weighted sum of (successes − rate × episodes), at zero."""
        terms = won - rate * total
        scale = math.sqrt(counts @ terms**2)
        if abs(counts @ terms) > 12 * scale:  # far in a tail, where the integral below would oscillate
            return float(counts @ terms < 0)
        angles = np.outer(_FREQUENCIES, terms / scale)
        waves = np.sin(np.arctan(angles) @ counts) * np.exp(-np.log1p(angles**2) @ counts / 2)
        return 0.5 - _STEP * float(waves.sum()) / math.pi

    return float(brentq(lambda rate: chance_below(rate) - _TAIL, 0.0, 1.0, xtol=1e-10))
