"""Part of publishing: write a package for each condition, and scan it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from refscene.checks.record import Check, equals
from refscene.config.run_config import RunConfig
from refscene.engines.registry import open_engine
from refscene.observe import leaks
from refscene.observe.bench.plan import lab_sheet
from refscene.observe.bench.running import Bench
from refscene.observe.conditions import Condition, default_conditions
from refscene.observe.evidence import gather
from refscene.observe.geometry import Geometry
from refscene.observe.labelled import LabelledScene
from refscene.observe.levels import LEVELS, NORMAL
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


def packages(
    config: RunConfig, labelled: LabelledScene, run: Run, conditions: Sequence[Condition]
) -> Iterator[Package]:
    """Yield the package of each condition, with the part of θ that it discloses and any motion."""
    public, family, digits = public_scene(config, labelled), config.family, config.observe.disclosed_digits
    keys = {
        "none": [],
        "partial": labelled.partial(family.partial, config.streams.named("partial")),
        "all": [*labelled.theta],
    }
    motion = cache(partial(_motion, config, labelled, run))
    for condition in conditions:
        disclosed = {key: significant(labelled.theta[key].value, digits) for key in keys[condition.disclosure]}
        own = public.model_copy(update={"protocol": public.protocol.of_package(condition)})
        yield Package(own, condition, disclosed, **motion(condition.motion, condition.level))


def write_package(
    package: Package, run: Run, withheld: dict[str, float], seed: int, folder: Path
) -> tuple[Disclosed, list[Check]]:
    """Write and scan one package. Return its entry in the harness's record, and its checks."""
    manifest = package.write(folder, run.folder / paths.RENDERS / REST)
    checks = [leaks.scan(folder, package, manifest, withheld, seed)]
    if package.evidence:
        finite = all(np.isfinite(positions).all() for positions in package.evidence.positions.values())
        checks.append(Check.of("probes", "the probes measured motion", equals("is_finite", finite, True)))
    if package.videos:
        checks.append(Check.of("clips", "the clips show motion", equals("is_finite", package.videos.is_finite, True)))
    return Disclosed(disclosed=[*package.disclosed], observation_sha256=manifest.observation_sha256), checks


def write_packages(
    config: RunConfig, run: Run, scene: Scene, truth: GroundTruth, folder: Path
) -> tuple[HarnessRecord, dict[str, list[Check]]]:
    """Write and scan every package. Return the harness's record of them, and their checks by condition."""
    family, observations, checks, conditions = config.family, {}, {}, conditions_of(config, scene)
    labelled, withheld = LabelledScene(scene, family.labels(scene.without_physics())), withheld_values(scene, truth)
    for package in packages(config, labelled, run, conditions):
        name = str(package.condition)
        observations[name], checks[name] = write_package(package, run, withheld, config.seed, folder / name)
        if package.evidence:
            checks["probes"] = [checks[name].pop()]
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
        protocol=config.protocol.covering(labelled.theta, conditions),
        engines=config.engines,
        renderer=config.renderer.name,
        twin_of=config.with_twin(0).scene_id if config.twin else None,
    )
    return record, checks


def _motion(config: RunConfig, labelled: LabelledScene, run: Run, kind: str | None, level: str) -> dict[str, Any]:
    """Make one kind of motion at one level, as the fields that it adds to a `Package`."""
    if not kind:
        return {}
    if kind == "video":
        filming = import_module("refscene.observe.bench.filming")  # by name, so that only videos depend on its code
        return {"videos": filming.make_videos(Bench(labelled), run.usd, LEVELS[level])}
    geometry = Geometry.of(labelled) if config.family.public_geometry else None
    if kind == "lab":
        return {"lab": lab_sheet(Bench(labelled), config.observe.gauge, LEVELS[level]), "geometry": geometry}
    # Each twin and each level has noise of its own, since shared noise could be cancelled out.
    stream = "gauge" + (f" of twin {config.twin}" if config.twin else "") + ("" if level == NORMAL else f" at {level}")
    engine, probes = config.engines[0], labelled.probes(config.family.probes.shown)
    with closing(open_engine(engine, config.isaac.python).load(run.folder / paths.PHYSICS_USD)) as simulation:
        rig, gauge = Rig(simulation, labelled.free_bodies, labelled.names), LEVELS[level].scaled(config.observe.gauge)
        evidence = gather(rig, probes, labelled, engine, gauge, config.streams.named(stream))
    return {"evidence": evidence, "geometry": geometry}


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
