"""Fit the laws of the bench to the records of one free body or one joint."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares

from refscene.observe.bench.experiments import Drive, Experiment
from refscene.observe.bench.sheets import BenchSheet
from refscene.scene.linkage import load_on
from refscene.scene.pose import rotation
from refscene.scene.quantities import (
    CENTER_OF_MASS,
    CONTACT_FRICTION,
    JOINT_DAMPING,
    JOINT_FRICTION,
    JOINT_STIFFNESS,
    MASS,
    RESTITUTION,
    quantity_of,
)
from refscene.scene.schema import Scene
from refscene.scene.theta import Prior
from refscene.scene.values import Array
from refscene.scoring import laws
from refscene.scoring.fit import Fit, starts_across
from refscene.scoring.identify import PER_INERTIA
from refscene.scoring.laws import BodyValues, JointValues, Record
from refscene.scoring.ledger import Ledger

_STEP, _SCAN, _RESTARTS, _GOOD_FIT = 1e-4, 9, 12, 2.5
_TRAVEL = {"prismatic": 0.15, "revolute": 1.3}
"""The travel that a joint is expected to have, until a record shows more."""
_PLATE = 0.15
"""The error in the logarithm of a hinged body's mass, if it is taken for a plate that reaches to its marker."""
_NOT_ALONE = "Its joint is one of a chain, which the laws of a single joint do not describe."


class Subject(ABC):
    """The records of one body or joint, and a Gaussian belief about its values.

    A belief is over a point that has a coordinate for each value: on its error scale, from its prior's median, and
    in units of its prior's width.
    """

    def __init__(self, sheet: BenchSheet, label: str, priors: Mapping[str, Prior], errors: Mapping[str, float]) -> None:
        """`priors` has each key of θ to fit, and any other unknown by a name without a dot. `errors` are the laws'."""
        self.sheet, self.label, self.names, self.errors = sheet, label, list(priors), errors
        self._is_log = np.array(["." in name and quantity_of(name).error_scale == "log" for name in priors])
        ends = np.array([[prior.low, prior.median, prior.high] for prior in priors.values()]).T
        low, self._median, high = np.where(self._is_log, np.log(ends.clip(1e-12)), ends)
        self._width = (high - low).clip(np.where(self._is_log, 0.02, 0.002))
        self.records: list[Record] = []
        self.point, self.misfit = np.zeros(len(priors)), 0.0
        self.information = np.zeros((len(priors), len(priors)))
        """The Fisher information of the records about the point."""

    @abstractmethod
    def gaps(self, record: Record, values: Mapping[str, float]) -> Array:
        """Return how far a record is from its law at these values, in units of its noise."""

    @abstractmethod
    def imagine(self, experiment: Experiment, times: Array, noise: float, values: Mapping[str, float]) -> Record:
        """Return the lawful part of the record that an experiment would give at these values."""

    @abstractmethod
    def lawful(self) -> list[Record]:
        """Return the parts of the records that the laws describe."""

    @abstractmethod
    def report(self, ledger: Ledger) -> None:
        """Enter the fitted values in a ledger."""

    def values_at(self, point: Array) -> dict[str, float]:
        scaled = self._median + self._width * point
        return dict(zip(self.names, np.where(self._is_log, np.exp(scaled.clip(-30, 30)), scaled).tolist(), strict=True))

    def _gaps(self, records: Sequence[Record], point: Array) -> Array:
        values = self.values_at(point)
        return np.nan_to_num(np.concatenate([[], *(self.gaps(record, values) for record in records)])).clip(-1e6, 1e6)

    def information_in(self, records: Sequence[Record], point: Array) -> Array:
        """Return the Fisher information of some records at a point."""
        here = self._gaps(records, point)
        slopes = np.array([self._gaps(records, point + step) - here for step in _STEP * np.eye(len(point))]) / _STEP
        return slopes @ slopes.T

    def covariance(self, information: Array) -> Array:
        """Return the covariance of a belief that has this information besides a uniform prior's."""
        return np.linalg.inv(information + 12 * np.eye(len(self.names)))

    @property
    def model_variance(self) -> Array:
        """The variance in each coordinate that no number of records removes, since the laws are not exact."""
        own = [self.errors.get(quantity_of(name).name, self.errors[""]) if "." in name else 0.0 for name in self.names]
        return (own / self._width) ** 2

    def add(self, records: Sequence[Record]) -> None:
        """Take in some records, and fit all of them again."""
        self.records += [record for record in records if laws.law_of(record.experiment)]
        lawful, best = self.lawful(), (np.inf, self.point)
        if not (count := sum(len(self.gaps(record, self.values_at(self.point))) for record in lawful)):
            return
        half = np.full(len(self.names), 0.5)
        for number, start in enumerate([self.point, 0 * half, *starts_across(0 * half, -half, half, _RESTARTS)]):
            # The priors may be wrong, so here they only keep a value that no record shows from drifting.
            found = least_squares(
                lambda point: np.append(self._gaps(lawful, point), point),
                self._scanned(lawful, start) if number else start,
                max_nfev=40,
                ftol=1e-4,
            )
            best = min(
                best, (float(np.sqrt(np.sum(found.fun[:count] ** 2) / count)), found.x), key=lambda each: each[0]
            )
            if best[0] < _GOOD_FIT or (number > 1 and best[0] < 4 * _GOOD_FIT):
                break
        self.misfit, self.point = best
        self.information = self.information_in(lawful, self.point) / max(self.misfit, 1.0) ** 2

    def _scanned(self, records: Sequence[Record], point: Array) -> Array:
        """Try values across each prior in turn, since a body that never starts to move gives no gradient."""
        for axis in np.eye(len(point), dtype=bool):
            trials = [point, *(np.where(axis, value, point) for value in np.linspace(-0.6, 0.6, _SCAN))]
            point = min(trials, key=lambda trial: np.abs(self._gaps(records, trial)).sum())
        return point

    @property
    def fit(self) -> Fit:
        """The fitted values of θ, with standard errors that include the laws' own."""
        values = self.values_at(self.point)
        spread = np.sqrt(np.diag(np.linalg.inv(self.information + np.eye(len(values))))) * self._width
        errors = dict(zip(values, np.where(self._is_log, spread * list(values.values()), spread).tolist(), strict=True))
        keys = [name for name in values if "." in name]
        return Fit({k: values[k] for k in keys}, {k: errors[k] for k in keys}, self.misfit).with_model_error(
            self.errors
        )


