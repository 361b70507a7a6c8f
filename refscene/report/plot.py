"""Line plots of rollouts, as the coordinates of an SVG."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from refscene.scene.values import Array

WIDTH, HEIGHT = 480, 170
_POINTS = 240


@dataclass(frozen=True)
class Plot:
    """A line plot over time, in the SVG's coordinates."""

    title: str
    lines: dict[str, str]
    """The `points` attribute of each engine's polyline."""
    x_ticks: dict[str, float]
    """The x coordinate of each tick, by its label."""
    y_ticks: dict[str, float]
    """The y coordinate of each tick, by its label."""
    phases: list[tuple[str, float, float]]
    """The name, left edge and width of each phase of the rollout."""


def plot_tracks(rollouts: Mapping[str, Mapping[str, Array]]) -> list[Plot]:
    """Plot each component of each track. Every engine's rollout must have `time`, `phase` and the same tracks."""
    first: Mapping[str, Array] = next(iter(rollouts.values()), {})
    plots = []
    for track in (name for name in first if name not in ("time", "phase")):
        name, _, unit = track.rpartition("_")
        columns = {engine: r[track].reshape(len(r["time"]), -1).T for engine, r in rollouts.items()}
        count = len(next(iter(columns.values())))
        for index in range(count):
            part = "" if count == 1 else f" {'xyz'[index] if count == 3 else index}"
            series = {engine: values[index] for engine, values in columns.items()}
            plots.append(_plot(f"{name}{part} ({unit})", first["time"], first["phase"], series))
    return plots


def _plot(title: str, time: Array, phases: Array, series: Mapping[str, Array]) -> Plot:
    values = np.concatenate(list(series.values()))
    finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    margin = max(0.08 * float(np.ptp(finite)), 1e-3)
    low, high = float(finite.min()) - margin, float(finite.max()) + margin

    def x(seconds: Array) -> Array:
        return np.round(seconds / time[-1] * WIDTH, 1)

    def y(value: Array) -> Array:
        return np.round((high - value.astype(float)) / (high - low) * HEIGHT, 1)

    steps = np.linspace(0, len(time) - 1, _POINTS).astype(int)
    lines = {
        engine: " ".join(f"{a},{b}" for a, b in zip(x(time[steps]), y(row[steps]), strict=True) if np.isfinite(b))
        for engine, row in series.items()
    }
    spans, start = [], 0
    for name, run in groupby(phase.rstrip("_0123456789") for phase in phases.tolist()):
        count = len(list(run))
        spans.append((name, round(start / len(time) * WIDTH, 1), round(count / len(time) * WIDTH, 1)))
        start += count
    x_ticks, y_ticks = ticks(0, time[-1]), ticks(low, high)
    return Plot(title, lines, _labelled(x_ticks, x(x_ticks)), _labelled(y_ticks, y(y_ticks)), spans)


def ticks(low: float, high: float, most: int = 7) -> Array:
    """Return round values between `low` and `high`, at a spacing that divides the range into at most `most` parts."""
    power = 10 ** math.floor(math.log10((high - low) / most))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= most)
    return step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)


def _labelled(marks: Array, places: Array) -> dict[str, float]:
    return {f"{tick:.6g}": float(place) for tick, place in zip(marks, places, strict=True)}
