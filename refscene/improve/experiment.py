"""Development, review, candidates and selection for each generation. Then the freeze, and only then the test."""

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
    """By all that can change a decision, the code included. The cluster cannot."""
    own = plan.model_dump(mode="json", exclude={"model": CONNECTION})
    played = config.extension.model_copy(update={"roots": {}}).sha256
    modules = (import_module(Path(name).stem if name.endswith(".py") else name) for name in config.extension.imports)
    code = [episode_code(config), *(hash_file(Path(module.__file__)) for module in modules if module.__file__)]
    return config.output_root / "experiments" / hash_data([config.sha256, played, own, list(plan.space), code])[:12]


def run_experiment(config: RunConfig, plan: ExperimentPlan, progress: Progress | None = None) -> Lineage:
    """Called again, after a kill too, it keeps every episode and proposal that it has."""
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
        proposers = dict.fromkeys([plan.proposer, *["random"] * plan.baseline])
        lines = {name: self._line(name, self._kept(parent)) for name in proposers}
        finals = {"parent": parent.sha256} | {name: line.final for name, line in lines.items()}
        self._require_same(FROZEN, Freeze(harnesses=finals))
        self._harnesses[finals[plan.proposer]].save(folder / SELECTED)
        sides = {
            name: self._bench.play(self._harnesses[sha256], "test")[0].model_copy(update={"name": name})
            for name, sha256 in finals.items()
        }
        lineage = Lineage(
            parent=parent.sha256,
            parent_note=parent.note,
            lines=lines,
            test={name: side.summary for name, side in sides.items()},
            comparisons=[pair(first, second) for first, second in combinations(sides.values(), 2)],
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
        """What is stored stands, since a model would not say the same again."""
        if not (self._folder / path).exists():
            make().write(self._folder / path)
        return kind.read(self._folder / path)

    def _require_same(self, path: str, record: Stored) -> None:
        if self._once(path, type(record), lambda: record) != record:
            raise RunError(
                f"{self._folder / path} is frozen, and the evidence now leads elsewhere. Use another output_root."
            )

    def _line(self, proposer: str, parent: Harness) -> Line:
        generations: list[Generation] = []
        for number in range(1, self._plan.generations + 1):
            tried = [
                own.change for earlier in generations if earlier.parent == parent.sha256 for own in earlier.candidates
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
            sides = (side_path(parent.sha256, "selection"), side_path(child.sha256, "selection"))
            candidates.append(
                Candidate(
                    change=change, harness=child.sha256, comparison=paired, sides=sides, objection=objection(paired)
                )
            )
        best = choose([candidate.comparison for candidate in candidates])
        offered = ", ".join(str(own.change) for own in candidates) or "no candidate"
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
