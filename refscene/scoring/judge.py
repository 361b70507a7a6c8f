"""Score each scene's answer. What needs an engine is done in other processes, which may hang or crash."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from refscene.errors import AnswerError, RunError, WorkerError
from refscene.processes.pool import in_workers, usable_cores
from refscene.processes.worker import Program, Worker
from refscene.scoring.answers import Answers
from refscene.scoring.question import Question, scale_of
from refscene.scoring.results import WORST, Behaviour, RebuiltScore, SceneScore, Scores, Status
from refscene.scoring.skill import Marks
from refscene.scoring.submission import Submission
from refscene.scoring.summary import summarise

_TRUE_SCENE_S = 600.0
_LEAST = 1e-6
"""The value that replaces a rebuilt joint's damping or friction of zero, which has no logarithm."""


def judge(
    questions: Mapping[str, Question],
    answers: Answers,
    *,
    held_out: bool,
    engine: str | None,
    timeout_s: float,
    workers: int | None,
) -> Scores:
    """Score the answer to each question, and summarise the scores. With no engine, only θ is scored."""
    tasks = [(question, answers.by_id.get(id)) for id, question in questions.items()]
    scenes = simulate(tasks, engine, timeout_s, workers) if engine else [score_theta(*task) for task in tasks]
    estimates = [as_estimate(scene, answer) for scene, (_, answer) in zip(scenes, tasks, strict=True)]
    marks = Marks(list(questions.values()), list(enumerate(estimates)))
    scenes = [_with_skill(scene, marks.of_answer(index), estimates[index]) for index, scene in enumerate(scenes)]
    return Scores(
        condition=tasks[0][0].condition,
        held_out=held_out,
        engine=engine,
        protocols={question.record.family: question.record.protocol.sha256 for question in questions.values()},
        counts=Counter(scene.status for scene in scenes),
        strays=answers.strays,
        summary=summarise(scenes),
        scenes=dict(zip(questions, scenes, strict=True)),
        skill=marks.skill,
        answered=marks.answered,
        calibration=marks.calibration,
    )


def simulate(
    tasks: Sequence[tuple[Question, Submission | None]], engine: str, timeout_s: float, workers: int | None
) -> list[SceneScore]:
    """Score answers for their θ, their behaviour and, if they are rebuilt scenes, their geometry."""
    programs = [Program.of_module("refscene.scoring.worker", engine)] * (workers or usable_cores())
    return in_workers(programs, tasks, partial(_score_in_worker, timeout_s))


def as_estimate(scene: SceneScore, answer: Submission | None) -> Submission:
    """Return an answer's estimate, which for a rebuilt scene holds the values that were read from that scene."""
    values = {key: score.estimate for key, score in scene.theta.items() if score.estimate is not None}
    return Submission(values, answer.intervals if answer else {})


def _with_skill(scene: SceneScore, skills: Mapping[str, float], answer: Submission) -> SceneScore:
    theta = {
        key: score.model_copy(update={"skill": skills.get(key), "interval": answer.intervals.get(key)})
        for key, score in scene.theta.items()
    }
    return scene.model_copy(update={"theta": theta})


def score_theta(question: Question, answer: Submission | None) -> SceneScore:
    """Score an answer's θ, without simulating anything."""
    status: Status = "scored"
    if answer and answer.problem:
        status = "invalid"
    elif not answer or not (answer.scene or answer.estimate.keys() & question.withheld or not question.withheld):
        status = "missing"
    return SceneScore(
        scene_id=question.record.scene_id,
        family=question.record.family,
        twin_of=question.record.twin_of,
        status=status,
        message=answer.problem if answer else None,
        is_rebuilt=bool(answer and answer.scene),
        theta=question.score(answer.estimate if answer else {}),
        outcome=answer.outcome if answer else None,
        notes=answer.notes if answer else [],
    )


def _score_in_worker(timeout_s: float, worker: Worker, task: tuple[Question, Submission | None]) -> SceneScore:
    """Score an answer in a worker, for its behaviour and, if it is a rebuilt scene, for its θ and geometry."""
    question, answer = task
    score, probes = score_theta(question, answer), dict.fromkeys(question.record.scored_probes, WORST)
    try:
        _ask(worker, "open", str(question.bundle), _TRUE_SCENE_S)
        baseline = _ask(worker, "estimate", question.baseline, _TRUE_SCENE_S)["probes"]
    except (AnswerError, WorkerError) as error:
        raise RunError(f"The true scene {question.bundle} could not be simulated: {error}") from error
    changes: dict[str, Any] = {}
    try:
        if answer and answer.scene:
            source = {"file": str(answer.scene.resolve())} if isinstance(answer.scene, Path) else {"json": answer.scene}
            reply = _ask(worker, "rebuilt", source, timeout_s)
            theta = {k: max(v, _LEAST) if scale_of(k) == "log" else v for k, v in reply["theta"].items()}
            changes = {"rebuilt": RebuiltScore(**reply["rebuilt"]), "theta": question.score(theta)}
            probes = reply["probes"]
        elif answer and score.status == "scored":
            probes = _ask(worker, "estimate", question.completed(answer.estimate), timeout_s)["probes"]
    except (AnswerError, WorkerError) as error:
        scene = answer.scene if answer else None
        name = (
            scene.name if isinstance(scene, Path) else "The rebuilt scene" if scene else "The scene with this estimate"
        )
        changes = {
            "status": error.cause if isinstance(error, WorkerError) else "invalid",
            "message": f"{name}: {error}",
        }
    if probes:
        errors = {"error": fmean(probes.values()), "baseline_error": fmean(baseline.values())}
        changes["behaviour"] = Behaviour(**errors, probes=probes)
    return score.model_copy(update=changes)


def _ask(worker: Worker, name: str, argument: Any, timeout_s: float) -> Any:
    reply = worker.ask([name, argument], timeout_s)
    if "problem" in reply:
        raise AnswerError(reply["problem"][:2000])
    return reply
