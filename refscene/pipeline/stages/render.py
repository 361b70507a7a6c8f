"""The render stage: render every camera in every state from the saved USD, then run the view gates."""

from functools import cache, partial
from pathlib import Path

from refscene.checks.record import Check, equals, none_of, require
from refscene.config.run_config import RunConfig
from refscene.pipeline import run as paths
from refscene.pipeline.code_digest import code_digest, modules_of
from refscene.pipeline.formats import PosedState, RenderRecord, Verdict, all_pass
from refscene.pipeline.provenance import versions
from refscene.pipeline.run import Run
from refscene.pipeline.source_code import read_source
from refscene.pipeline.stage import NEVER_IN_A_STAGE, Job, Stage
from refscene.render import gates
from refscene.render.gates import REST, Shot
from refscene.render.protocol import View
from refscene.scene.schema import Scene
from refscene.storage.cache import Cache
from refscene.storage.files import scratch_folder
from refscene.storage.hashing import changed_files, hash_tree

_INPUTS = (*paths.USD_FILES, paths.STATES)


def render(job: Job) -> None:
    from refscene.usd.read_visuals import read_visuals

    config, run, folder = job.config, job.run, job.out / paths.RENDERS
    inputs, environment = hash_tree(run.folder, _INPUTS), _environment(config)
    settings, visuals = config.data["renderer"], read_visuals(run.usd)
    renderer = cache(partial(config.renderer.open, run.usd, config.cache_folder, config.threads))

    # Views are costly, so they outlive every change but one to the renderer itself or to this file.
    drawing_code = code_digest(tuple(_renderer_modules(config)), NEVER_IN_A_STAGE)
    view_cache = Cache(config.cache_folder, drawing_code + read_source(Path(__file__)).digest)

    def make(state: PosedState, camera: str, target: Path) -> None:
        renderer().render(camera, state.poses).save(target, camera)

    views, states = _expected_views(config, run), run.states.states
    shots = [(state, camera) for camera in views[REST] for state in views]  # one size at a time suits the denoiser
    for number, (state, camera) in enumerate(shots, start=1):
        job.say(f"view {number} of {len(shots)}, {state}/{camera}, on {environment['backend']}")
        poses = states[state].model_dump(mode="json")["poses"]
        key = [visuals.digest(camera), camera, poses, settings, environment]
        view_cache.provide("views", key, partial(make, states[state], camera), folder / state)
    record = RenderRecord(
        renderer=settings, environment=environment, inputs=inputs, views=views, files=hash_tree(folder)
    )
    record.write(job.out / paths.RENDER_RECORD)

    job.say("checking the views")
    groups = check_views(config, run, folder)
    Verdict.of(groups, hash_tree(job.out, [paths.RENDER_RECORD])).write(job.out / paths.VIEW_VERDICT)
    require(groups)


def _expected_views(config: RunConfig, run: Run) -> dict[str, list[str]]:
    cameras = [name for name, camera in run.scene.cameras.items() if camera.rendered]
    return {state: cameras for state in run.states.states if state == REST or config.demo_views}


def check_origin(config: RunConfig, run: Run, folder: Path) -> list[Check]:
    """Check that the views in `folder` came from the configured renderer, and show this run's present files."""
    record, now = RenderRecord.read(folder / Path(paths.RENDER_RECORD).name), hash_tree(run.folder, _INPUTS)
    settings, expected = config.data["renderer"], _expected_views(config, run)
    return [
        Check.of(
            "provenance",
            "the views are the configured renderer's own",
            equals("renderer", record.renderer.get("name"), config.renderer.name),
            none_of("other_settings", (key for key in settings if record.renderer.get(key) != settings[key])),
            equals("has_every_view", record.views == expected, True),
            none_of("changed_views", changed_files(folder, record.files)),
        ),
        Check.of(
            "staleness",
            "the views show the scene as it is now",
            none_of("changed_inputs", (name for name, _ in record.inputs.items() ^ now.items())),
        ),
    ]


def check_views(config: RunConfig, run: Run, folder: Path) -> dict[str, list[Check]]:
    """Run every gate on the views in `folder`, and return the checks by view and by state."""
    origin = {"renders": check_origin(config, run, folder)}
    if not all_pass(origin):
        return origin
    scene, views = run.scene.without_physics(), _expected_views(config, run)
    files = RenderRecord.read(folder / Path(paths.RENDER_RECORD).name).files
    key = [files, scene.model_dump_json(), config.digest(["family", "validation"]), _environment(config)]

    def make(target: Path) -> None:
        Verdict.of(_gate(config, scene, views, folder), files).write(target / "gates.json")

    with scratch_folder(folder.parent) as scratch:  # seeds that look alike share the verdict, as they do the views
        Cache(config.cache_folder, STAGE.code(config)).provide("view_gates", key, make, scratch / "entry")
        return origin | Verdict.read(scratch / "entry/gates.json").groups


def _gate(config: RunConfig, scene: Scene, views: dict[str, list[str]], folder: Path) -> dict[str, list[Check]]:
    groups = {}
    for state, cameras in views.items():
        shots = [Shot(state, name, scene.cameras[name], View.load(folder / state, name)) for name in cameras]
        for shot in shots:
            checks = groups[f"{state}/{shot.name}"] = [gates.size(shot)]
            if not checks[0].failed:
                checks.append(gates.exposure(shot, config.limits.exposure))
                checks += config.family.check_view(shot, scene, config.limits)
        groups[state] = [gates.views_differ(shots, config.validation.views_differ)]
        groups[state] += config.family.check_state(shots, scene, config.limits)
    return groups


def _renderer_modules(config: RunConfig) -> list[str]:
    return [*modules_of(type(config.renderer)), *config.renderer.loads]


def _environment(config: RunConfig) -> dict[str, str]:
    return config.renderer.environment(config.cache_folder) | versions(["numpy", "pillow", "scipy", "usd-core"])


STAGE = Stage(
    "render",
    render,
    keys=("renderer", "validation", "demo_views"),
    reads=(paths.SCENE, *_INPUTS),
    writes=(paths.RENDERS,),
    environment=_environment,
    loads=_renderer_modules,
    never_runs=(
        "refscene.engines",
        *(f"refscene.checks.{name}" for name in ("arm", "bodies", "joints", "rollout", "trial")),
    ),
)
