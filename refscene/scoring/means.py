"""Means over scenes, with 95% confidence intervals that stay within their measure's range."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit, stdtrit

from refscene.scene.values import Array
from refscene.scoring.results import Mean


def mean_of(values: Sequence[float] | Array, least: float = -math.inf, most: float = math.inf) -> Mean:
    """Return the mean with its 95% Student's t interval, which is cut off at `least` and `most`."""
    count, mean = len(values), math.fsum(values) / len(values)
    if count < 2:
        return Mean(mean=mean, low=None, high=None)
    half = float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / math.sqrt(count))
    return Mean(mean=mean, low=max(mean - half, least), high=min(mean + half, most))


def bounded_mean(values: Sequence[float] | Array, least: float, most: float = math.inf) -> Mean:
    """Return the mean of values that lie from `least` to `most`, with a 95% interval that leans away from the ends.

    Values near an end of their range are skewed, and Student's interval then misses too often. This one is Student's
    interval for the mean's logit, or with no upper end for its logarithm, by the delta method.
    """
    plain = mean_of(values)
    if plain.high is None or not least < plain.mean < most:
        return mean_of(values, least, most)
    half, above = plain.high - plain.mean, plain.mean - least
    if math.isinf(most):
        ends = above * np.exp([-half / above, half / above])
    else:
        share = above / (most - least)
        ends = (most - least) * expit(logit(share) + np.array([-1, 1]) * half / (above * (1 - share)))
    low, high = (least + ends).tolist()
    return Mean(mean=plain.mean, low=min(low, plain.mean), high=max(high, plain.mean))
