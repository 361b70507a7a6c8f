"""The reference solver of `-probes` packages, which fits θ by simulating the probes."""

from collections.abc import Iterable, Mapping
from itertools import product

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
from refscene.scoring import trial_models
from refscene.scoring.fit import GOOD_FIT, Fit, fit
from refscene.scoring.ledger import POOR_FIT, Ledger
from refscene.scoring.ledger import Identified as Identified

_NEEDS_GEOMETRY = (
    "Its experiments are not those of a block on a level surface, or of a joint that gravity does not drive, so they "
    "cannot be fitted without the scene's geometry. Make the scene with +family.public_geometry=true."
)
_POOR_EXACT_FIT = 3.0
"""The misfit above which the scene's very geometry and engine do not explain the motion."""
_POOR_SLIDE = 50.0
"""The same for a stand-in that slides. On MuJoCo a cube hops by some millimetres, and each size hops differently."""
_EXACT = {CONTACT_FRICTION.name: 0.0006, RESTITUTION.name: 0.0004}
_SLIDING = {MASS.name: 0.004, CONTACT_FRICTION.name: 0.002}
_OTHER_ENGINE = {
    "": 0.015,
    CONTACT_FRICTION.name: 0.01,
    RESTITUTION.name: 0.015,
    **{a.name: 2e-4 for a in CENTER_OF_MASS},
}
"""The model's own errors, as `Fit.with_model_error` takes them: in any fit, with a sliding stand-in, across engines."""
_DENSITY_KG_M3, _SPREAD = 700.0, 10.0
"""Where the search for a mass without a prior starts, and the factor each way over which such searches range."""
PER_INERTIA = {JOINT_DAMPING.name: 4.0, JOINT_FRICTION.name: 2.0, JOINT_STIFFNESS.name: 15.0}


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
    return solver.finish()


class _Solver(Ledger):
    """The ledger of a `-probes` package, with the fits that fill it in."""

    def __init__(
        self, observation: Observation, evidence: Evidence, priors: Mapping[str, Prior], engine: Engine
    ) -> None:
        self._joints, self._evidence, self._engine = observation.manifest.joints, evidence, engine
        self._physics = Physics(gravity=evidence.sheet.gravity, steps_per_second=evidence.sheet.steps_per_second)
        self._public = evidence.geometry and evidence.geometry.scene(self._physics)
        self._is_same_engine = engine.name == evidence.sheet.engine
        self._most = _POOR_EXACT_FIT if self._public and self._is_same_engine else POOR_FIT
        super().__init__(observation, priors)
        self.hint(_guesses(self._public) if self._public else {})

    def _fit(self, names: list[str], model: Scene, starts: Mapping[str, Prior]) -> Fit:
        found = fit(self._engine, self._evidence, names, model, starts)
        is_sliding = self._evidence.sheet.experiments[names[0]].probe.kind == "slide"
        errors = _OTHER_ENGINE if not self._is_same_engine else _SLIDING if is_sliding and not self._public else _EXACT
        hops = max(1.0, found.misfit / _POOR_EXACT_FIT) if errors is _SLIDING else 1.0
        return found.with_model_error({kind: hops * error for kind, error in errors.items()})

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
        self.refuse(keys, _NEEDS_GEOMETRY)
        return False

    def fit_joints(self, chain: tuple[str, ...]) -> None:
        """Fit the values of some joints, and the masses that they move."""
        names, starts = self._experiments(chain, "joint"), dict[str, Prior]()
        for label in chain:
            keys = [f"{self._joints[label].moves}.{MASS.name}", *(f"{label}.{name}" for name in PER_INERTIA)]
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
        found = self._fit(names, model, starts | ({mass: self.guess(mass)} if only_inertia else {}))
        if not self.explains(chain[0], "joint", found, starts, self._most):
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
        starts |= {key: self.acting_prior(key, surface) for key, surface in surfaces.items()}
        if self._public:
            model = trial_models.with_body(self._public, label)
        else:
            model = trial_models.body_stand_in(label, self._physics)
        model, fits = model.with_values({key: prior.median for key, prior in starts.items()}), {}
        for kind, keys in fitted.items():
            if names[kind] and self._can_fit(names[kind], [*keys, *(shared[key] for key in keys if key in shared)]):
                trial = trial_models.in_the_air(model, label) if kind == "toss" else model
                fits[kind] = self._fit(names[kind], trial, {key: starts[key] for key in keys})
                model = model.with_values(fits[kind].values)
        if self._public and "drop" in fits and "slide" in fits and fits["slide"].misfit > GOOD_FIT:
            again = {key: starts[key] for key in fitted["slide"]}  # a body that tips as it slides bounces too
            fits["slide"] = self._fit(names["slide"], model, again)
        for kind, found in fits.items():
            most = _POOR_SLIDE if kind == "slide" and not self._public else self._most
            if self.explains(label, kind, found, fitted[kind], most):
                for key in fitted[kind]:
                    if key in surfaces:
                        self.accept_contact(key, surfaces[key], found)
                    else:
                        self.accept(key, found, key)


def _guesses(public: Scene) -> dict[str, Prior]:
    """Return a range of the right size for each value of a scene's bodies and joints, from its public geometry."""
    solids, medians = [body for body in public.bodies if body.mass and body.shapes], {}
    for body in solids:
        medians[f"{body.name}.{MASS.name}"] = _DENSITY_KG_M3 * sum(map(volume, body.shapes))
    typical = public.with_values(medians)
    for joint in (joint for joint in public.joints if joint.kind != "fixed"):
        medians |= {f"{joint.name}.{name}": load_on(typical, joint)[0] * each for name, each in PER_INERTIA.items()}
    found = {key: Prior(low=median / _SPREAD, median=median, high=median * _SPREAD) for key, median in medians.items()}
    for body, axis in product(solids, CENTER_OF_MASS):
        low, median, high = (public.value_of(f"{body.name}.{axis.name}") + shift for shift in axis.plausible)
        found[f"{body.name}.{axis.name}"] = Prior(low=low, median=median, high=high)
    return found
