"""Publish: the last gates, then the evaluator's bundle and the agent's observation."""

from pathlib import Path

import numpy as np

from refscene.checks.record import Check, equals, none_of, require
from refscene.observe import leaks
from refscene.observe.package import condition, write_package
from refscene.observe.public import PublicScene
from refscene.pipeline import run as paths
from refscene.pipeline.formats import GroundTruth, ValidationRecord, Verdict, all_pass
from refscene.pipeline.provenance import versions
from refscene.pipeline.stage import Job, Stage
from refscene.pipeline.stages.render import check_origin
from refscene.render.gates import DEMO, REST
from refscene.scene.schema import Scene
from refscene.storage.files import link_or_copy, write_json, write_text
from refscene.storage.hashing import changed_files, hash_tree

_HARNESS_RECORD = "hidden/record.json"
_READS = (
    paths.SCENE,
    paths.GROUND_TRUTH,
    "hidden/scene_physics.usda",
    *paths.USD_FILES,
    paths.VALIDATION,
    paths.STATES,
    paths.RENDERS,
)


def publish(job: Job) -> None:
    from refscene.checks.static import check_files

    config, run, draft = job.config, job.run, job.out / "draft"
    scene, truth, renders = run.scene, run.ground_truth, run.folder / paths.RENDERS
    job.say("comparing the USD with the ground truth")
    groups = {
        "records": [*_check_records(job, scene, truth), *check_origin(config, run, renders)],
        **check_files(run.usd.parent, scene, config.robot, config.validation.static_tolerance),
    }
    public = PublicScene(
        statements=tuple(config.family.describe(scene.without_physics(), config.robot.spec.description)),
        cameras={name: camera for name, camera in scene.cameras.items() if camera.rendered},
        credits=(config.robot.spec.credit,) if scene.robots else (),
        engines=config.engines,
        renderer=config.renderer.name,
    )
    package = draft / paths.OBSERVATION / condition(public)
    made_with = {"engines": config.engines, "renderer": config.renderer.name}
    if all_pass(groups):
        job.say("writing and scanning the observation")
        write_package(package, public, {name: renders / REST / f"{name}.png" for name in public.cameras})
        groups[package.name] = [leaks.scan(package, public, _withheld(scene, truth), config.seed)]
    Verdict.of(groups, hash_tree(run.folder, _READS)).write(job.out / paths.FINAL_VERDICT)
    require(groups)

    identity = {"format_version": 1, "scene_id": config.scene_id, "family": scene.family}
    packages = {package.name: {"disclosed": [], "files": hash_tree(package)}}
    write_json(job.out / _HARNESS_RECORD, {**identity, "observations": packages})
    bundle = job.out / paths.BUNDLE
    _fill_bundle(bundle, run.folder, public)
    write_json(
        bundle / "manifest.json",
        {
            **identity,
            "seed": config.seed,
            "config_sha256": config.sha256,
            **made_with,
            "files": hash_tree(bundle),
        },
    )
    package.parent.rename(job.out / paths.OBSERVATION)


def _check_records(job: Job, scene: Scene, truth: GroundTruth) -> list[Check]:
    folder = job.run.folder
    validation, views = (
        ValidationRecord.read(folder / paths.VALIDATION),
        Verdict.read(folder / paths.VIEW_VERDICT),
    )
    theta = {key: parameter.value for key, parameter in scene.theta.items()}
    return [
        Check.of(
            "truth",
            "the scene and its ground truth have one θ",
            none_of("differences", (key for key, _ in theta.items() ^ truth.theta.items())),
        ),
        Check.of(
            "validation",
            "these very files passed on every engine",
            equals("passed", validation.passed and all_pass(validation.groups), True),
            equals("engines", ", ".join(validation.engines), ", ".join(job.config.engines)),
            none_of("changed_inputs", changed_files(folder, validation.inputs)),
        ),
        Check.of(
            "views",
            "these very views passed their gates",
            equals("passed", views.passed and all_pass(views.groups), True),
            none_of("changed_inputs", changed_files(folder, views.inputs)),
        ),
    ]


def _withheld(scene: Scene, truth: GroundTruth) -> dict[str, float]:
    vectors = {}
    for body in (body for body in scene.bodies if body.mass):
        assert body.mass is not None
        vectors[f"{body.name}.inertia"] = body.mass.principal_inertia
        vectors[f"{body.name}.center_of_mass"] = body.mass.center_of_mass
    for robot in scene.robots:
        vectors |= {f"{robot.name}.position": robot.base.position, f"{robot.name}.home": robot.home}  # type: ignore[dict-item]
    entries = {f"{key}[{index}]": value for key, row in vectors.items() for index, value in enumerate(np.array(row))}
    return truth.theta | truth.fixed | truth.derived | truth.withheld_geometry | entries


def _fill_bundle(bundle: Path, run: Path, public: PublicScene) -> None:
    write_text(bundle / "scene.json", (run / paths.SCENE).read_text("utf-8"))
    for state, folder in ((REST, "views"), (DEMO, "demo")):
        for image in (run / paths.RENDERS / state).glob("*.png"):
            link_or_copy(image, bundle / folder / image.name)
    credits = [*public.credits, "Everything else in the scene is generated by refscene."]
    write_text(bundle / "ATTRIBUTION.md", "# Attribution\n\n" + "".join(f"- {line}\n" for line in credits))


STAGE = Stage(
    "publish",
    publish,
    keys=("seed", "family", "robot", "engine", "renderer", "validation", "demo_views"),
    reads=_READS,
    writes=(paths.FINAL_VERDICT, _HARNESS_RECORD, paths.BUNDLE, paths.OBSERVATION),
    environment=lambda config: versions(["numpy", "pillow", "usd-core"]),
)
