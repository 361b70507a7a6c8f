"""Find out whether a task needs θ, by playing policies on a scene's twins and replaying their actions on others."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import Field

from refscene.config.parsing import parse
from refscene.config.run_config import RunConfig
from refscene.episodes.config import ExtensionConfig
from refscene.episodes.extensions.benchmark import BenchmarkConfig
from refscene.episodes.policies.policy import ExpertConfig, PolicyConfig, ReferenceConfig
from refscene.episodes.simulation.control import Request
from refscene.episodes.simulator import EpisodeScene, Simulator
from refscene.episodes.tasks.certificate import Certificate, PolicyRecord
from refscene.episodes.tasks.results import EpisodeResult
from refscene.episodes.tasks.summary import Summary
from refscene.errors import ConfigError, EpisodeError, GateError
from refscene.pipeline.episode_scenes import engine_for, prepare_scene
from refscene.pipeline.runner import make_scene
from refscene.pipeline.stage import Progress
from refscene.scene.values import Frozen
from refscene.storage.hashing import hash_data

_STAGE = "episodes"
_COAST_S = 3.0
"""How much longer than its recording a replay runs, since things may come to rest later under another θ."""


class CertificatePlan(Frozen):
    """The `certificate` section of a config."""

    twins: Annotated[int, Field(strict=True, ge=2, le=10_000)] = 24
    replays: Annotated[int, Field(strict=True, ge=1)] = 2


@dataclass
class _Played:
    result: EpisodeResult
    requests: dict[int, list[Request]] = field(default_factory=dict)
    """The requests that were dispatched, by their physics step."""


class _Noting(Simulator):
    """A simulator that keeps the requests of its current episode, and can play another episode's."""

    noted: dict[int, list[Request]]

    def dispatch(self, requests: Sequence[Request]) -> None:
        self.noted.setdefault(self.world.steps, []).extend(requests)
        super().dispatch(requests)

    def lead(self, episode: int) -> _Played:
        self.noted = {}
        result = self.play(episode, self.extensions[0])
        if not result.counts:
            raise EpisodeError(f"An episode cannot be counted: {result.detail or result.end_reason}")
        return _Played(result, self.noted)

    def replay(self, played: _Played) -> EpisodeResult:
        self.begin(played.result.episode)
        limit_s = min(played.result.duration_s + _COAST_S, max(self.task.timeout_s, played.result.duration_s))
        while not self.ending:
            super().dispatch(played.requests.get(self.world.steps, ()))
            self.step()
            if self.judge.success or self.world.time_s >= limit_s:
                self.end("success" if self.judge.success else "timeout")
        return self.finish()


def certify(config: RunConfig, twins: int = 24, replays: int = 2, progress: Progress | None = None) -> Certificate:
    """Measure whether a scene's task needs θ, and how much of each policy's success depends on it.

    The task's expert, its reference policies and the benchmark's own policy are played on twins of the scene, each of
    which is validated. Twins share their starts, so the actions of a success can be played again on other twins. What
    they still achieve there needed no knowledge of θ. The certificate is also written under `outputs/certificates`.

    Args:
        config: A config with a benchmark, as by `experiment=certificate`.
        twins: How many twins to play, counting up from the config's `twin`.
        replays: On how many other twins each success is replayed.
        progress: A `refscene.pipeline.stage.Progress` to report to. By default nothing is shown.

    Raises:
        ConfigError: The config has no benchmark, has other extensions, or names a stored run or several seeds.
        GateError: Fewer than two twins pass their gates.
        EpisodeError: An episode was lost to a fault that is not the policy's.

    Examples:
        ```python
        import refscene

        print(refscene.certify(refscene.load_config("experiment=certificate", "seed=7"), twins=12).text())
        ```
    """
    plan, benchmark = (
        parse(CertificatePlan, {"twins": twins, "replays": replays}, "certificate"),
        config.extension.leader,
    )
    others = {each.stereotype for each in config.extension.enabled.values()} - {"benchmark", "data_collect"}
    if not isinstance(benchmark, BenchmarkConfig) or others or config.extension.run or config.batch > 1:
        raise ConfigError("A certificate is of one seed, with a benchmark alone. Use experiment=certificate.")
    progress, scenes, refused = progress or Progress(), dict[int, EpisodeScene](), []
    for twin in range(config.twin, config.twin + plan.twins):
        progress.doing(_STAGE, f"validating twin {twin}")
        try:
            scenes[twin] = prepare_scene(each := config.with_twin(twin), make_scene(each), Progress())
        except GateError:
            refused.append(twin)
            if len(refused) > plan.twins - 2:
                raise
    task, policies = next(iter(scenes.values())).task, dict[str, PolicyConfig]()
    if not benchmark.goals:  # the task's own policies know nothing of other goals
        policies = {"expert": ExpertConfig()} if task.expert else {}
        policies |= {name: ReferenceConfig(name=name) for name in task.references}
    if not (policies and benchmark.policy in policies.values()):
        policies["policy"] = benchmark.policy
    records = {}
    for name, policy in policies.items():
        own = benchmark.model_copy(update={"policy": policy, "in_process": benchmark.in_process or name != "policy"})
        entries = {key: own if each is benchmark else each for key, each in config.extension.enabled.items()}
        extension = config.extension.model_copy(update={"extension_cfg_dict": entries})
        records[name] = _record(name, list(scenes.values()), extension, plan.replays, progress)
    certificate = Certificate(
        scene_id=config.scene_id,
        task=task.name,
        engine=engine_for(config),
        twins=list(scenes),
        refused=refused,
        policies=records,
    )
    certificate.write(path_of(config, plan))
    return certificate


def path_of(config: RunConfig, plan: CertificatePlan) -> Path:
    """Return the file of a certificate."""
    digest = hash_data([config.extension.sha256, plan.model_dump()])[:8]
    return config.output_root / "certificates" / f"{config.scene_id}-{digest}.json"


def _record(
    name: str, scenes: list[EpisodeScene], extension: ExtensionConfig, replays: int, progress: Progress
) -> PolicyRecord:
    played: list[list[_Played]] = []
    for index, scene in enumerate(scenes):
        progress.doing(_STAGE, f"{name}, on twin {index + 1} of {len(scenes)}")
        with _Noting(scene, extension) as sim:
            played.append(list(map(sim.lead, sim.extensions[0].episodes())))
    replayed: dict[int, list[EpisodeResult]] = defaultdict(list)
    for index, scene in enumerate(scenes):
        progress.doing(_STAGE, f"replays of {name}, on twin {index + 1} of {len(scenes)}")
        with _Noting(scene, extension) as sim:
            for source in ((index - back) % len(scenes) for back in range(1, min(replays + 1, len(scenes)))):
                replayed[source] += [sim.replay(each) for each in played[source] if each.result.success]
    results = [[each.result for each in episodes] for episodes in played]
    return PolicyRecord(summary=Summary.of(results), replayed=Summary.of(list(replayed.values())))
