"""Part of publishing: write a package for each condition, and scan it."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from refscene.checks.record import Check, equals
from refscene.config.run_config import RunConfig
from refscene.engines.registry import open_engine
from refscene.observe import leaks
from refscene.observe.conditions import Condition, default_conditions
from refscene.observe.evidence import Evidence, gather
from refscene.observe.geometry import Geometry
from refscene.observe.labelled import LabelledScene
from refscene.observe.package import Package
from refscene.observe.probes import Rig
from refscene.observe.public import JointLabel, PublicScene
from refscene.observe.record import Disclosed, HarnessRecord
from refscene.pipeline import run as paths
from refscene.pipeline.formats import GroundTruth
from refscene.pipeline.run import Run
from refscene.render.gates import REST
from refscene.scene.quantities import split_key
from refscene.scene.schema import Scene
from refscene.scene.values import significant


def conditions_of(config: RunConfig, scene: Scene) -> list[Condition]:
    """List the conditions for which the scene gets a package."""
    if config.observe.conditions:
        return list(dict.fromkeys(map(Condition.parse, config.observe.conditions)))
    cameras = sum(camera.rendered for camera in scene.cameras.values())
    return default_conditions(cameras, probes=bool(config.family.probes.shown))


def public_scene(config: RunConfig, labelled: LabelledScene) -> PublicScene:
    """Gather all that an agent may know of a scene under any condition."""
    family, seen = config.family, labelled.scene.without_physics()
    robot_credits = [config.robot.spec.credit] if seen.robots else []
    return PublicScene(
        family=seen.family,
        statements=tuple(family.describe(seen, config.robot.spec.description)),
        bodies=tuple(labelled.solids),
        joints={
            label: JointLabel.model_validate({"kind": joint.kind, "moves": labelled.label(joint.child)})
            for label, joint in labelled.joints.items()
        },
        objects=family.objects_told(seen),
        units={key: parameter.unit for key, parameter in labelled.theta.items()},
        cameras={name: camera for name, camera in seen.cameras.items() if camera.rendered},
        credits=(
            *robot_credits,
            *family.credits(),
            *dict.fromkeys(package.credit for package in config.assets.values()),
        ),
        engines=config.engines,
        renderer=config.renderer.name,
        protocol=config.protocol.covering(labelled.theta, conditions_of(config, seen)),
    )


def packages(config: RunConfig, labelled: LabelledScene, physics_usd: Path) -> Iterator[Package]:
    """Yield the package of each condition, with the part of θ that it discloses and any measured motion."""
    public, family, digits = public_scene(config, labelled), config.family, config.observe.disclosed_digits
    conditions = conditions_of(config, labelled.scene)
    evidence = _evidence(config, labelled, physics_usd) if any(condition.probes for condition in conditions) else None
    keys = {
        "none": [],
        "partial": labelled.partial(family.partial, config.streams.named("partial")),
        "all": [*labelled.theta],
    }
    for condition in conditions:
        disclosed = {key: significant(labelled.theta[key].value, digits) for key in keys[condition.disclosure]}
        yield Package(public, condition, disclosed, evidence if condition.probes else None)


def write_packages(
    config: RunConfig, run: Run, scene: Scene, truth: GroundTruth, folder: Path
) -> tuple[HarnessRecord, dict[str, list[Check]]]:
    """Write and scan every package. Return the harness's record of them, and their checks by condition."""
    family, observations, checks = config.family, {}, {}
    labelled, withheld = LabelledScene(scene, family.labels(scene.without_physics())), withheld_values(scene, truth)
    for package in packages(config, labelled, run.folder / paths.PHYSICS_USD):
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
        labels=dict(labelled.labels),
        theta={key: parameter.value for key, parameter in labelled.theta.items()},
        priors=labelled.priors | family.priors(package.public.objects),
        inert=[key for key, parameter in labelled.theta.items() if parameter.inert],
        observations=observations,
        scored_probes=labelled.probes(family.probes.scored),
        protocol=package.public.protocol,
        engines=config.engines,
        renderer=config.renderer.name,
    )
    return record, checks


def _evidence(config: RunConfig, labelled: LabelledScene, usd: Path) -> Evidence:
    """Simulate the probes that an agent is shown on the first engine, and measure their motion with noise."""
    engine, probes = config.engines[0], labelled.probes(config.family.probes.shown)
    geometry = Geometry.of(labelled) if config.family.public_geometry else None
    with closing(open_engine(engine, config.isaac.python).load(usd)) as simulation:
        rig, noise = Rig(simulation, labelled.free_bodies, labelled.names), config.streams.named("gauge")
        return gather(rig, probes, labelled, engine, config.observe.gauge, noise, geometry)


def withheld_values(scene: Scene, truth: GroundTruth) -> dict[str, float]:
    """List the numbers that the leak scan looks for, by name.

    All of θ is among them. The scan excuses a disclosed value in the place where it is disclosed, and nowhere else.
    """
    values = truth.theta | truth.fixed | truth.derived | truth.withheld_geometry
    for key, value in truth.theta.items():
        owner, quantity = split_key(key)
        for name, follows in quantity.gives_away.items():
            values[f"{owner}.{name}"] = follows(value, scene.physics.gravity)
    vectors: dict[str, tuple[float, ...]] = {}
    for body in scene.bodies:
        if body.mass:
            vectors[f"{body.name}.inertia"] = body.mass.principal_inertia
            vectors[f"{body.name}.center_of_mass"] = body.mass.center_of_mass
    for robot in scene.robots:
        vectors |= {f"{robot.name}.position": robot.base.position, f"{robot.name}.home": robot.home}
    return values | {f"{key}[{index}]": value for key, row in vectors.items() for index, value in enumerate(row)}
