"""Square scatter plots with one scale on both axes, as the coordinates of an SVG."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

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

    @property
    def circles(self) -> str:
        """The points as SVG markup. A study's page has 200,000 of them, for which a template's loop is too slow."""
        return "".join(
            f'<circle class="{name}" cx="{x}" cy="{y:.1f}" r="3"><title>{html.escape(label)}</title></circle>'
            for name, points in self.series.items()
            for label, x, y in points
        )


def scatter(title: str, axes: tuple[str, str], series: Mapping[str, Sequence[Point]], *, log: bool) -> Scatter:
    """Lay out a scatter plot. A point whose y is far outside the range of x is drawn at the edge."""

    def scaled(values: Any) -> Any:
        return np.log10(values) if log else np.asarray(values)

    coordinates = {
        name: scaled(np.array([point[1:] for point in points], float).reshape(-1, 2)) for name, points in series.items()
    }
    xs, ys = np.concatenate(list(coordinates.values())).T
    values = np.concatenate([xs, ys.clip(xs.min() - 1, xs.max() + 1)])
    margin = max(0.06 * float(np.ptp(values)), 0.05 if log else 1e-3)
    low, high = float(values.min() - margin), float(values.max() + margin)

    def place(values: Any) -> Any:
        return (SIZE * np.clip((values - low) / (high - low), 0, 1)).round(1).tolist()

    marks = ticks(10**low, 10**high, 5) if log else ticks(low, high, 5)
    if log and high - low > 0.8:
        factors = (1,) if high - low > 1.8 else (1, 2, 5)
        marks = np.outer(10.0 ** np.arange(np.floor(low), high), factors).ravel()
    return Scatter(
        f"{title} (log scale)" if log else title,
        axes,
        {
            name: [
                (f"{label} {x:g}, {y:g}".strip(), across, SIZE - up)
                for (label, x, y), (across, up) in zip(points, place(coordinates[name]), strict=True)
            ]
            for name, points in series.items()
        },
        {f"{mark:.4g}": place(scaled(mark)) for mark in marks if low <= scaled(mark) <= high},
    )


def calibration_plot(title: str, calibration: Calibration) -> Scatter:
    """Plot how often the truth lies below the intervals' low ends, the estimates and the high ends."""
    stated = {"low end": 0.05, "estimate": 0.5, "high end": 0.95}
    points = [(name, x, round(y, 3)) for (name, x), y in zip(stated.items(), calibration.below, strict=True)]
    return scatter(
        title, ("stated chance that the truth is lower", "share of truths that are"), {"level": points}, log=False
    )
