"""A baseline that estimates θ from a `-probes` package, and says what its evidence cannot reveal."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from refscene.engines.protocol import Engine
from refscene.observe.evidence import Evidence
from refscene.observe.observation import Observation
from refscene.scene.linkage import carried, load_on
from refscene.scene.parts import volume
from refscene.scene.quantities import (
    CENTER_OF_MASS,
    CONTACT_FRICTION,
    JOINT_DAMPING,
    JOINT_FRICTION,
    JOINT_STIFFNESS,
    MASS,
    RESTITUTION,
    split_key,
)
from refscene.scene.schema import Physics, Scene
from refscene.scene.theta import Prior
from refscene.scene.values import significant
from refscene.scoring import trial_models
from refscene.scoring.fit import GOOD_FIT, Fit, fit

_NO_EFFECT = "No experiment's motion depends on it."
_NEEDS_GEOMETRY = (
    "Its experiments are not those of a block on a level surface, or of a joint that gravity does not drive, so they "
    "cannot be fitted without the scene's geometry. Make the scene with +family.public_geometry=true."
)
_SAME = 0.01
"""Two fitted values that differ by less than this fraction are taken for one."""
_POOR_FIT, _POOR_EXACT_FIT = 10.0, 3.0
"""The misfit above which a model does not explain the motion, and the same for the very geometry and engine."""
_DENSITY_KG_M3, _SPREAD = 700.0, 10.0
"""Where the search for a mass without a prior starts, and the factor each way over which such searches range."""
_PER_INERTIA = {JOINT_DAMPING.name: 4.0, JOINT_FRICTION.name: 2.0, JOINT_STIFFNESS.name: 15.0}


@dataclass
class Identified:
    """The least-squares baseline's estimate of θ for one package."""

    theta: dict[str, float]
    """The estimate of every withheld parameter that is not `refused`. An unrevealed one has the median of the values
    that it can still have."""
    unrevealed: dict[str, str]
    """The parameters that the evidence does not reveal, each with the reason."""
    standard_errors: dict[str, float] = field(default_factory=dict)
    """The standard error of each fitted parameter, from the gauge's noise alone."""
    misfits: dict[str, float] = field(default_factory=dict)
    """The root mean square residual of each fit in units of the noise, by `<subject>-<kind of experiment>`."""
    refused: dict[str, str] = field(default_factory=dict)
    """The parameters that have no estimate because no model explains their experiments, each with the reason."""

    @property
    def poor_fits(self) -> list[str]:
        """The keys of `misfits` at which a model is off by more than ten times the noise."""
        return [name for name, misfit in self.misfits.items() if misfit > _POOR_FIT]

    def document(self) -> dict[str, Any]:
        """Return the estimate as the JSON document that an agent writes, with the other fields under `notes`."""
        return {"theta": self.theta, "notes": {name: found for name, found in vars(self).items() if name != "theta"}}


def identify_with(
    observation: Observation, evidence: Evidence, priors: Mapping[str, Prior], engine: Engine
) -> Identified:
    """Fit the withheld parameters to the evidence, for one free body or one chain of joints at a time."""
    solver = _Solver(observation, evidence, priors, engine)
    subjects = dict.fromkeys(experiment.probe.subject for experiment in evidence.sheet.experiments.values())
    joints = [subject for subject in subjects if subject in observation.manifest.joints]
    for chain in dict.fromkeys(map(solver.chain_of, joints)):
        solver.fit_joints(chain)
    for subject in (subject for subject in subjects if subject not in joints):
        solver.fit_body(subject)
    for (surface, quantity), fits in solver.contacts.items():
        solver.share_out(surface, quantity, fits)
    return solver.result


