"""Part of publishing: write a package for each condition, and scan it."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from refscene.checks.record import Check, equals
from refscene.engines.registry import open_engine
from refscene.observe import leaks
from refscene.observe.conditions import Condition, default_conditions
from refscene.observe.evidence import Evidence, gather
from refscene.observe.package import Package
from refscene.observe.probes import Rig
from refscene.observe.public import JointLabel, PublicScene
from refscene.observe.record import Disclosed, HarnessRecord
from refscene.observe.terms import Terms
from refscene.pipeline import run as paths
from refscene.pipeline.config import RunConfig
from refscene.pipeline.formats import GroundTruth
from refscene.pipeline.run import Run
from refscene.render.gates import REST
from refscene.scene.schema import Scene
from refscene.scene.values import significant


def public_scene(config: RunConfig, terms: Terms) -> PublicScene:
    family, seen = config.family, terms.scene.without_physics()
    return PublicScene(
        family=seen.family,
        statements=tuple(family.describe(seen, config.robot.spec.description)),
        bodies=tuple(terms.solids),
        joints={
            label: JointLabel.model_validate({"kind": joint.kind, "moves": terms.label(joint.child)})
            for label, joint in terms.joints.items()
        },
        objects=family.objects_told(seen),
        units={key: parameter.unit for key, parameter in terms.theta.items()},
        cameras={name: camera for name, camera in seen.cameras.items() if camera.rendered},
        credits=(
            *[config.robot.spec.credit] * bool(seen.robots),
            *dict.fromkeys(p.credit for p in config.assets.values()),
        ),
        engines=config.engines,
        renderer=config.renderer.name,
        protocol=config.protocol,
    )


def packages(config: RunConfig, terms: Terms, physics_usd: Path) -> Iterator[Package]:
    public, family, digits = public_scene(config, terms), config.family, config.observe.disclosed_digits
    conditions = default_conditions(len(public.cameras), probes=bool(family.probes.shown))
    if config.observe.conditions:
        conditions = list(dict.fromkeys(map(Condition.parse, config.observe.conditions)))
    evidence = _evidence(config, terms, physics_usd) if any(condition.probes for condition in conditions) else None
    keys = {
        "none": [],
        "partial": terms.partial(family.partial, config.streams.named("partial")),
        "all": [*terms.theta],
    }
    for condition in conditions:
        disclosed = {key: significant(terms.theta[key].value, digits) for key in keys[condition.disclosure]}
        yield Package(public, condition, disclosed, evidence if condition.probes else None)


def write_packages(
    config: RunConfig, run: Run, scene: Scene, truth: GroundTruth, folder: Path
) -> tuple[HarnessRecord, dict[str, list[Check]]]:
    """Gives what the harness must know of them, and each one's checks."""
    family, observations, checks = config.family, {}, {}
    terms, withheld = Terms(scene, family.labels(scene.without_physics())), withheld_values(scene, truth)
    for package in packages(config, terms, run.folder / paths.PHYSICS_USD):
        name = str(package.condition)
        manifest = package.write(folder / name, run.folder / paths.RENDERS / REST)
        observations[name] = Disclosed(disclosed=[*package.disclosed], observation_sha256=manifest.observation_sha256)
        checks[name] = [leaks.scan(folder / name, package, manifest, withheld, config.seed)]
        if package.evidence:
            finite = all(np.isfinite(positions).all() for positions in package.evidence.positions.values())
            checks["probes"] = [Check.of("probes", "the probes measured motion", equals("is_finite", finite, True))]
    record = HarnessRecord(
        scene_id=config.scene_id,
        family=scene.family,
        seed=config.seed,
        secret_fingerprint=config.secret.fingerprint if config.secret else None,
        labels=dict(terms.labels),
        theta={key: parameter.value for key, parameter in terms.theta.items()},
        priors=terms.priors | family.priors(package.public.objects),
        inert=[key for key, parameter in terms.theta.items() if parameter.inert],
        observations=observations,
        scored_probes=terms.probes(family.probes.scored),
        protocol=package.public.protocol,
        engines=config.engines,
        renderer=config.renderer.name,
    )
    return record, checks


def _evidence(config: RunConfig, terms: Terms, usd: Path) -> Evidence:
    engine, probes = config.engines[0], terms.probes(config.family.probes.shown)
    hinges = {label for label, joint in terms.joints.items() if joint.kind == "revolute"}
    with closing(open_engine(engine, config.isaac.python).load(usd)) as simulation:
        rig, noise = Rig(simulation, terms.free_bodies, terms.names), config.streams.named("gauge")
        return gather(rig, probes, hinges, terms.scene, engine, config.observe.gauge, noise)


def withheld_values(scene: Scene, truth: GroundTruth) -> dict[str, float]:
    """With all of θ: what a condition discloses is excused where it is meant to stand, and nowhere else."""
    values = truth.theta | truth.fixed | truth.derived | truth.withheld_geometry
    for key, value in truth.theta.items():
        owner, _, quantity = key.partition(".")
        if quantity == "mass":
            values[f"{owner}.weight"] = value * scene.physics.gravity
        elif quantity == "restitution":
            values[f"{owner}.rebound_height"] = value**2
    vectors: dict[str, tuple[float, ...]] = {}
    for body in scene.bodies:
        if body.mass:
            vectors[f"{body.name}.inertia"] = body.mass.principal_inertia
            vectors[f"{body.name}.center_of_mass"] = body.mass.center_of_mass
    for robot in scene.robots:
        vectors |= {f"{robot.name}.position": robot.base.position, f"{robot.name}.home": robot.home}
    return values | {f"{key}[{index}]": value for key, row in vectors.items() for index, value in enumerate(row)}
