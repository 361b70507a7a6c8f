"""Run an experiment: review, propose and select in each generation, then freeze the choice, and only then test."""

from collections.abc import Callable
from importlib import import_module
from itertools import combinations
from pathlib import Path
from typing import TypeVar

from refscene import extras
from refscene.agent.chat import CONNECTION
from refscene.agent.harness import Harness
from refscene.config.run_config import RunConfig
from refscene.errors import ConfigError, RunError, unknown
from refscene.improve.bench import SplitPlayer, parent_of, side_path
from refscene.improve.candidates import Change, child_of, value_of
from refscene.improve.lineage import FROZEN, LINEAGE, PAGE, Candidate, Freeze, Generation, Line, Lineage
from refscene.improve.paired import pair
from refscene.improve.plan import ExperimentPlan
from refscene.improve.proposers import PROPOSERS, Brief, Proposals
from refscene.improve.review import Review, review
from refscene.improve.selection import choose, objection
from refscene.pipeline.runner import claimed
from refscene.pipeline.stage import Progress, episode_code
from refscene.report.analysis_page import analysis_page
from refscene.report.pages import templates
from refscene.scene.stored import Stored
from refscene.storage.files import write_json, write_text
from refscene.storage.hashing import hash_data, hash_file, hash_tree

Record = TypeVar("Record", bound=Stored)
SELECTED = "selected.json"


def experiment_folder(config: RunConfig, plan: ExperimentPlan) -> Path:
    """Return an experiment's folder, named by a hash of all that can change a decision: the code, not the cluster."""
    plan_data = plan.model_dump(mode="json", exclude={"model": CONNECTION})
    played = config.extension.model_copy(update={"roots": {}}).sha256
    modules = (import_module(Path(name).stem if name.endswith(".py") else name) for name in config.extension.imports)
    code = [episode_code(config), *(hash_file(Path(module.__file__)) for module in modules if module.__file__)]
    return (
        config.output_root / "experiments" / hash_data([config.sha256, played, plan_data, list(plan.space), code])[:12]
    )


def run_experiment(config: RunConfig, plan: ExperimentPlan, progress: Progress | None = None) -> Lineage:
    """Improve an agent's harness over some generations, and compare the final harnesses on the test split.

    The experiment writes `report.html`, `lineage.json` and `selected.json` to `<output_root>/experiments/<hash>/`. A
    second call, even after a kill, reuses every episode and proposal that is already there.

    Args:
        config: The config of the scenes and the agent. Its harness is the first parent.
        plan: What the candidates may change, and how many generations, candidates and layouts there are.
        progress: An object that is told what the experiment is doing. By default nothing is shown.

    Returns:
        The record of each choice with its evidence, and the results on the test split.

    Raises:
        ConfigError: The config suits no experiment, the plan does not fit the harness, or the layouts vary too little.
        EpisodeError: An episode was lost. The same call plays it again.
        SweepError: Some scenes have no result. The same call tries them again.
        InfrastructureError: The endpoint of the model that proposes candidates failed.
        RunError: An episode cannot be reviewed, or the results contradict the splits or the choice that were frozen.
        UnavailableError: The extra `episodes` is not installed.

    Examples:
        ```python
        import refscene
        from refscene.improve import run_experiment

        config, plan = refscene.load_experiment("experiment=improve", "improve.generations=1")
        lineage = run_experiment(config, plan)
        print(lineage.comparisons[0].text())
        ```
    """
    extras.require("episodes", "An experiment")
    parent, folder, progress = parent_of(config), experiment_folder(config, plan), progress or Progress()
    for name, values in plan.ladders.items():
        for value in set(values) - {value_of(parent, name)}:
            child_of(parent, Change(name=name, value=value), plan)
    for name in set(plan.skills) - parent.skills.keys():
        raise ConfigError(f"improve.skills: {unknown('skill', name, parent.skills)}")
    if config.secret:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    with claimed(folder, progress):
        write_json(
            folder / "config.json", {"format_version": 1, "improve": plan.model_dump(mode="json"), **config.data}
        )
        return _Experiment(SplitPlayer(config, plan, folder, progress), plan, folder, progress).run(parent)


