"""Fit physical values to measured motion by least squares. Each trial simulates a model with other values."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.optimize import least_squares

from refscene.engines.protocol import Engine
from refscene.observe.evidence import Evidence
from refscene.scene.quantities import quantity_of
from refscene.scene.schema import Scene
from refscene.scene.theta import Prior
from refscene.scene.values import Array
from refscene.scoring.behaviour import motion

GOOD_FIT = 1.4
"""The misfit up to which a fit is not tried again from another start."""
_LOST, _RESTARTS = 30.0, 4
"""The misfit above which a fit is in a false minimum, and the number of further starts that it then gets."""
_SCAN, _LONE_SCAN = 5, 30
"""The number of values that are tried across a prior: of each of several parameters, and of one that is alone."""
_STEP, _FINE_STEP = 0.03, 0.001
"""The finite-difference steps in a value's logarithm. A body that touches something rattles, and needs the larger."""
_POSITION_M = 0.03
"""The shift of a centre of mass that the search treats as it treats a factor of e in any other value."""


@dataclass(frozen=True)
class Fit:
    """The fitted values and their standard errors, by key."""

    values: dict[str, float]
    standard_errors: dict[str, float]
    misfit: float
    """The root mean square of the residuals, in units of the noise: about one, if the model is right."""

    def with_model_error(self, errors: Mapping[str, float]) -> "Fit":
        """Return the fit with the model's own error added to each standard error.

        `errors` has that error by kind of θ, on the kind's error scale. The key "" stands for all other kinds.
        """
        total = {}
        for key, error in self.standard_errors.items():
            quantity = quantity_of(key)
            own = errors.get(quantity.name, errors.get("", 0.0))
            total[key] = float(np.hypot(error, own * self.values[key] if quantity.error_scale == "log" else own))
        return replace(self, standard_errors=total)


def fit(engine: Engine, evidence: Evidence, names: Collection[str], model: Scene, priors: Mapping[str, Prior]) -> Fit:
    """Fit the values of a model that `priors` names to some experiments. Priors only say where to start."""
    sheet = evidence.sheet
    experiments = {name: sheet.experiments[name] for name in names}
    probes = {name: experiment.probe for name, experiment in experiments.items()}
    is_position = np.array([quantity_of(key).component is not None for key in priors])
    most = np.array([quantity_of(key).maximum or np.inf for key in priors])

    def values_at(point: Array) -> Array:
        return np.where(is_position, _POSITION_M * point, np.minimum(np.exp(point.clip(-20, 15)), most))

    def residuals(point: Array) -> Array:
        trial = model.with_values(dict(zip(priors, values_at(point).tolist(), strict=True)))
        found = motion(engine, trial, probes, evidence.positions, sheet.rate_hz)
        gaps = [(found[name] - evidence.positions[name]) / max(e.noise, 1e-6) for name, e in experiments.items()]
        return np.nan_to_num(np.concatenate(gaps), nan=1e6).clip(-1e6, 1e6)

    ends = np.array([[p.low, p.median, p.high] for p in priors.values()]).T
    low, median, high = np.where(is_position, ends / _POSITION_M, np.log(ends.clip(1e-4 * ends[2].clip(1e-4, 1))))
    descend = _descend if any(probe.kind in ("slide", "drop") for probe in probes.values()) else _descend_finely
    result = descend(residuals, median)
    if np.sqrt(np.mean(result[1] ** 2)) > GOOD_FIT:  # a body that never starts to move gives no gradient
        second = descend(residuals, _scan(residuals, median, low, high))
        result = min(result, second, key=lambda found: found[1] @ found[1])
    for start in starts_across(median, low, high, _RESTARTS if len(median) > 1 else 0):
        if np.sqrt(np.mean(result[1] ** 2)) > _LOST:  # as when a lid is thrown against its stop
            result = min(result, descend(residuals, start), key=lambda found: found[1] @ found[1])
    point, gaps, jacobian = result
    misfit, found = float(np.sqrt(np.mean(gaps**2))), values_at(point)
    spread = max(misfit, 1.0) * np.sqrt(np.diag(np.linalg.inv(jacobian.T @ jacobian + 1e-6 * np.eye(len(point)))))
    errors = spread * np.where(is_position, _POSITION_M, found)
    return Fit(dict(zip(priors, found.tolist(), strict=True)), dict(zip(priors, errors.tolist(), strict=True)), misfit)


def starts_across(median: Array, low: Array, high: Array, count: int) -> Array:
    """Return some starts that are spread over the middle of the priors. They are the same on every call."""
    return median + (high - low) * np.random.Generator(np.random.PCG64(0)).uniform(-0.3, 0.3, (count, len(median)))


def _scan(residuals: Callable[[Array], Array], start: Array, low: Array, high: Array) -> Array:
    """Find a better start, by trying a few values across each prior, one quantity after another."""
    best = start
    for index in range(len(start)):
        values = np.linspace(low[index], high[index], _SCAN if len(start) > 1 else _LONE_SCAN)
        trials = [np.where(np.arange(len(best)) == index, value, best) for value in values]
        best = min(trials, key=lambda trial: np.abs(residuals(trial)).sum())
    return best


def _descend(residuals: Callable[[Array], Array], start: Array) -> tuple[Array, Array, Array]:
    """Minimise the residuals from `start`. Return the point that was reached, with its residuals and Jacobian."""

    def jacobian(shift: Array) -> Array:
        here, steps = start + shift, _STEP * np.eye(len(start))
        return np.column_stack([residuals(here + step) - residuals(here - step) for step in steps]) / (2 * _STEP)

    found = least_squares(
        lambda shift: residuals(start + shift),
        0 * start,
        jacobian,
        loss="soft_l1",
        x_scale=0.3,
        ftol=1e-3,
        xtol=1e-4,
        max_nfev=30,
    )
    return start + found.x, found.fun, found.jac


def _descend_finely(residuals: Callable[[Array], Array], start: Array) -> tuple[Array, Array, Array]:
    """Minimise residuals that change smoothly, as those of a joint or a toss do. Return what `_descend` returns."""
    shifted = lru_cache(maxsize=1)(lambda shift: residuals(start + shift))

    def jacobian(shift: Array) -> Array:
        here = shifted(tuple(shift))
        return (
            np.column_stack([residuals(start + shift + s) - here for s in _FINE_STEP * np.eye(len(start))]) / _FINE_STEP
        )

    found = least_squares(lambda shift: shifted(tuple(shift)), 0 * start, jacobian, ftol=1e-4, xtol=1e-6, max_nfev=60)
    return start + found.x, found.fun, found.jac
