"""Find each scene's answer in a file or a folder, and read the estimates among them."""

import os
import reprlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from refscene.errors import AnswerError, InputError, unknown
from refscene.scoring.question import Question
from refscene.storage import documents
from refscene.usd.confinement import LAYERS as USD

_YAML, _TABLES = (".yaml", ".yml"), (".csv", ".tsv", ".txt")
_ONE_SCENE = (".json", *_YAML, *USD)
_UNREAD = ("notes", "$schema")


@dataclass(frozen=True)
class Submission:
    """One scene's answer: an estimate, the path of a rebuilt scene that is not yet read, or why it is invalid."""

    estimate: dict[str, float] = field(default_factory=dict)
    scene: Path | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Answers:
    """The submissions that a file or a folder holds, by the id of their scene."""

    by_id: dict[str, Submission]
    strays: list[str] = field(default_factory=list)
    """The names of the folder's entries that belong to no scene."""


def read_answers(path: Path, questions: Mapping[str, Question], aliases: Mapping[str, str]) -> Answers:
    """Read the answers in a file or a folder. `aliases` maps other names of scenes to their ids.

    A single file that is bad raises an `AnswerError`. In a folder, a bad file becomes a submission with a `problem`.
    """
    ids = {name.lower(): id for name, id in ({id: id for id in questions} | dict(aliases)).items()}
    if not path.exists():
        raise AnswerError(f"{path} does not exist.")
    if path.is_dir() and not (len(questions) == 1 and _scene_files(path)):
        return _read_folder(path, questions, ids)
    with _naming(path):
        if path.suffix.lower() in _TABLES:
            return Answers(_read_table(path, questions, ids))
        if (id := ids.get(_name(path), _only(questions))) is None:
            raise AnswerError(
                f"one file cannot answer for {len(questions)} scenes. Give a CSV with a row a scene, or a folder "
                f"with a file a scene, such as {next(iter(questions))}.json."
            )
        return Answers({id: _read_one(_scene_files(path) if path.is_dir() else [path], questions[id])})


@contextmanager
def _naming(place: object) -> Iterator[None]:
    """Turn an error in reading into an `AnswerError` whose message starts with `place`."""
    try:
        yield
    except (InputError, OSError) as error:
        raise AnswerError(f"{place}: {error}") from error


def _only(questions: Mapping[str, Question]) -> str | None:
    return next(iter(questions)) if len(questions) == 1 else None


def _name(path: Path) -> str:
    return (path.stem if path.suffix.lower() in _ONE_SCENE else path.name).lower()


def _scene_files(folder: Path) -> list[Path]:
    return [path for suffix in (".json", *USD) if os.path.lexists(path := folder / f"scene{suffix}")]


def _read_folder(folder: Path, questions: Mapping[str, Question], ids: Mapping[str, str]) -> Answers:
    found: dict[str, list[Path]] = defaultdict(list)
    strays, by_id = [], {}
    for path in sorted(path for path in folder.iterdir() if not path.name.startswith(".")):
        if id := ids.get(_name(path)):
            found[id] += (_scene_files(path) if path.is_dir() else None) or [path]
        else:
            strays.append(path.name)
    if not found:
        listed = [*strays[:3], "..."] if len(strays) > 3 else strays
        contents = f"It holds {', '.join(listed)}" if strays else "It is empty"
        raise AnswerError(
            f"{folder} has no answer for these scenes, such as {next(iter(questions))}.json. {contents}. "
            "Are its answers for another export?"
        )
    for id, paths in found.items():
        try:
            with _naming(paths[0].relative_to(folder)):
                if any(path.resolve() != folder.resolve() / path.relative_to(folder) for path in paths):
                    raise AnswerError("it is a link, which could lead out of its folder.")
                by_id[id] = _read_one(paths, questions[id])
        except (AnswerError, RuntimeError) as error:  # a loop of links raises RuntimeError
            by_id[id] = Submission(problem=str(error))
    return Answers(by_id, strays)


def _read_one(paths: list[Path], question: Question) -> Submission:
    if len(paths) > 1:
        raise AnswerError(f"there are several answers for one scene: {', '.join(path.name for path in paths)}.")
    path, suffix = paths[0], paths[0].suffix.lower()
    if suffix not in _ONE_SCENE or not path.is_file():
        raise AnswerError(
            f"an answer is a file that ends in {', '.join((*_ONE_SCENE, '.csv'))}, or a folder with a scene.usda."
        )
    if suffix in USD:
        return Submission(scene=path)
    data = documents.read_yaml(path) if suffix in _YAML else documents.read_json(path)
    if suffix == ".json" and isinstance(data, dict) and "bodies" in data:
        return Submission(scene=path)
    if not (isinstance(data, dict) and isinstance(data.get("theta"), dict)):
        raise AnswerError('it must have the form {"theta": {"label.quantity": value}}, or be a JSON scene with bodies.')
    if others := [key for key in data if key not in ("theta", *_UNREAD)]:
        raise AnswerError(
            f"the key {reprlib.repr(others[0])} is unknown. Values go under theta, and all else under notes."
        )
    return _estimate(documents.unique(_flat(data["theta"])), question)


def _flat(theta: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield an estimate's items with nested keys joined, so that `{drawer: {mass: 2}}` is `{drawer.mass: 2}`."""
    for key, value in theta.items():
        if isinstance(value, dict) and "." not in key:
            yield from ((f"{key}.{quantity}", inner) for quantity, inner in value.items())
        else:
            yield key, value


def _estimate(theta: Mapping[str, Any], question: Question) -> Submission:
    question.require_sound(dict.fromkeys(theta))
    values = {key: documents.number(key, value) for key, value in theta.items()}
    question.require_sound(values)
    return Submission({key: value for key, value in values.items() if value is not None})


def _read_table(path: Path, questions: Mapping[str, Question], ids: Mapping[str, str]) -> dict[str, Submission]:
    keys = list(dict.fromkeys(key for question in questions.values() for key in question.record.theta))
    by_id: dict[str, Submission] = {}
    for line, row in documents.read_rows(path, keys):
        if others := [heading for heading in row if heading not in ("id", *keys, *_UNREAD)]:
            raise AnswerError(unknown("column", others[0][:80], ("id", "notes", *keys)))
        with _naming(f"line {line}"):
            name = row.get("id", "")
            if (id := ids.get(name.lower()) if name else _only(questions)) is None:
                problem = f"{reprlib.repr(name)} is the id of none of these scenes" if name else "it has no id"
                raise AnswerError(f"{problem}. An id looks like {next(iter(questions))}.")
            if id in by_id:
                raise AnswerError(f"{id} has a row already. Keep one.")
            by_id[id] = _estimate({key: row[key] for key in keys if row.get(key)}, questions[id])
    if not by_id:
        raise AnswerError("it has no row under its header.")
    return by_id
