"""An estimate of θ in progress, which the reference solvers of all three kinds of motion fill in."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from refscene.observe.observation import Observation
from refscene.scene.quantities import quantity_of, split_key
from refscene.scene.theta import Prior
from refscene.scene.values import significant
from refscene.scoring.fit import Fit
from refscene.scoring.skill import MISS, prior_interval

POOR_FIT = 10.0
"""The misfit above which a model does not explain the motion."""
_NO_EFFECT = "No experiment's motion depends on it."
_SAME = 0.01
"""Two fitted values that differ by less than this fraction are taken for one."""
_NINETY = 1.645
"""The number of standard errors each way that hold the truth with a chance of 90%."""


@dataclass
class Identified:
    """The reference solver's estimate of θ for one package."""

    theta: dict[str, float]
    """The estimate of every withheld parameter that is not `refused`. An unrevealed one has the median of the values
    that it can still have. Where either of two frictions may be the one that acts, both have the fitted value."""
    unrevealed: dict[str, str]
    """The parameters that the evidence does not reveal, each with the reason."""
    standard_errors: dict[str, float] = field(default_factory=dict)
    """The standard error of each fitted parameter, from the noise and from the model's own error."""
    misfits: dict[str, float] = field(default_factory=dict)
    """The root mean square residual of each fit in units of the noise, by `<subject>-<kind of experiment>`."""
    refused: dict[str, str] = field(default_factory=dict)
    """The parameters that have no estimate because no model explains their experiments, each with the reason."""
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    """An interval for each estimate that holds the truth with a chance of 90%."""

    @property
    def poor_fits(self) -> list[str]:
        """The keys of `misfits` at which a model is off by more than ten times the noise."""
        return [name for name, misfit in self.misfits.items() if misfit > POOR_FIT]

    def document(self) -> dict[str, Any]:
        """Return the estimate as the JSON document that an agent writes, with the other fields under `notes`."""
        notes = {name: found for name, found in vars(self).items() if name not in ("theta", "intervals")}
        return {
            "theta": self.theta,
            "intervals": {key: list(ends) for key, ends in self.intervals.items()},
            "notes": notes,
        }


