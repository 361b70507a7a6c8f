"""Square scatter plots with one scale on both axes, as the coordinates of an SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from refscene.report.plot import ticks
from refscene.scoring.results import Calibration

SIZE = 200
Point = tuple[str, float, float]
"""A point's label, x and y."""


@dataclass(frozen=True)
class Scatter:
    """A scatter plot in the SVG's coordinates. Both axes have the same ticks."""

    title: str
    axes: tuple[str, str]
    series: dict[str, list[Point]]
    ticks: dict[str, float]


def scatter(title: str, axes: tuple[str, str], series: Mapping[str, Sequence[Point]], *, log: bool) -> Scatter:
    """Lay out a scatter plot. A point whose y is far outside the range of x is drawn at the edge."""

    def scaled(value: float) -> float:
        return math.log10(value) if log else value

    xs, ys = np.array([(scaled(x), scaled(y)) for points in series.values() for _, x, y in points]).T
    values = np.concatenate([xs, ys.clip(xs.min() - 1, xs.max() + 1)])
    margin = max(0.06 * float(np.ptp(values)), 0.05 if log else 1e-3)
    low, high = float(values.min() - margin), float(values.max() + margin)

    def place(value: float) -> float:
        return round(SIZE * min(max((scaled(value) - low) / (high - low), 0.0), 1.0), 1)

    marks = ticks(10**low, 10**high, 5) if log else ticks(low, high, 5)
    if log and high - low > 0.8:
        factors = (1,) if high - low > 1.8 else (1, 2, 5)
        marks = np.outer(10.0 ** np.arange(np.floor(low), high), factors).ravel()
    return Scatter(
        f"{title} (log scale)" if log else title,
        axes,
        {
            name: [(f"{label} {x:g}, {y:g}".strip(), place(x), SIZE - place(y)) for label, x, y in points]
            for name, points in series.items()
        },
        {f"{mark:.4g}": place(mark) for mark in marks if low <= scaled(mark) <= high},
    )


def calibration_plot(title: str, calibration: Calibration) -> Scatter:
    """Plot how often the truth lies below the intervals' low ends, the estimates and the high ends."""
    stated = {"low end": 0.05, "estimate": 0.5, "high end": 0.95}
    points = [(name, x, round(y, 3)) for (name, x), y in zip(stated.items(), calibration.below, strict=True)]
    return scatter(
        title, ("stated chance that the truth is lower", "share of truths that are"), {"level": points}, log=False
    )
