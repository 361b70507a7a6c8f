"""A study's folder, which holds every request and every reply, and never θ.

study.json             marks the folder as a study
replies/NAME.json      a series: one agent, with its settings, on one export
replies/NAME.jsonl     that series' replies, one on each line. Lines are only ever added
requests/HASH.json     what was sent about one package
pictures/HASH.jpg      a small copy of each picture, for the study's page
scenes/HASH.json       each rebuilt scene
logs/                  Inspect's logs
"""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import ValidationError

from refscene.errors import RunError, SetError
from refscene.report.pages import thumbnail
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen
from refscene.scoring.results import Outcome
from refscene.scoring.submission import Submission
from refscene.storage.files import SCRATCH_PREFIX, user_path, write_bytes
from refscene.storage.hashing import hash_data
from refscene.studies.prompt import Request

MARK, REPLIES, REQUESTS, PICTURES, SCENES, LOGS = "study.json", "replies", "requests", "pictures", "scenes", "logs"
_PICTURE_PX = 640


class Agent(Frozen):
    """Who answers: a model, a command or a built-in baseline, with every setting that could change its answers."""

    name: str
    kind: Literal["model", "command", "baseline"]
    settings: dict[str, Any] = {}

    @property
    def sha256(self) -> str:
        return hash_data([self.name, self.kind, self.settings])


class Series(Stored):
    """The description of one agent's replies to one export."""

    agent: Agent
    export_id: str
    condition: str
    export_folder: str
    """Where the export was, relative to the study. The answer key is looked for beside it."""
    template: str | None = None
    """The source of the prompt's template, whose hash is among the agent's settings."""
    number: int = 0
    """How many series the study had before this one."""

    @property
    def stem(self) -> str:
        """The name of the series' two files, without a suffix."""
        readable = re.sub(r"[^A-Za-z0-9]+", "-", self.agent.name)[-40:].strip("-")
        return f"{readable}-{self.condition}-{hash_data([self.agent.sha256, self.export_id])[:12]}"


class Reply(Frozen):
    """What came of asking one agent about one package once."""

    package: str
    repeat: int
    request: str
    """The hash of what was sent, which names its file in `requests/`."""
    observation_sha256: str
    outcome: Outcome
    text: str = ""
    """The raw reply, or what a command wrote and printed."""
    estimate: dict[str, float] = {}
    intervals: dict[str, tuple[float, float]] = {}
    scene: str | None = None
    """The name of the rebuilt scene's file in `scenes/`."""
    notes: list[str] = []
    """Why there is no answer, or what was left out of it."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    served_by: str | None = None
    """The model's name as its server gave it, which may hold a version."""


class SentRequest(Stored):
    """A request as a study keeps it: its text, and the files of its pictures in `pictures/`."""

    text: str
    pictures: list[str]