class Ledger:
    """An estimate that starts from the priors with nothing revealed, and takes in each fit.

    Args:
        observation: The package.
        priors: The family's priors.
    """

    def __init__(self, observation: Observation, priors: Mapping[str, Prior]) -> None:
        self._guesses: dict[str, Prior] = {}
        self._without_prior = observation.withheld.keys() - priors.keys()
        self._contacts: dict[tuple[str, str], dict[str, Fit]] = defaultdict(dict)
        disclosed = {key: Prior(low=value, median=value, high=value) for key, value in observation.disclosed.items()}
        self.priors = {key: priors.get(key) or self.guess(key) for key in observation.withheld} | disclosed
        medians = {key: significant(self.priors[key].median) for key in observation.withheld}
        self.result = Identified(medians, dict.fromkeys(medians, _NO_EFFECT))
        self.result.intervals = {key: prior_interval(self.priors[key]) for key in medians}

    def hint(self, guesses: Mapping[str, Prior]) -> None:
        """Take ranges that follow from the package, for use where the family gives no prior."""
        self._guesses |= guesses
        for key in guesses.keys() & self._without_prior:
            self.priors[key], self.result.theta[key] = guesses[key], significant(guesses[key].median)
            self.result.intervals[key] = prior_interval(guesses[key])

    def prior(self, key: str) -> Prior:
        return self.priors.get(key) or self.guess(key)

    def guess(self, key: str) -> Prior:
        """Return the range of a value for which the family gives no prior."""
        low, median, high = quantity_of(key).plausible
        return self._guesses.get(key) or Prior(low=low, median=median, high=high)

    def acting_prior(self, key: str, surface: str) -> Prior:
        """Return the prior of the larger of a body's friction or restitution and a surface's."""
        own, other = self.prior(key), self.priors.get(f"{surface}.{split_key(key)[1].name}")
        return Prior(**{end: max(value, getattr(other, end)) for end, value in own}) if other else own

    def explains(self, subject: str, kind: str, found: Fit, keys: Iterable[str], most: float = POOR_FIT) -> bool:
        """Note a fit's misfit, and return whether it is at most `most`. If it is not, refuse these parameters."""
        self.result.misfits[f"{subject}-{kind}"] = misfit = significant(found.misfit, 3)
        if misfit > most:
            self.refuse(keys, f"The best fit to the {kind} probes of {subject} is off by {misfit:g} times the noise.")
        return misfit <= most

    def refuse(self, keys: Iterable[str], reason: str) -> None:
        """Give no estimate of some parameters."""
        result = self.result
        for key in (key for key in keys if key in result.theta):
            result.refused[key] = reason
            for known in (result.theta, result.unrevealed, result.standard_errors, result.intervals):
                known.pop(key, None)

    def withhold(self, key: str, reason: str, value: float | None = None) -> None:
        """Mark a parameter as unrevealed for a reason, and set its estimate to `value` if one is given."""
        if key in self.result.theta:
            self.result.unrevealed[key] = reason
            self.result.theta[key] = significant(self.result.theta[key] if value is None else value)

    def accept(self, key: str, found: Fit, fitted: str) -> None:
        """Take the value of `fitted` as a parameter's estimate, unless the fit narrows it less than its prior does."""
        if key not in self.result.theta:
            return
        value, error, prior = found.values[fitted], found.standard_errors[fitted], self.priors[key]
        if error > max((prior.high - prior.low) / math.sqrt(12), _SAME * value):
            self.withhold(key, "The experiments narrow it down less than its prior does.")
            return
        self.result.theta[key] = significant(value)
        self.result.standard_errors[key] = significant(error, 2)
        self.result.unrevealed.pop(key, None)
        self.result.intervals[key] = _interval(key, value, _NINETY * error)

    def accept_contact(self, key: str, surface: str, found: Fit) -> None:
        """Take a fitted friction or restitution, which is the larger of a body's and a surface's."""
        body, quantity = split_key(key)
        self._contacts[surface, quantity.name][body] = found

    def finish(self) -> Identified:
        """Share out the contact values, and return the estimate."""
        for (surface, quantity), fits in self._contacts.items():
            self._share_out(surface, quantity, fits)
        self.result.intervals = {key: (significant(a), significant(b)) for key, (a, b) in self.result.intervals.items()}
        return self.result

    def _share_out(self, surface: str, quantity: str, fits: dict[str, Fit]) -> None:
        """Assign contact values to a surface and the bodies on it.

        Each fit shows the larger of a body's value and the surface's. The priors decide which of the two that is.
        """
        key, by_key = f"{surface}.{quantity}", {f"{body}.{quantity}": found for body, found in fits.items()}
        least = min(by_key, key=lambda name: by_key[name].values[name])
        acting = by_key[least].values[least]
        tied = [name for name, found in by_key.items() if found.values[name] <= acting * (1 + _SAME)]
        half = _NINETY * by_key[least].standard_errors[least]
        for name, found in by_key.items():
            self.accept(name, found, name)
        if key not in self.priors:
            return
        chance = _chance_of_surface(self.priors[key], [self.prior(name) for name in tied], acting)
        larger, smaller = ([key], tied) if chance > 0.5 else (tied, [key])
        if chance > 0.5:
            self.accept(key, by_key[least], least)
        for name in smaller:
            low, high = self.prior(name).low, self.prior(name).high
            self.result.standard_errors.pop(name, None)
            reason = (
                f"Only the larger of it and {larger[0]} acts, so all that shows is that it is at most {acting:.3g}."
            )
            # One that may be the larger is given the fitted value. If it is the smaller, its value changes no motion.
            may_act = min(chance, 1 - chance) >= MISS / 2
            self.withhold(name, reason, acting if may_act else (min(low, acting) + min(high, acting)) / 2)
        for name in (name for name in (key, *tied) if name in self.result.theta):
            is_acting, low = chance if name == key else 1 - chance, min(self.prior(name).low, acting)
            below = min(self.prior(name).high, acting) - low
            ends = _interval(name, acting, half)
            # With the chance `is_acting` it is the fitted value, and otherwise it is anywhere below that.
            self.result.intervals[name] = (
                ends[0] if 1 - is_acting <= MISS / 2 else min(low + below * MISS / 2 / (1 - is_acting), ends[0]),
                ends[1] if is_acting >= MISS / 2 else low + below * (1 - MISS / 2) / (1 - is_acting),
            )
        if (sure := max(chance, 1 - chance)) < 0.99:
            for name in larger:
                whose = f"By the priors, it is this one with a chance of {sure:.0%}."
                self.withhold(name, f"The larger of it and {smaller[0]} is {acting:.3g}. {whose}")


def _interval(key: str, value: float, half: float) -> tuple[float, float]:
    """Return the interval that reaches `half` each way from a value, on its parameter's error scale."""
    quantity = quantity_of(key)
    if quantity.error_scale == "log":
        factor = math.exp(min(half / value, 10))
        return value / factor, value * factor
    least = -math.inf if quantity.component is not None else 0.0
    return max(value - half, least), min(value + half, quantity.maximum or math.inf)


def _chance_of_surface(surface: Prior, bodies: list[Prior], value: float) -> float:
    """Return the chance that the surface has this value and every body less.

    The alternative is that every body has the value and the surface less.
    """

    def below(prior: Prior, limit: float) -> float:
        return min(max((limit - prior.low) / (prior.high - prior.low or 1e-12), 0.0), 1.0)

    def near(prior: Prior) -> float:
        return below(prior, value * (1 + _SAME)) - below(prior, value * (1 - _SAME))

    most = value * (1 + _SAME)
    of_surface = near(surface) * math.prod(below(body, most) for body in bodies)
    of_bodies = below(surface, most) * math.prod(map(near, bodies))
    return of_surface / (of_surface + of_bodies) if of_surface else 0.0
