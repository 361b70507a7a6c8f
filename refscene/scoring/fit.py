"""Fit values to measured motion by least squares. Each trial simulates a stand-in for the one part that moves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from refscene.engines.protocol import Engine
from refscene.observe.evidence import Evidence
from refscene.scene.parts import anchor, box, solid_mass
from refscene.scene.pose import Pose
from refscene.scene.schema import Body, ContactMaterial, Joint, MassProperties, Physics, Scene, Shape
from refscene.scene.theta import Prior
from refscene.scene.values import Array
from refscene.scoring.behaviour import motion

Values = Mapping[str, float]
"""Physical values by the name of their kind, such as `mass`."""
_SCAN = 5
_STEP = 0.03
"""The finite-difference step in a value's logarithm. A sliding body rattles, and a smaller step would follow that."""
_LEAST = 1e-4
_GOOD_FIT = 2.0
_EDGE_M = 0.06


@dataclass(frozen=True)
class Fit:
    """The fitted values and their standard errors, by the name of their kind."""

    values: dict[str, float]
    standard_errors: dict[str, float]
    misfit: float
    """The root mean square of the residuals, in units of the noise: about one, if the stand-in is right."""


def joint_stand_in(label: str, values: Values, physics: Physics) -> Scene:
    """Build a slider that stands in for a joint. A hinge obeys the same equation, with moment of inertia for mass."""
    base, weld = anchor("_base", Pose())
    slider = Body(name="_slider", mass=MassProperties(mass=values["mass"], principal_inertia=(1.0, 1.0, 1.0)))
    damping, friction = values["joint_damping"], values["joint_friction"]
    slide = Joint(
        name=label,
        kind="prismatic",
        parent=base.name,
        child=slider.name,
        limits=(-1e3, 1e3),
        damping=damping,
        friction=friction,
    )
    return _scene(physics, (base, slider), (weld, slide), {})


def body_stand_in(label: str, values: Values, physics: Physics) -> Scene:
    """Build a cube that stands in for a body. Its slab has no friction or restitution, so the cube's values act."""
    cube = Shape(name="cube", size=(_EDGE_M, _EDGE_M, _EDGE_M), material="own")
    bodies = (
        Body(name="_surface", shapes=(box("slab", (-20, 20), (-20, 20), (-1, 0), material="none"),)),
        Body(
            name=label,
            pose=Pose.at((0, 0, _EDGE_M / 2)),
            shapes=(cube,),
            mass=solid_mass([cube], values.get("mass", 1.0)),
        ),
    )
    material = ContactMaterial(
        friction=values.get("contact_friction", 0.5), restitution=min(values.get("restitution", 0.0), 1.0)
    )
    return _scene(physics, bodies, (), {"own": material, "none": ContactMaterial(friction=0.0)})


def _scene(
    physics: Physics, bodies: tuple[Body, ...], joints: tuple[Joint, ...], materials: dict[str, ContactMaterial]
) -> Scene:
    return Scene(
        family="stand_in",
        theta={},
        physics=physics,
        materials=materials,
        appearances={},
        bodies=bodies,
        joints=joints,
        cameras={},
        lights={},
    )


def fit(engine: Engine, evidence: Evidence, kind: str, subject: str, priors: Mapping[str, Prior]) -> Fit:
    """Fit the values in `priors` to the experiments of one kind on one subject. Priors only say where to start."""
    sheet, stand_in = evidence.sheet, joint_stand_in if kind == "joint" else body_stand_in
    physics = Physics(gravity=sheet.gravity, steps_per_second=sheet.steps_per_second)
    experiments = {n: e for n, e in sheet.experiments.items() if (e.probe.kind, e.probe.subject) == (kind, subject)}
    probes = {name: experiment.probe for name, experiment in experiments.items()}

    def residuals(logs: Array) -> Array:
        model = stand_in(subject, dict(zip(priors, np.exp(logs.clip(-15, 15)).tolist(), strict=True)), physics)
        found = motion(engine, model, probes, evidence.positions, sheet.rate_hz)
        gaps = [(found[name] - evidence.positions[name]) / max(e.noise, 1e-6) for name, e in experiments.items()]
        return np.nan_to_num(np.concatenate(gaps), nan=1e6).clip(-1e6, 1e6)

    low, median, high = np.log(np.array([[p.low, p.median, p.high] for p in priors.values()]).clip(_LEAST)).T
    result = _descend(residuals, median)
    if np.sqrt(np.mean(result[1] ** 2)) > _GOOD_FIT:  # a body that never starts to move gives no gradient
        second = _descend(residuals, _scan(residuals, median, low, high))
        result = min(result, second, key=lambda found: found[1] @ found[1])
    logs, gaps, jacobian = result
    misfit = float(np.sqrt(np.mean(gaps**2)))
    spread = max(misfit, 1.0) * np.sqrt(np.diag(np.linalg.inv(jacobian.T @ jacobian + 1e-6 * np.eye(len(logs)))))
    values, errors = (dict(zip(priors, (np.exp(logs) * by).tolist(), strict=True)) for by in (1.0, spread))
    return Fit(values, errors, misfit)


def _scan(residuals: Callable[[Array], Array], start: Array, low: Array, high: Array) -> Array:
    """Find a better start, by trying a few values across each prior, one quantity after another."""
    best = start
    for index in range(len(start)):
        trials = [np.where(np.arange(len(best)) == index, v, best) for v in np.linspace(low[index], high[index], _SCAN)]
        best = min(trials, key=lambda trial: np.abs(residuals(trial)).sum())
    return best


def _descend(residuals: Callable[[Array], Array], start: Array) -> tuple[Array, Array, Array]:
    """Minimise the residuals from `start`. Return the values' logarithms, the residuals and the Jacobian there."""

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
