"""Find each scene's answer in a file or a folder."""

import json
import os
import reprlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from refscene.errors import AnswerError, InputError
from refscene.scoring.estimates import read_estimate, with_repeats
from refscene.scoring.question import Question
from refscene.scoring.replies import read_reply
from refscene.scoring.spreadsheets import Spreadsheet, is_spreadsheet
from refscene.scoring.submission import Submission
from refscene.storage import documents
from refscene.usd.confinement import LAYERS as USD

_YAML, _TABLES, _JSON_LINES = (".yaml", ".yml"), (".csv", ".tsv"), (".jsonl", ".ndjson")
_ONE_SCENE = (".json", ".txt", ".md", *_YAML, *USD)
_Line = tuple[int, str, Callable[[Collection[str]], Submission]]
"""A line of a file with many answers: its number, its scene's name, and what reads it, given the scene's keys."""


@dataclass(frozen=True)
class Answers:
    """The submissions that a file or a folder holds, by the id of their scene."""

    by_id: dict[str, Submission]
    strays: list[str] = field(default_factory=list)
    """The folder's entries, or the file's lines, that belong to no scene."""


def read_answers(path: Path, questions: Mapping[str, Question], aliases: Mapping[str, str]) -> Answers:
    """Read the answers in a file or a folder. `aliases` maps other names of scenes to their ids.

    A file in which nothing can be read raises an `AnswerError`. A bad file in a folder, or a bad line among good
    ones, becomes a submission with a `problem`.
    """
    ids = {name.lower(): id for name, id in ({id: id for id in questions} | dict(aliases)).items()}
    if not path.exists():
        raise AnswerError(f"{path} does not exist.")
    if path.is_dir() and not (len(questions) == 1 and _scene_files(path)):
        return _read_folder(path, questions, ids)
    with _naming(path):
        if (lines := _lines(path, questions)) is not None:
            answers = _read_lines(lines, questions, ids)
        elif id := ids.get(_name(path), _only(questions)):
            answers = Answers({id: _read_one(_scene_files(path) if path.is_dir() else [path], questions[id])})
        else:
            raise AnswerError(
                f"one file cannot answer for {len(questions)} scenes. Give a CSV or a JSONL file with a row for each "
                f"scene, or a folder with a file for each, such as {next(iter(questions))}.json."
            )
        if all(answer.outcome in ("unreadable", "cut_off") for answer in answers.by_id.values()):
            raise AnswerError(next(iter(answers.by_id.values())).problem)
        return answers


@contextmanager
def _naming(place: object) -> Iterator[None]:
    """Turn an error in reading into an `AnswerError` whose message starts with `place`."""
    try:
        yield
    except (InputError, OSError) as error:
        raise AnswerError(f"{place}: {error}") from error


def _placed(place: object, answer: Submission) -> Submission:
    """Put the name of a file or a line before an answer's problem."""
    return replace(answer, problem=str(AnswerError(f"{place}: {answer.problem}"))) if answer.problem else answer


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
        if structured := [path for path in paths if path.suffix.lower() not in (".txt", ".md")]:
            strays += [path.name for path in paths if path not in structured]  # a transcript beside the answer
            paths = structured
        try:
            if any(path.resolve() != folder.resolve() / path.relative_to(folder) for path in paths):
                raise AnswerError("it is a link, which could lead out of its folder.")
            answer = _read_one(paths, questions[id])
        except (InputError, OSError, RuntimeError) as error:  # a loop of links raises RuntimeError
            answer = Submission.unreadable(str(error))
        by_id[id] = _placed(paths[0].relative_to(folder), answer)
    return Answers(by_id, sorted(strays))


def _read_one(paths: list[Path], question: Question) -> Submission:
    if len(paths) > 1:
        raise AnswerError(f"there are several answers for one scene: {', '.join(path.name for path in paths)}.")
    path, suffix = paths[0], paths[0].suffix.lower()
    if suffix not in _ONE_SCENE or not path.is_file():
        raise AnswerError(
            f"an answer is a file that ends in {', '.join((*_ONE_SCENE, '.csv', '.jsonl'))}, "
            "or a folder with a scene.usda."
        )
    if suffix in USD:
        return Submission(scene=path)
    if suffix in _YAML:
        data = documents.read_yaml(path, with_repeats)
        return read_estimate(data if isinstance(data, dict) else {}, question.record.theta)
    found = read_reply(text := documents.read_text(path), question.record.theta)
    return replace(found, scene=path) if found.scene == text else found


def _lines(path: Path, questions: Mapping[str, Question]) -> Iterable[_Line] | None:
    """Split a file with a line for each scene into its lines. Return None for a file of any other kind."""
    suffix = path.suffix.lower()
    if suffix not in (*_JSON_LINES, *_TABLES, ".txt") or path.is_dir():
        return None
    text, keys = documents.read_text(path), {key for question in questions.values() for key in question.record.theta}
    if suffix in _JSON_LINES:
        numbered = enumerate(text.split("\n"), start=1)
        return [(number, _id_in(line), partial(read_reply, line)) for number, line in numbered if "{" in line]
    if suffix == ".txt" and not is_spreadsheet(text, keys):
        return None
    sheet = Spreadsheet(text, keys)
    return [(number, name, partial(sheet.estimate, cells)) for number, name, cells in sheet.rows()]


def _id_in(line: str) -> str:
    """Return the id on a line of a JSONL file, or an empty string if the line has none or is broken."""
    try:
        return str(json.loads(line)["id"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""


def _read_lines(lines: Iterable[_Line], questions: Mapping[str, Question], ids: Mapping[str, str]) -> Answers:
    by_id: dict[str, Submission] = {}
    strays = []
    for number, name, read in lines:
        if (id := ids.get(name.lower()) if name else _only(questions)) is None:
            problem = f"{reprlib.repr(name)} is the id of none of these scenes" if name else "it has no id"
            strays.append(f"line {number}: {problem}")
        elif id in by_id:
            raise AnswerError(f"line {number}: {id} has a row already. Keep one.")
        else:
            by_id[id] = _placed(f"line {number}", read(questions[id].record.theta))
    if not by_id:
        raise AnswerError(f"{strays[0]}. An id looks like {next(iter(questions))}." if strays else "it has no row.")
    return Answers(by_id, strays)
