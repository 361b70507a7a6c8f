"""The sample stage: draw the scene, and write it as JSON and as USD with its ground truth."""

from itertools import product
from typing import Any

from pydantic import ValidationError

from refscene.errors import ConfigError
from refscene.families.twins import draw_twin
from refscene.observe.labelled import LabelledScene
from refscene.pipeline import run as paths
from refscene.pipeline.code_digest import code_digest
from refscene.pipeline.formats import GroundTruth, Sampling
from refscene.pipeline.provenance import versions
from refscene.pipeline.stage import Job, Stage
from refscene.pipeline.stages.furnish import furnish
from refscene.robot.model import Robot
from refscene.scene.growth import stable_dump, stable_json
from refscene.scene.problems import explain
from refscene.scene.quantities import (
    FORMAT_1_QUANTITIES,
    Owner,
    quantities_of,
)
from refscene.scene.schema import Scene
from refscene.storage.cache import Cache
from refscene.storage.files import write_text


def sample(job: Job) -> None:
    from refscene.usd.write import write_scene

    config = job.config
    # The converted robot, the textures and the assets depend on their writers alone, so all families share them.
    cache = Cache(config.cache_folder, code_digest(("refscene.usd.write", "refscene.assets.strip")))
    job.say("drawing θ and planning")
    try:
        drawn = draw_twin(config.family, config.streams, config.twin, config.robot, config.cameras)
    except ValidationError as error:
        raise ConfigError(
            f"The family's config gives an impossible scene, in a {error.title}: {explain(error, '')}"
        ) from error
    scene, family = furnish(config, drawn.scene, (job.out / paths.USD).parent, cache), config.family
    labelled = LabelledScene(scene, family.labels(scene.without_physics()))
    labelled.groups(family.partial)  # a table or a probe that does not fit the scene is refused before any rendering
    for _, probes in family.probes:
        labelled.probes(probes)
    labelled.require_within(family.priors(family.objects_told(scene.without_physics())))
    write_text(job.out / paths.SCENE, stable_json(scene) + "\n")
    GroundTruth(
        scene_id=config.scene_id,
        family=scene.family,
        seed=config.seed,
        theta={key: parameter.value for key, parameter in scene.theta.items()},
        parameters=scene.theta,
        fixed=_fixed(scene, config.robot),
        derived=drawn.derived,
        withheld_geometry=drawn.withheld,
        sampling=Sampling(
            **vars(drawn.tally), others={name: Sampling(**vars(t)) for name, t in drawn.other_draws.items()}
        ),
        plans=drawn.plans,
        notes=(*drawn.notes, *(config.robot.repairs if scene.robots else ())),
    ).write(job.out / paths.GROUND_TRUTH)
    job.say("writing the USD")
    write_scene(scene, config.robot, (job.out / paths.USD).parent, cache)


def _fixed(scene: Scene, robot: Robot) -> dict[str, float]:
    """List every physical value of the scene and its robots that is not in θ."""
    spec, values = robot.spec, {}
    holders: dict[Owner, dict[str, Any]] = {
        "body": scene.holders("body"),
        "joint": {joint.name: joint for joint in scene.joints if joint.kind != "fixed"},
        "material": scene.holders("material") | {placement.name: spec.contact for placement in scene.robots},
    }
    for owner, named in holders.items():
        for (name, holder), quantity in product(named.items(), quantities_of(owner)):
            # A later kind that the scene does not use must leave the ground truth's bytes alone.
            is_used = quantity.component is None and quantity.scene_field in stable_dump(holder)
            if quantity in FORMAT_1_QUANTITIES or is_used:
                values[f"{name}.{quantity.name}"] = quantity.read(holder)
    for placement in scene.robots:
        for part, drive in (("arm", spec.arm_drive), ("finger", spec.finger_drive)):
            values[f"{placement.name}.{part}_stiffness"] = drive.stiffness
            values[f"{placement.name}.{part}_damping"] = drive.damping
    return {key: value for key, value in values.items() if key not in scene.theta}


STAGE = Stage(
    "sample",
    sample,
    keys=("seed", "twin", "secret_fingerprint", "family", "camera", "robot", "assets"),
    reads=(),
    writes=(paths.SCENE, paths.GROUND_TRUTH, paths.PHYSICS_USD, *paths.USD_FILES),
    environment=lambda config: versions(["coacd", "manifold3d", "numpy", "pillow", "scipy", "trimesh", "usd-core"]),
    never_runs=("refscene.checks", "refscene.engines", "refscene.render"),
)