class Study:
    """The folder of a study, which need not exist yet."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = user_path(folder).resolve()

    def require_usable(self) -> None:
        """Raise `SetError` unless the folder is a study, or is new or empty."""
        if (self.folder / MARK).exists():
            Stored.read(self.folder / MARK)
        elif self.folder.is_file() or any(not p.name.startswith(SCRATCH_PREFIX) for p in self.folder.glob("*")):
            raise SetError(f"{self.folder} is not a study, and is not empty. Choose another folder.")

    def series(self) -> list[Series]:
        """List the study's series, oldest first."""
        if not (self.folder / MARK).exists():
            raise SetError(f"{self.folder} is not a study. `refscene evaluate EXPORT --to STUDY` makes one.")
        Stored.read(self.folder / MARK)
        return sorted(
            map(Series.read, (self.folder / REPLIES).glob("*.json")), key=lambda each: (each.number, each.stem)
        )

    def replies(self, series: Series) -> list[Reply]:
        """List all of a series' replies in the order in which they came. A line that a kill cut short is left out."""
        path = self._lines(series)
        *lines, _ = path.read_bytes().split(b"\n") if path.exists() else [b""]
        replies = []
        for number, line in enumerate(lines, start=1):
            try:
                replies.append(Reply.model_validate_json(line))
            except ValidationError as error:
                raise RunError(
                    f"Line {number} of {path} is damaged. Delete that line to have it asked again."
                ) from error
        return replies

    def current(self, series: Series) -> dict[tuple[str, int], Reply]:
        """Return the latest reply by package and repeat. One to an earlier form of its request is left out."""
        replies = self.replies(series)
        requests = {reply.package: reply.request for reply in replies}
        return {(r.package, r.repeat): r for r in replies if r.request == requests[r.package]}

    @contextmanager
    def writing(self, series: Series) -> Iterator[None]:
        """Create a series unless it exists, and keep other processes from adding to it."""
        if not (self.folder / MARK).exists():
            Stored().write(self.folder / MARK)
        lines = self._lines(series)
        lock = FileLock(lines.with_name(f".{series.stem}.lock"), thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout as error:
            raise SetError(
                f"Another process is asking {series.agent.name} about this export, for {self.folder}."
            ) from error
        try:
            if not lines.with_suffix(".json").exists():
                series.model_copy(update={"number": len(self.series())}).write(lines.with_suffix(".json"))
            if lines.exists():
                os.truncate(lines, lines.read_bytes().rfind(b"\n") + 1)
            yield
        finally:
            lock.release()

    def add(self, series: Series, request: Request, reply: Reply, scene: bytes | None) -> None:
        """Store a reply for good, with its request and its rebuilt scene. Call this within `writing`."""
        if series.agent.kind != "baseline" and not (path := self.folder / REQUESTS / f"{request.sha256}.json").exists():
            package, pictures = request.package, []
            for picture in package.pictures:
                pictures.append(name := f"{package.manifest.files[picture]}.jpg")
                if not (target := self.folder / PICTURES / name).exists():
                    write_bytes(target, thumbnail(package.folder / picture, _PICTURE_PX))
            SentRequest(text=request.text, pictures=pictures).write(path)
        if reply.scene and scene is not None:
            write_bytes(self.folder / SCENES / reply.scene, scene)
        with self._lines(series).open("ab") as file:
            file.write(reply.model_dump_json(exclude_defaults=True).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def _lines(self, series: Series) -> Path:
        return self.folder / REPLIES / f"{series.stem}.jsonl"


class Answer(Frozen):
    """An agent's answer on its way to a study: the raw text, what was read from it, and what it cost."""

    text: str
    read: Submission
    scene_file: tuple[str, bytes] | None = None
    """The suffix and the contents of a rebuilt scene that came as a file."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    served_by: str | None = None

    @classmethod
    def failed(cls, problem: str, text: str = "") -> "Answer":
        """Make the record of a provider's failure, which is never scored."""
        return cls(text=text, read=Submission(outcome="failed", problem=problem))

    def stored(self, package: str, repeat: int, request: Request) -> tuple[Reply, bytes | None]:
        """Return the reply to store, and the contents of its rebuilt scene if it has one."""
        read = self.read
        suffix, scene = self.scene_file or (
            ".json",
            _valid(read.scene).encode() if isinstance(read.scene, str) else None,
        )
        reply = Reply(
            package=package,
            repeat=repeat,
            request=request.sha256,
            observation_sha256=request.package.manifest.observation_sha256,
            outcome=read.outcome,
            text=_valid(self.text),
            estimate=read.estimate,
            intervals=read.intervals,
            scene=None if scene is None else hashlib.sha256(scene).hexdigest() + suffix,
            notes=[_valid(note) for note in (read.problem, *read.notes) if note],
            **self.model_dump(include={"input_tokens", "output_tokens", "cost_usd", "served_by"}),
        )
        return reply, scene


def _valid(text: str) -> str:
    """Replace any half of a surrogate pair, which a model can write and UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()