class _Experiment:
    def __init__(self, bench: SplitPlayer, plan: ExperimentPlan, folder: Path, progress: Progress) -> None:
        self._bench, self._plan, self._folder, self._progress = bench, plan, folder, progress
        self._harnesses: dict[str, Harness] = {}

    def run(self, parent: Harness) -> Lineage:
        plan, folder = self._plan, self._folder
        self._require_same("splits.json", self._bench.splits)
        proposers = dict.fromkeys([plan.proposer, "random"] if plan.baseline else [plan.proposer])
        lines = {name: self._line(name, self._kept(parent)) for name in proposers}
        finals = {"parent": parent.sha256} | {name: line.final for name, line in lines.items()}
        self._require_same(FROZEN, Freeze(harnesses=finals))
        self._harnesses[finals[plan.proposer]].save(folder / SELECTED)
        test_results = {
            name: self._bench.play(self._harnesses[sha256], "test")[0].model_copy(update={"name": name})
            for name, sha256 in finals.items()
        }
        lineage = Lineage(
            parent=parent.sha256,
            parent_note=parent.note,
            lines=lines,
            test={name: side.summary for name, side in test_results.items()},
            comparisons=[pair(first, second) for first, second in combinations(test_results.values(), 2)],
            files=hash_tree(folder, ["splits.json", FROZEN, SELECTED, "harnesses", "results", "reviews", "proposals"]),
        )
        lineage.write(folder / LINEAGE)
        write_text(
            folder / PAGE, templates().get_template("improve.html").render(lineage=lineage, splits=self._bench.splits)
        )
        return lineage

    def _kept(self, harness: Harness) -> Harness:
        self._harnesses[harness.sha256] = harness
        harness.save(self._folder / f"harnesses/{harness.sha256[:12]}.json")
        return harness

    def _once(self, path: str, kind: type[Record], make: Callable[[], Record]) -> Record:
        """Read a stored record, and make it first if there is none. A model would not give the same reply twice."""
        if not (self._folder / path).exists():
            make().write(self._folder / path)
        return kind.read(self._folder / path)

    def _require_same(self, path: str, record: Stored) -> None:
        if self._once(path, type(record), lambda: record) != record:
            raise RunError(
                f"{self._folder / path} is frozen, and the evidence now leads elsewhere. Use another output_root."
            )

    def _line(self, proposer: str, parent: Harness) -> Line:
        """Run all the generations of one proposer."""
        generations: list[Generation] = []
        for number in range(1, self._plan.generations + 1):
            tried = [
                candidate.change
                for earlier in generations
                if earlier.parent == parent.sha256
                for candidate in earlier.candidates
            ]
            generations.append(self._generation(proposer, number, parent, tried))
            parent = self._harnesses[generations[-1].chosen]
        return Line(generations=generations)

    def _generation(self, proposer: str, number: int, parent: Harness, tried: list[Change]) -> Generation:
        bench, reviews, path = self._bench, f"reviews/{parent.sha256[:12]}", f"proposals/{proposer}-{number}.json"
        found = (
            None
            if proposer == "random"
            else self._once(f"{reviews}/review.json", Review, lambda: self._review(parent, self._folder / reviews))
        )
        brief = Brief(parent, self._plan, number, tried, found, self._folder / reviews)
        candidates = []
        for change in self._once(path, Proposals, lambda: PROPOSERS[proposer](brief)).changes:
            child = self._kept(child_of(parent, change, self._plan))
            paired = pair(bench.play(parent, "selection")[0], bench.play(child, "selection")[0])
            result_paths = (side_path(parent.sha256, "selection"), side_path(child.sha256, "selection"))
            candidates.append(
                Candidate(
                    change=change,
                    harness=child.sha256,
                    comparison=paired,
                    sides=result_paths,
                    objection=objection(paired),
                )
            )
        best = choose([candidate.comparison for candidate in candidates])
        offered = ", ".join(str(candidate.change) for candidate in candidates) or "no candidate"
        outcome = "keeps its parent" if best is None else f"selects {candidates[best].change}"
        self._progress.note(f"{proposer}, generation {number}: {outcome}, of {offered}.")
        return Generation(
            parent=parent.sha256,
            review=reviews if found else None,
            development=bench.play(parent, "development")[0].summary if found else None,
            proposals=path,
            candidates=candidates,
            chosen=parent.sha256 if best is None else candidates[best].harness,
        )

    def _review(self, parent: Harness, folder: Path) -> Review:
        scenes = {layout.scene_id for layout in self._bench.splits.members["development"]}
        takes = self._bench.play(parent, "development")[1]
        found, analysis = review(takes, parent.sha256, scenes, folder, pictures=self._plan.proposer == "model")
        write_text(folder / "analysis.html", analysis_page(analysis, folder))
        return found
