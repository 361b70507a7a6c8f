"""The validate stage: load the saved USD in each engine, and run the family's checks."""

from functools import cache
from pathlib import Path

from refscene.checks.record import Check, require
from refscene.checks.trial import Outcome, Trial, engines_agree
from refscene.config.run_config import RunConfig
from refscene.engines.protocol import Engine, Simulation
from refscene.engines.registry import engine_modules, engine_versions, open_engine
from refscene.errors import StageError
from refscene.observe.labelled import LabelledScene
from refscene.pipeline import run as paths
from refscene.pipeline.formats import Checks, PosedState, PosedStates, ValidationRecord, all_pass
from refscene.pipeline.provenance import versions
from refscene.pipeline.stage import Job, Stage
from refscene.render.gates import DEMO, REST
from refscene.scene.pose import Pose
from refscene.scene.values import tidy
from refscene.storage.hashing import hash_tree


class _ReadingOnce:
    """An `Engine` that reads a file once, however often a family's checks load it."""

    def __init__(self, engine: Engine) -> None:
        self.name, self.loader = engine.name, cache(engine.loader)

    def load(self, usd: Path) -> Simulation:
        return self.loader(usd)()


def validate(job: Job) -> None:
    config, run = job.config, job.run
    scene, plans, outcomes = run.scene, run.ground_truth.plans, {}
    layout = config.family.check_layout(scene, config.limits)
    for name in config.engines:
        job.say(f"checking on {name}")
        trial = Trial(_ReadingOnce(open_engine(name, config.isaac.python)), run.usd, scene, config.robot, plans)
        try:
            outcomes[name] = config.family.check(trial, config.limits)
        except StageError as error:
            outcomes[name] = Outcome([Check.broken(config.family.load_check, "the scene loads", str(error))])
        if not any(check.status != "not_applicable" for check in outcomes[name].checks):
            outcomes[name] = Outcome([Check.broken("checks", "the family proves its scene", "It measured nothing.")])
    _store_demo(job, outcomes, LabelledScene(scene, {}).free_bodies)
    groups = {name: outcome.checks for name, outcome in outcomes.items()}
    agreement = [engines_agree(outcomes, config.limits.X1)]
    if config.validation.task == "recorded":
        of_task = config.family.task_checks
        groups = {name: [_waived(c) if c.id in of_task else c for c in checks] for name, checks in groups.items()}
        if any(c.failed and c.id in of_task for outcome in outcomes.values() for c in outcome.checks):
            agreement = list(map(_waived, agreement))  # engines need not agree on how a task fails
    record = ValidationRecord(
        passed=all_pass(groups | {"engines": agreement, "layout": layout}),
        inputs=hash_tree(run.folder, paths.USD_FILES),
        engines={name: Checks(checks=checks) for name, checks in groups.items()},
        agreement=Checks(checks=agreement),
        layout=Checks(checks=layout) if layout else None,
    )
    record.write(job.out / paths.VALIDATION)
    require(record.groups)


def _waived(check: Check) -> Check:
    """Keep the measurements of a failed check of the scripted task, without letting it refuse the scene."""
    reason = f"The scripted task failed, which validation.task=recorded allows: {check.reason}"
    return check.model_copy(update={"status": "not_applicable", "reason": reason}) if check.failed else check


def _store_demo(job: Job, outcomes: dict[str, Outcome], free_bodies: list[str]) -> None:
    """Save each engine's rollout of the scripted task, and the poses that the render stage is to show."""
    folder = job.out / paths.DEMO
    folder.mkdir()
    for name, outcome in outcomes.items():
        if outcome.rollout:
            outcome.rollout.save(folder / f"rollout_{name}.npz", outcome.tracks, free_bodies)
    states = {REST: PosedState(engine=None, time_s=0.0, poses={})}
    engine, first = next(iter(outcomes.items()))
    if (rollout := first.rollout) and not any(check.failed for check in first.checks):
        step = first.demo_step % len(rollout.phases)
        poses = {
            name: Pose(position=tidy(row[:3], 6), orientation=tidy(row[3:], 6))
            for name, row in sorted(zip(rollout.body_names, rollout.poses[step], strict=True))
        }
        states[DEMO] = PosedState(engine=engine, time_s=round((step + 1) * rollout.dt, 6), poses=poses)
    PosedStates(states=states).write(job.out / paths.STATES)


def _environment(config: RunConfig) -> dict[str, str]:
    engines = {package: version for name in config.engines for package, version in engine_versions(name).items()}
    return versions(["numpy", "usd-core"]) | engines


STAGE = Stage(
    "validate",
    validate,
    keys=("family", "robot", "engine", "validation"),
    reads=(paths.SCENE, paths.GROUND_TRUTH, *paths.USD_FILES),
    writes=(paths.DEMO, paths.VALIDATION),
    environment=_environment,
    loads=lambda config: [module for name in config.engines for module in engine_modules(name)],
)