class _Solver:
    """An estimate in progress, which starts from the priors with nothing revealed and takes in each fit."""

    def __init__(
        self, observation: Observation, evidence: Evidence, priors: Mapping[str, Prior], engine: Engine
    ) -> None:
        self._joints, self._evidence, self._engine = observation.manifest.joints, evidence, engine
        self._physics = Physics(gravity=evidence.sheet.gravity, steps_per_second=evidence.sheet.steps_per_second)
        self._public = evidence.geometry and evidence.geometry.scene(self._physics)
        self._typical = self._public and _at_typical_density(self._public)
        self.contacts: dict[tuple[str, str], dict[str, Fit]] = defaultdict(dict)
        """The fits of a friction or a restitution, by surface and kind of value, and then by body."""
        disclosed = {key: Prior(low=value, median=value, high=value) for key, value in observation.disclosed.items()}
        self.priors = {key: priors.get(key) or self._guess(key) for key in observation.withheld} | disclosed
        medians = {key: significant(self.priors[key].median) for key in observation.withheld}
        self.result = Identified(medians, dict.fromkeys(medians, _NO_EFFECT))

    def prior(self, key: str) -> Prior:
        return self.priors.get(key) or self._guess(key)

    def _guess(self, key: str) -> Prior:
        """Return the prior of a value for which the family gives none. Public geometry gives it the right size."""
        (owner, quantity), public = split_key(key), self._public
        low, median, high = quantity.plausible
        if public and quantity.component is not None:
            low, median, high = (public.value_of(key) + shift for shift in quantity.plausible)
        elif (typical := self._typical) and quantity.owner != "material":
            if quantity.owner == "joint":
                median = load_on(typical, typical.joint(owner))[0] * _PER_INERTIA[quantity.name]
            else:
                median = typical.value_of(key)
            low, high = median / _SPREAD, median * _SPREAD
        return Prior(low=low, median=median, high=high)

    def chain_of(self, label: str) -> tuple[str, ...]:
        """List the joints that must be fitted together with one, because each moves what the others carry."""
        if not self._public:
            return (label,)
        moving = [joint for joint in self._public.joints if joint.kind != "fixed"]
        loads = [carried(self._public.joints, joint.child) for joint in moving]
        widest = max((load for load in loads if self._joints[label].moves in load), key=len)
        return tuple(joint.name for joint in moving if joint.child in widest)

    def _experiments(self, subjects: Iterable[str], *kinds: str) -> list[str]:
        experiments = self._evidence.sheet.experiments.items()
        return [name for name, e in experiments if e.probe.subject in subjects and e.probe.kind in kinds]

    def _can_fit(self, names: list[str], keys: Iterable[str]) -> bool:
        """Return whether there is a model for some experiments. If there is none, refuse their parameters."""
        experiments = [self._evidence.sheet.experiments[name] for name in names]
        if self._public or all(each.is_level and each.probe.kind != "toss" for each in experiments):
            return True
        self._refuse(keys, _NEEDS_GEOMETRY)
        return False

    def _explains(self, subject: str, kind: str, found: Fit, keys: Iterable[str]) -> bool:
        """Note a fit's misfit, and return whether it is small enough. If it is not, refuse these parameters."""
        self.result.misfits[f"{subject}-{kind}"] = misfit = significant(found.misfit, 3)
        most = _POOR_EXACT_FIT if self._public and self._engine.name == self._evidence.sheet.engine else _POOR_FIT
        if misfit > most:
            self._refuse(keys, f"The best fit to the {kind} probes of {subject} is off by {misfit:g} times the noise.")
        return misfit <= most

    def _refuse(self, keys: Iterable[str], reason: str) -> None:
        for key in (key for key in keys if key in self.result.theta):
            self.result.refused[key] = reason
            for known in (self.result.theta, self.result.unrevealed, self.result.standard_errors):
                known.pop(key, None)

    def fit_joints(self, chain: tuple[str, ...]) -> None:
        """Fit the values of some joints, and the masses that they move."""
        names, starts = self._experiments(chain, "joint"), dict[str, Prior]()
        for label in chain:
            keys = [f"{self._joints[label].moves}.{MASS.name}", *(f"{label}.{name}" for name in _PER_INERTIA)]
            starts |= {key: self.prior(key) for key in keys if key in self.priors or key != keys[-1]}
        if not self._can_fit(names, starts):
            return
        first, mass = self._joints[chain[0]], next(iter(starts))
        only_inertia = not self._public and first.kind == "revolute"
        if self._public:
            model = trial_models.with_joints(self._public, chain)
            model = model.with_values({key: prior.median for key, prior in self.priors.items()})
        else:
            model = trial_models.joint_stand_in(chain[0], first.moves, self._physics)
        found = fit(
            self._engine, self._evidence, names, model, starts | ({mass: self._guess(mass)} if only_inertia else {})
        )
        if not self._explains(chain[0], "joint", found, starts):
            return
        for key in starts:
            if key == mass and only_inertia:
                inertia = f"{found.values[mass]:.3g} kg m²"
                self.withhold(key, f"The motion gives only its moment of inertia about {chain[0]}: {inertia}.")
            else:
                self.accept(key, found, key)

    def fit_body(self, label: str) -> None:
        """Fit a free body's mass and centre of mass in the air, and then its friction and its restitution."""
        mass, friction, restitution = (f"{label}.{kind.name}" for kind in (MASS, CONTACT_FRICTION, RESTITUTION))
        center = [key for axis in CENTER_OF_MASS if (key := f"{label}.{axis.name}") in self.priors]
        names = {kind: self._experiments([label], kind) for kind in ("toss", "slide", "drop")}
        fitted = {"toss": [mass, *center], "slide": [friction] if names["toss"] else [mass, friction]}
        fitted |= {"drop": [restitution]}
        surfaces = {
            key: getattr(self._evidence.sheet.experiments[names[kind][-1]].probe, "surface", "")
            for kind, key in (("slide", friction), ("drop", restitution))
            if names[kind]
        }
        starts = {key: self.prior(key) for key in (mass, *center, friction, restitution)}
        shared = {key: f"{surface}.{split_key(key)[1].name}" for key, surface in surfaces.items()}
        for key, other in ((key, self.priors[name]) for key, name in shared.items() if name in self.priors):
            starts[key] = Prior(**{end: max(value, getattr(other, end)) for end, value in starts[key]})
        if self._public:
            model = trial_models.with_body(self._public, label)
        else:
            model = trial_models.body_stand_in(label, self._physics)
        model, fits = model.with_values({key: prior.median for key, prior in starts.items()}), {}
        for kind, keys in fitted.items():
            if names[kind] and self._can_fit(names[kind], [*keys, *(shared[key] for key in keys if key in shared)]):
                trial = trial_models.in_the_air(model, label) if kind == "toss" else model
                fits[kind] = fit(self._engine, self._evidence, names[kind], trial, {key: starts[key] for key in keys})
                model = model.with_values(fits[kind].values)
        if self._public and "drop" in fits and "slide" in fits and fits["slide"].misfit > GOOD_FIT:
            again = {key: starts[key] for key in fitted["slide"]}  # a body that tips as it slides bounces too
            fits["slide"] = fit(self._engine, self._evidence, names["slide"], model, again)
        for kind, found in fits.items():
            if self._explains(label, kind, found, fitted[kind]):
                for key in fitted[kind]:
                    if key in surfaces:
                        self.contacts[surfaces[key], split_key(key)[1].name][label] = found
                    else:
                        self.accept(key, found, key)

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

    def share_out(self, surface: str, quantity: str, fits: dict[str, Fit]) -> None:
        """Assign contact values to a surface and the bodies on it.

        Each fit shows the larger of a body's value and the surface's. The priors decide which of the two that is.
        """
        key, by_key = f"{surface}.{quantity}", {f"{body}.{quantity}": found for body, found in fits.items()}
        least = min(by_key, key=lambda name: by_key[name].values[name])
        acting = by_key[least].values[least]
        tied = [name for name, found in by_key.items() if found.values[name] <= acting * (1 + _SAME)]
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
            self.withhold(name, reason, (min(low, acting) + min(high, acting)) / 2)
        if (sure := max(chance, 1 - chance)) < 0.99:
            for name in larger:
                whose = f"By the priors, it is this one with a chance of {sure:.0%}."
                self.withhold(name, f"The larger of it and {smaller[0]} is {acting:.3g}. {whose}")


def _at_typical_density(public: Scene) -> Scene:
    solids = [body for body in public.bodies if body.mass and body.shapes]
    return public.with_values({f"{b.name}.{MASS.name}": _DENSITY_KG_M3 * sum(map(volume, b.shapes)) for b in solids})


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