class FreeBody(Subject):
    """A free body on the bench.

    Args:
        reach: How far the body reaches from its origin, or minus infinity if its flights all end in the air.
    """

    def __init__(
        self, sheet: BenchSheet, label: str, ledger: Ledger, errors: Mapping[str, float], reach: float
    ) -> None:
        self._surface, self._reach = sheet.bodies[label].surface, reach
        self._contacts = [f"{label}.{quantity.name}" for quantity in (CONTACT_FRICTION, RESTITUTION)]
        self._center = [f"{label}.{axis.name}" for axis in CENTER_OF_MASS]
        priors = {key: ledger.prior(key) for key in (f"{label}.{MASS.name}", *self._center)}
        priors |= {key: ledger.acting_prior(key, self._surface) for key in self._contacts}
        super().__init__(sheet, label, priors | {"impact_s": Prior(low=0.0, median=0.002, high=0.002)}, errors)

    def _values(self, values: Mapping[str, float]) -> BodyValues:
        mass, x, y, z, friction, restitution, impact_s = values.values()
        return BodyValues(mass, np.array([x, y, z]), friction, restitution, impact_s)

    def gaps(self, record: Record, values: Mapping[str, float]) -> Array:
        return laws.gaps(self.sheet, record, self._values(values))

    def lawful(self) -> list[Record]:
        return [laws.lawful_part(self.sheet, record, self._reach) for record in self.records]

    def imagine(self, experiment: Experiment, times: Array, noise: float, values: Mapping[str, float]) -> Record:
        body, record = self._values(values), Record(experiment, times, np.zeros((len(times), 3)), noise)
        if experiment.kind == "push" and not experiment.guided:  # it turns about as a ball of its size would
            axes = self.sheet.bodies[self.label].matrix()[:3, :3]
            torque = np.cross(axes @ (experiment.point - body.center), experiment.force)
            size = np.linalg.norm(torque) + 1e-12
            half = np.minimum(size / (0.2 * body.mass * self._reach**2) * times**2 / 2, np.pi)[:, None] / 2
            record = replace(
                record, turns=rotation(np.hstack([np.cos(half), np.sin(half) * torque / size])).as_matrix() @ axes
            )
        return laws.lawful_part(self.sheet, replace(record, values=laws.predict(self.sheet, record, body)), self._reach)

    def report(self, ledger: Ledger) -> None:
        found, seen = self.fit, {laws.law_of(record.experiment) for record in self.records}
        shared = [f"{self._surface}.{quantity_of(key).name}" for key in self._contacts]
        if self.records and ledger.explains(self.label, "bench", found, [*found.values, *shared]):
            for key in (key for key in found.values if key not in self._contacts):
                ledger.accept(key, found, key)
            for key, law in zip(self._contacts, ("slide", "drop"), strict=True):
                if law in seen:
                    ledger.accept_contact(key, self._surface, found)


