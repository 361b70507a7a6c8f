"""Score answers against a run, a set of runs, or an export's answer key."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from refscene.engines.registry import EngineChoice
from refscene.errors import AnswerError, ConfigError, RunError, SetError
from refscene.observe.protocol import Lock
from refscene.pipeline.run import BUNDLE
from refscene.scoring.answers import read_answers
from refscene.scoring.judge import judge
from refscene.scoring.question import Question
from refscene.scoring.results import Scores
from refscene.sets.adding import add_condition
from refscene.sets.answer_key import ANSWER_KEYS, SHEET, AnswerKey, ExportSheet, find_answer_key
from refscene.sets.reference import Reference
from refscene.sets.store import ReferenceStore
from refscene.storage.files import read_json, user_path

TIMEOUT_S = 60.0


def score(
    truth: str | Path | ReferenceStore,
    answers: str | Path,
    *,
    condition: str | None = None,
    behaviour: bool | None = None,
    engine: str = "mujoco",
    timeout_s: float = TIMEOUT_S,
    workers: int | None = None,
) -> Scores:
    """Score an agent's estimates or rebuilt scenes against the truth.

    A missing answer is counted as a failure, and so is a bad one in a folder of answers. The guide to scoring defines
    each measure.

    Args:
        truth: An export, its answer key, a `ReferenceStore`, or a path that a `ReferenceStore` takes.
        answers: A folder with an answer for each scene, such as `<id>.json`; a CSV or JSONL file with a row for
            each scene; or the answer to a single scene. An answer may be a model's whole reply.
        condition: The condition that the agent answered under. An export has its own. For runs, the default is
            `two_views-none`, or else the first published condition that discloses nothing, or else the first.
        behaviour: Whether to simulate each answer and score its motion. By default that is done for a single scene,
            and whenever an answer is a rebuilt scene.
        engine: The engine that simulates the answers.
        timeout_s: The time that one answer may take to be read and simulated, in seconds.
        workers: The number of processes that simulate. By default there is one for each core.

    Raises:
        AnswerError: `answers` cannot be read or answers none of the scenes, or the condition leaves nothing to
            estimate.
        ConfigError: An argument is out of range, or `behaviour` is False although an answer is a rebuilt scene.
        SetError: An export's answer key is not found, the export is of another condition, or a run is unfinished.
        RunError: A true scene is missing or changed, or was not published under the condition.
        ProtocolError: The scenes were made under different protocols, or under another than this refscene has.
        UnavailableError: The engine is needed, and is unknown or not installed.

    Examples:
        ```python
        scores = refscene.score("for_agent", "answers", behaviour=True)
        print(scores.skill, scores.counts)
        print(scores.summary["behaviour"].error)
        ```
    """
    if not 0 < timeout_s <= 86_400 or (workers is not None and workers < 1):
        raise ConfigError("The timeout must be above 0 s and at most a day, and there must be at least one worker.")
    aliases: dict[str, str] = {}
    if not isinstance(truth, ReferenceStore) and (path := answer_key_of(user_path(truth))):
        key = AnswerKey.read(path)
        if condition not in (None, key.condition):
            raise SetError(f"This export is of {key.condition}, not of {condition}.")
        questions, held_out = exported_questions(key, path), key.held_out
    else:
        store = truth if isinstance(truth, ReferenceStore) else ReferenceStore(truth)
        questions, held_out, aliases = _stored(store, condition), store.held_out, _aliases(store)
    require_one_protocol(questions)
    found = read_answers(user_path(answers), questions, aliases)
    rebuilding = any(answer.scene for answer in found.by_id.values())
    if not rebuilding and not any(question.withheld for question in questions.values()):
        condition_name = next(iter(questions.values())).condition
        raise AnswerError(
            f"{condition_name} discloses all of θ, so there is no estimate to score: only a rebuilt scene."
        )
    if rebuilding and behaviour is False:
        raise ConfigError("Rebuilt scenes are always simulated, so their behaviour cannot be left out.")
    simulated = rebuilding or (len(questions) == 1 if behaviour is None else behaviour)
    if simulated:
        EngineChoice.model_construct(names=(engine,)).resolve()
        for question in questions.values():
            require_bundle(question)
    chosen = engine if simulated else None
    return judge(questions, found, held_out=held_out, engine=chosen, timeout_s=timeout_s, workers=workers)


def answer_key_of(path: Path) -> Path | None:
    """Return `path` if it is an answer key, the key's path if it is an export, and None otherwise."""
    folder = path.parent if path.name == SHEET else path
    if (folder / SHEET).is_file():
        export_id = ExportSheet.read(folder / SHEET).export_id
        if key := find_answer_key(export_id, [Path.cwd(), folder.parent]):
            return key
        raise SetError(
            f"The answer key of {folder} is not near it. Give its path in place of the export's: "
            f".../{ANSWER_KEYS}/{export_id}.json"
        )
    try:
        return path if "export_id" in read_json(path) else None
    except (OSError, ValueError, TypeError):
        return None


