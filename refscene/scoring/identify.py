"""A baseline that estimates θ from a `-probes` package, and says what its evidence cannot reveal."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from refscene.engines.protocol import Engine
from refscene.observe.evidence import Evidence
from refscene.observe.observation import Observation
from refscene.scene.quantities import (
    MASS,
    Quantity,
    quantity_named,
    quantity_of,
)
from refscene.scene.theta import Prior
from refscene.scene.values import significant
from refscene.scoring.fit import Fit, fit

_NO_EFFECT = "No experiment's motion depends on it."
_SAME = 0.01
"""Two fitted values that differ by less than this fraction are taken for one."""
_POOR_FIT = 10.0


@dataclass
class Identified:
    """The least-squares baseline's estimate of θ for one package."""

    theta: dict[str, float]
    """The estimate of every withheld parameter. An unrevealed one has the median of the values it can still have."""
    unrevealed: dict[str, str]
    """The parameters that the evidence does not reveal, each with the reason."""
    standard_errors: dict[str, float] = field(default_factory=dict)
    """The standard error of each fitted parameter, from the gauge's noise alone."""
    misfits: dict[str, float] = field(default_factory=dict)
    """The root mean square residual of each fit in units of the noise, by `<subject>-<kind of experiment>`."""

    @property
    def poor_fits(self) -> list[str]:
        """The keys of `misfits` whose stand-in does not explain the measured motion."""
        return [name for name, misfit in self.misfits.items() if misfit > _POOR_FIT]

    def document(self) -> dict[str, Any]:
        """Return the estimate as the JSON document that an agent writes, with the other fields under `notes`."""
        return {"theta": self.theta, "notes": {name: found for name, found in vars(self).items() if name != "theta"}}


def identify_with(
    observation: Observation, evidence: Evidence, priors: Mapping[str, Prior], engine: Engine
) -> Identified:
    """Fit the withheld parameters to the evidence, with one fit for each subject and kind of experiment."""
    solver = _Solver(observation, priors)
    tried = {(e.probe.kind, e.probe.subject): e.probe for e in evidence.sheet.experiments.values()}
    contacts: dict[tuple[str, str], dict[str, Fit]] = defaultdict(dict)
    for (kind, subject), probe in tried.items():
        if probe.kind == "joint":
            joint = observation.manifest.joints[subject]
            keys = {"mass": f"{joint.moves}.mass", **{q: f"{subject}.{q}" for q in ("joint_damping", "joint_friction")}}
            starts = {quantity: solver.prior(key) for quantity, key in keys.items()}
            found = fit(
                engine,
                evidence,
                kind,
                subject,
                starts | ({"mass": _plausible(MASS)} if joint.kind == "revolute" else {}),
            )
            if joint.kind == "revolute":
                inertia = f"{found.values['mass']:.3g} kg m²"
                solver.withhold(
                    keys.pop("mass"), f"The motion gives only its moment of inertia about {subject}: {inertia}."
                )
        else:
            shared = "contact_friction" if kind == "slide" else "restitution"
            keys = {"mass": f"{subject}.mass"} if kind == "slide" else {}
            starts = {q: solver.prior(f"{subject}.{q}") for q in (*keys, shared)}
            if other := solver.priors.get(f"{probe.surface}.{shared}"):
                starts[shared] = Prior(**{end: max(value, getattr(other, end)) for end, value in starts[shared]})
            found = contacts[probe.surface, shared][subject] = fit(engine, evidence, kind, subject, starts)
        solver.result.misfits[f"{subject}-{kind}"] = significant(found.misfit, 3)
        for quantity, key in keys.items():
            solver.accept(key, found, quantity)
    for (surface, quantity), fits in contacts.items():
        solver.share_out(surface, quantity, fits)
    return solver.result


def _plausible(quantity: Quantity) -> Prior:
    """Return the prior of a value that the motion depends on, but that the family does not draw."""
    low, median, high = quantity.plausible
    return Prior(low=low, median=median, high=high)


class _Solver:
    """An estimate in progress, which starts from the priors with nothing revealed and takes in each fit."""

    def __init__(self, observation: Observation, priors: Mapping[str, Prior]) -> None:
        disclosed = {key: Prior(low=value, median=value, high=value) for key, value in observation.disclosed.items()}
        self.priors = {key: priors.get(key, _plausible(quantity_of(key))) for key in observation.withheld} | disclosed
        medians = {key: self.priors[key].median for key in observation.withheld}
        self.result = Identified(medians, dict.fromkeys(medians, _NO_EFFECT))

    def prior(self, key: str) -> Prior:
        return self.priors.get(key, _plausible(quantity_of(key)))

    def withhold(self, key: str, reason: str, value: float | None = None) -> None:
        """Mark a parameter as unrevealed for a reason, and set its estimate to `value` if one is given."""
        if key in self.result.theta:
            self.result.unrevealed[key] = reason
            self.result.theta[key] = significant(self.result.theta[key] if value is None else value)

    def accept(self, key: str, found: Fit, quantity: str) -> None:
        """Take a fitted value as a parameter's estimate, unless the fit narrows it down less than its prior does."""
        if key not in self.result.theta:
            return
        value, error, prior = found.values[quantity], found.standard_errors[quantity], self.priors[key]
        if error > max((prior.high - prior.low) / math.sqrt(12), _SAME * value):
            self.withhold(key, "The experiments narrow it down less than its prior does.")
            return
        self.result.theta[key] = significant(min(value, quantity_named(quantity).maximum or value))
        self.result.standard_errors[key] = significant(error, 2)
        del self.result.unrevealed[key]

    def share_out(self, surface: str, quantity: str, fits: dict[str, Fit]) -> None:
        """Assign contact values to a surface and the bodies on it.

        Each fit shows the larger of a body's value and the surface's. The priors decide which of the two that is.
        """
        key, least = f"{surface}.{quantity}", min(fits.values(), key=lambda found: found.values[quantity])
        acting = least.values[quantity]
        tied = [f"{body}.{quantity}" for body, found in fits.items() if found.values[quantity] <= acting * (1 + _SAME)]
        for body, found in fits.items():
            self.accept(f"{body}.{quantity}", found, quantity)
        if key not in self.priors:
            return
        chance = _chance_of_surface(self.priors[key], [self.prior(name) for name in tied], acting)
        larger, smaller = ([key], tied) if chance > 0.5 else (tied, [key])
        if chance > 0.5:
            self.accept(key, least, quantity)
        for name in smaller:
            low, high = self.prior(name).low, self.prior(name).high
            self.result.standard_errors.pop(name, None)
            reason = (
                f"Only the larger of it and {larger[0]} acts, so all that shows is that it is at most {acting:.3g}."
            )
            self.withhold(name, reason, (min(low, acting) + min(high, acting)) / 2)
        if (sure := max(chance, 1 - chance)) < 0.99:
            for name in larger:
                whose = f"By the priors, it is this one with a chance of {sure:.0%}."
                self.withhold(name, f"The larger of it and {smaller[0]} is {acting:.3g}. {whose}")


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