class LoneJoint(Subject):
    """A joint that carries one body.

    Args:
        effort: An effort that swings the joint open quickly, which gives the size of values that have no prior.
        public: The scene's public geometry, if there is any.
        radius: How far a hinged body is seen to reach from its axis, if it is seen.
    """

    def __init__(
        self,
        sheet: BenchSheet,
        label: str,
        ledger: Ledger,
        errors: Mapping[str, float],
        effort: float,
        public: Scene | None,
        radius: float | None,
    ) -> None:
        self._joint = joint = sheet.joints[label]
        self._mass, self._travel = f"{joint.moves}.{MASS.name}", _TRAVEL[joint.kind]
        self._is_known = joint.kind == "prismatic" or not (
            public is None or any(f"{joint.moves}.{axis.name}" in ledger.priors for axis in CENTER_OF_MASS)
        )
        self._radius, self._per_kg = radius, [1.0, sheet.gravity * joint.axis[2], 0.0]
        """The inertia of one kilogram, and its `JointValues.weight`."""
        if joint.kind == "revolute" and public and self._is_known:
            self._per_kg = [*load_on(public, public.joint(label)), load_on(public, public.joint(label), np.pi / 2)[1]]
        elif joint.kind == "revolute":
            self._per_kg = [radius**2 / 3 if radius else 1.0, 0.0, 0.0]
        inertia = effort / (60 * self._travel)
        typical = {self._mass: inertia / self._per_kg[0], f"{label}.{JOINT_FRICTION.name}": 0.06 * effort}
        typical |= {
            f"{label}.{kind.name}": PER_INERTIA[kind.name] * inertia for kind in (JOINT_DAMPING, JOINT_STIFFNESS)
        }
        ledger.hint({key: Prior(low=value / 4, median=value, high=value * 4) for key, value in typical.items()})
        priors = {
            key: ledger.prior(key) for key in typical if key in ledger.priors or quantity_of(key) is not JOINT_STIFFNESS
        }
        if not self._is_known:
            priors[self._mass] = ledger.guess(self._mass)
            if abs(joint.axis[2]) < 0.9999:
                priors |= dict.fromkeys(("weight", "turned"), Prior(low=-effort / 3, median=0.0, high=effort / 3))
        super().__init__(sheet, label, priors, errors)

    def _swing(self, drive: Experiment, times: Array, values: Mapping[str, float]) -> Array:
        assert isinstance(drive, Drive)
        inertia, weight, turned = (values[self._mass] * each for each in self._per_kg)
        damping, friction, stiffness = (
            values.get(f"{self.label}.{kind.name}", 0.0) for kind in (JOINT_DAMPING, JOINT_FRICTION, JOINT_STIFFNESS)
        )
        load = (values.get("weight", weight), values.get("turned", turned))
        return laws.swing(self.sheet, drive, times, JointValues(inertia, damping, friction, stiffness, load))

    def gaps(self, record: Record, values: Mapping[str, float]) -> Array:
        return (record.values - self._swing(record.experiment, record.times, values)) / record.noise

    @property
    def _furthest(self) -> float:
        return max((float(record.values.max(initial=0.0)) for record in self.records), default=0.0)

    def lawful(self) -> list[Record]:
        """Cut each record short of the furthest position in any, which may be the joint's stop."""
        limit = 0.96 * self._furthest if self._furthest > 0.2 * self._travel else np.inf
        return [laws.lawful_part(self.sheet, record, limit) for record in self.records]

    def imagine(self, experiment: Experiment, times: Array, noise: float, values: Mapping[str, float]) -> Record:
        record = Record(experiment, times, self._swing(experiment, times, values), noise)
        return laws.lawful_part(self.sheet, record, max(self._furthest, 0.8 * self._travel))

    def report(self, ledger: Ledger) -> None:
        found = self.fit
        if not self._joint.is_alone:
            ledger.refuse(found.values, _NOT_ALONE)
        elif self.records and ledger.explains(self.label, "joint", found, found.values):
            for key in (key for key in found.values if key != self._mass or self._is_known):
                ledger.accept(key, found, key)
            if self._radius and not self._is_known:
                ledger.accept(self._mass, found.with_model_error({MASS.name: _PLATE}), self._mass)
            elif not self._is_known:
                inertia = f"{found.values[self._mass]:.3g} kg m²"
                ledger.withhold(
                    self._mass, f"The motion gives only its moment of inertia about {self.label}: {inertia}."
                )
