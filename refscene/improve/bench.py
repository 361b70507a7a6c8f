"""Play a harness on a split. Each play is a sweep, so it fans out by `cluster` and keeps the episodes it finished."""

import copy
from pathlib import Path
from typing import Any

from refscene.agent.harness import Harness
from refscene.agent.policy import AgentConfig
from refscene.config.cluster import Local
from refscene.config.run_config import RunConfig
from refscene.episodes.extensions.benchmark import BenchmarkConfig
from refscene.episodes.tasks.results import Split
from refscene.episodes.tasks.take import Episodes
from refscene.errors import ConfigError, EpisodeError, SweepError, plural
from refscene.improve.compared_episodes import Side, side_of_sweep
from refscene.improve.layouts import Splits, choose_layouts
from refscene.improve.plan import ExperimentPlan
from refscene.pipeline.stage import Progress
from refscene.sweeps.executor import run_sweep
from refscene.sweeps.record import Sweep

_RECORD_FPS, _REVIEWED_WIDTH = 5, 320


def parent_of(config: RunConfig) -> Harness:
    """Return the harness that an experiment starts from. A config that suits no experiment raises `ConfigError`."""
    leader = config.extension.leader
    if not (isinstance(leader, BenchmarkConfig) and type(leader.policy) is AgentConfig):
        raise ConfigError("An experiment improves the agent's harness, so it needs extension=agent.")
    if (
        config.batch != 1
        or config.extension.run
        or any(extension.stereotype == "record" for extension in config.extension.enabled.values())
    ):
        raise ConfigError(
            "An experiment makes its own scenes and recordings. Leave out batch, extension.run and record."
        )
    return leader.policy.harness


class SplitPlayer:
    """An experiment's validated layouts, and the means to play any harness on one split of them."""

    def __init__(self, config: RunConfig, plan: ExperimentPlan, folder: Path, progress: Progress) -> None:
        self._config, self._plan, self._folder, self._progress = config, plan, folder, progress
        self._played: dict[tuple[str, Split], tuple[Side, list[Episodes]]] = {}
        self._tasks = plan.tasks or ("",)
        self.splits = self._validated_layouts()

    def _sweep(self, configs: list[RunConfig]) -> Sweep:
        """Run a sweep. Progress is shown only on a cluster, whose jobs wait in a queue and outlive the command."""
        return run_sweep(configs, progress=None if isinstance(self._config.cluster, Local) else self._progress)

    def _data(self, task: str) -> dict[str, Any]:
        data = copy.deepcopy(self._config.data)
        data["family"] |= {"task": task} if task else {}
        return data

    def _validated_layouts(self) -> Splits:
        """Choose the layouts and validate their scenes, replacing any that fails a gate until all pass."""
        bare = {
            task: RunConfig.from_data(self._data(task) | {"extension": {}, "until": "validate"}) for task in self._tasks
        }
        failed: set[str] = set()
        while True:
            splits = choose_layouts(bare, self._plan.layouts, failed)
            layouts = [layout for members in splits.members.values() for layout in members]
            self._progress.doing("layouts", f"validating {plural(len(layouts), 'scene')}")
            sweep = self._sweep([bare[layout.task].with_seed(layout.seed) for layout in layouts])
            gated = {
                layout.scene_id
                for layout, outcome in zip(layouts, sweep.outcomes, strict=True)
                if outcome.cause == "gate"
            }
            if not gated:
                _require_passed(sweep)
                return splits
            failed |= gated

    def play(self, harness: Harness, split: Split) -> tuple[Side, list[Episodes]]:
        """Play a harness on a split, unless it has played there already. Return its results and its takes."""
        if (key := (harness.sha256, split)) not in self._played:
            name, layouts = harness.sha256[:12], self.splits.members[split]
            self._progress.doing("episodes", f"{name} on {len(layouts)} {split} layouts")
            configs = {task: self._config_for(task, harness, split) for task in self._tasks}
            sweep = self._sweep([configs[layout.task].with_seed(layout.seed) for layout in layouts])
            side = side_of_sweep(name, sweep)
            side.write(self._folder / side_path(harness.sha256, split))
            _require_passed(sweep)
            for unit in side.units:
                # An episode whose physics diverged would diverge again, so it only voids its comparisons.
                if not (unit.result and (unit.result.counts or unit.result.end_reason == "diverged")):
                    why = unit.result.detail or unit.result.end_reason if unit.result else "it is missing"
                    raise EpisodeError(
                        f"An episode of {name} was lost, which voids its comparisons: {why}\n"
                        "The same command plays it again."
                    )
                if unit.result.identity != harness.sha256:
                    raise EpisodeError(f"{sweep.folder} has an episode of another harness.")
            self._played[key] = side, list(filter(None, map(sweep.episodes, range(len(layouts)))))
        return self._played[key]

    def _config_for(self, task: str, harness: Harness, split: Split) -> RunConfig:
        """Build the config that plays a harness on one task of a split. Development episodes are also recorded."""
        data = self._data(task)
        extension, entries = data["extension"], data["extension"]["extension_cfg_dict"]
        # Putting the experiment's folder among the roots keeps it from resuming another experiment's episodes.
        extension |= {"split": split, "resume": True, "roots": {"experiment": str(self._folder)}}
        for entry in filter(None, entries.values()):
            if entry["stereotype"] == "benchmark" and entry["enable"]:
                entry["policy"]["harness"] = harness.model_dump(mode="json")
        if split == "development":
            cameras = [
                {"stereotype": "sensor_observer", "name": name, "width": _REVIEWED_WIDTH, "observe_rgb": True}
                for name in (harness.cameras if self._plan.proposer == "model" else ())
            ]
            entries["reviewed"] = {"stereotype": "data_collect", "observer_cfgs": cameras}
            entries["record"] = {
                "stereotype": "record",
                "data_collector_name": "reviewed",
                "backend_root_path": "experiment://recordings",
                "record_fps": _RECORD_FPS,
                "postprocess_list": ["preview_video"] if cameras else [],
            }
        return RunConfig.from_data(data)


def side_path(harness: str, split: Split) -> str:
    """Return the path of a harness's results on a split, relative to the experiment's folder. `harness` is its hash."""
    return f"results/{split}/{harness[:12]}.json"


def _require_passed(sweep: Sweep) -> None:
    if failures := sweep.failures(sweep.outcomes):
        again = f"No decision rests on missing episodes. The same command tries again. The logs are in {sweep.folder}"
        raise SweepError("\n".join(["Some scenes have no result:", *failures, again]))