def exported_questions(key: AnswerKey, path: Path) -> dict[str, Question]:
    """Return the question of each package of an export, by id, given its answer key and that key's path."""
    questions, key_folder = {}, path.resolve().parent
    for id, answer in key.answers.items():
        bundle, revealable = Path(os.path.normpath(key_folder / answer.folder / BUNDLE)), answer.revealable
        if revealable is None:
            with suppress(RunError):  # without its run, a key of refscene 0.1.0 still gives every measure but skill
                revealable = Reference.open(bundle, answer.bundle_sha256).revealable
        questions[id] = Question(answer.record, key.condition, bundle, answer.bundle_sha256, revealable)
    if any(question.revealable is None for question in questions.values()):
        return {id: replace(question, revealable=None) for id, question in questions.items()}
    return questions


def _stored(store: ReferenceStore, condition: str | None) -> dict[str, Question]:
    store.require_finished()
    if condition is None:
        published = list(store.references[0].record.observations)
        condition = next(
            (name for name in ("two_views-none", *published) if name in published and "-none" in name), None
        )
    for reference in store.references:
        condition = condition or next(iter(reference.record.observations))
        reference.disclosure(condition)  # raises if the scene has no package of this condition
    name = str(condition)
    if all(reference.added for reference in store.references):
        add_condition(store, name)  # no package is missing, so this only works out what each one reveals
    return {
        r.record.scene_id: Question(r.record_under(name), name, r.bundle, r.sha256, r.revealed_by(name))
        for r in store.references
    }


def _aliases(store: ReferenceStore) -> dict[str, str]:
    """Map each run's folder name to its scene id, unless two runs have that name."""
    names = Counter(reference.bundle.parent.name for reference in store.references)
    return {r.bundle.parent.name: r.record.scene_id for r in store.references if names[r.bundle.parent.name] == 1}


def require_one_protocol(questions: dict[str, Question]) -> None:
    """Raise `ProtocolError` unless all the scenes of each family were made under one protocol, which still holds."""
    first: dict[str, tuple[str, Lock]] = {}
    for id, question in questions.items():
        other, lock = first.setdefault(question.record.family, (id, question.record.protocol))
        if (
            other != id
            and lock.rules == question.record.protocol.rules
            and lock.sha256 == question.record.protocol.sha256
        ):
            continue
        question.record.protocol.require_current(f"the scene {id}")
        lock.require_same(question.record.protocol, f"the scene {other}", id)


def require_bundle(question: Question) -> None:
    """Raise `RunError` unless a question's true scene is there to be simulated, as the answer key has it."""
    if not question.bundle.is_dir():
        raise RunError(
            f"{question.bundle} is gone, and simulation needs it. Keep the answer key where it was among the runs, "
            "or score estimates with --no-behaviour."
        )
    stored = Reference.open(question.bundle, question.bundle_sha256).record
    own = {"observations": question.record.observations | stored.observations, "protocol": question.record.protocol}
    if stored.model_copy(update=own) != question.record:
        raise RunError(f"The answer key was changed: it differs from {question.bundle}.")
