"""Put the replies of some studies beside the truth, in one group for each agent and condition."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from refscene.engines.registry import EngineChoice
from refscene.errors import SetError
from refscene.scoring.judge import as_estimate, simulate
from refscene.scoring.question import Question
from refscene.scoring.results import SceneScore
from refscene.scoring.skill import Estimate, Marks, prior_interval
from refscene.scoring.submission import Submission
from refscene.sets.answer_key import ANSWER_KEYS, AnswerKey, find_answer_key
from refscene.sets.score import TIMEOUT_S, exported_questions, require_bundle, require_one_protocol
from refscene.storage.files import user_path
from refscene.studies.store import SCENES, Agent, Reply, Series, Study

PRIOR = Agent(name="prior", kind="baseline")


@dataclass
class Entry:
    """One scored answer: its scene, its values, and the reply that it came from, which the prior does not have."""

    question: Question
    values: Estimate
    reply: Reply | None = None
    study: Study | None = None
    simulated: SceneScore | None = None
    """The score of a rebuilt scene."""


@dataclass
class Group:
    """All the answers of one agent under one condition."""

    agent: Agent
    condition: str
    held_out: bool = True
    entries: list[Entry] = field(default_factory=list)
    failed: int = 0
    """The number of calls that a provider failed, which are not scored."""

    @cached_property
    def questions(self) -> dict[str, Question]:
        """The scenes that have an answer, by scene id."""
        return {entry.question.record.scene_id: entry.question for entry in self.entries}

    @cached_property
    def marks(self) -> Marks:
        index = {scene_id: number for number, scene_id in enumerate(self.questions)}
        answers = [(index[entry.question.record.scene_id], entry.values) for entry in self.entries]
        return Marks(list(self.questions.values()), answers)

    @cached_property
    def replies(self) -> list[Reply]:
        return [entry.reply for entry in self.entries if entry.reply]

    @property
    def outcomes(self) -> Counter[str]:
        return Counter(entry.reply.outcome if entry.reply else "answered" for entry in self.entries) + Counter(
            failed=self.failed
        )


def gather(folders: Sequence[str | Path], answer_keys: Sequence[str | Path], engine: str) -> list[Group]:
    """Read the studies and their answer keys, simulate the rebuilt scenes, and add a group for the prior."""
    studies = {study.folder: study for study in map(Study, folders)}.values()
    keys, groups = _AnswerKeys(answer_keys), dict[tuple[str, str], Group]()
    seen: dict[tuple[str, str, int], list[Reply]] = defaultdict(list)
    for study in studies:
        for series in study.series():
            if not (replies := study.current(series)):
                continue
            (questions, held_out), stem = keys.questions(study, series), series.stem
            group = groups.setdefault((series.agent.sha256, series.condition), Group(series.agent, series.condition))
            group.held_out &= held_out
            for _, reply in sorted(replies.items()):
                if len(studies) > 1:  # one may be a copy of another, which was continued
                    if reply in (earlier := seen[stem, reply.package, reply.repeat]):
                        continue
                    earlier.append(reply)
                question = questions.get(reply.package)
                if (
                    not question
                    or question.record.observations[series.condition].observation_sha256 != reply.observation_sha256
                ):
                    raise SetError(
                        f"In {study.folder}, {series.agent.name} was asked about a package {reply.package} that is not "
                        "the one in the answer key. Was the export changed?"
                    )
                if reply.outcome == "failed":
                    group.failed += 1
                else:
                    group.entries.append(Entry(question, reply, reply, study))
    if not groups:
        raise SetError("There is no reply to score. Run `refscene evaluate` first.")
    require_one_protocol({id: q for group in groups.values() for id, q in group.questions.items()})
    _simulate([entry for group in groups.values() for entry in group.entries], engine)
    return [*groups.values(), *_priors(groups.values())]


class _AnswerKeys:
    """The answer keys that the user names, and those that are found near a study, its export or the working folder."""

    def __init__(self, named: Sequence[str | Path]) -> None:
        paths = list(map(user_path, named))
        self._folders = [path for path in paths if path.is_dir()]
        self._read = dict(self._open(path) for path in paths if not path.is_dir())

    @staticmethod
    def _open(path: Path) -> tuple[str, tuple[dict[str, Question], bool]]:
        key = AnswerKey.read(path)
        return key.export_id, (exported_questions(key, path), key.held_out)

    def questions(self, study: Study, series: Series) -> tuple[dict[str, Question], bool]:
        """Return the questions of a series' export by package, and whether that export is held out."""
        if (id := series.export_id) not in self._read:
            roots = [
                *self._folders,
                Path.cwd(),
                study.folder.parent,
                (study.folder / series.export_folder).resolve().parent,
            ]
            direct = (folder / f"{id}.json" for folder in self._folders)
            if path := next(filter(Path.is_file, direct), None) or find_answer_key(id, roots):
                self._read.update([self._open(path)])
        if id not in self._read:
            raise SetError(
                f"The answer key of an export in {study.folder} is not near it. "
                f"Give its path: --answer-key .../{ANSWER_KEYS}/{id}.json"
            )
        return self._read[id]


def _simulate(entries: Sequence[Entry], engine: str) -> None:
    """Score each rebuilt scene by simulation, and take its values of θ for its estimate."""
    rebuilt = [(e, e.study.folder / SCENES / e.reply.scene) for e in entries if e.study and e.reply and e.reply.scene]
    if not rebuilt:
        return
    EngineChoice.model_construct(names=(engine,)).resolve()
    for question in {entry.question.bundle: entry.question for entry, _ in rebuilt}.values():
        require_bundle(question)
    tasks = [(entry.question, Submission(scene=path)) for entry, path in rebuilt]
    for (entry, _), score in zip(rebuilt, simulate(tasks, engine, TIMEOUT_S, None), strict=True):
        entry.simulated, entry.values = score, as_estimate(score, None)


def _priors(groups: Iterable[Group]) -> Iterable[Group]:
    """Answer each scene that any agent answered with the prior's medians and its central 90%."""
    priors, seen = dict[str, Group](), set[tuple[str, str]]()
    for group in groups:
        for scene_id, question in group.questions.items():
            if question.withheld and (group.condition, scene_id) not in seen:
                seen.add((group.condition, scene_id))
                prior = priors.setdefault(group.condition, Group(PRIOR, group.condition))
                prior.held_out &= group.held_out
                intervals = {key: prior_interval(question.record.priors[key]) for key in question.counted}
                prior.entries.append(Entry(question, Submission(question.baseline, intervals)))
    return priors.values()
