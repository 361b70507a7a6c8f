"""What is left to ask in a study, and the budget that it is asked under."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from refscene.errors import SetError
from refscene.lab import Lab
from refscene.observe.conditions import Condition
from refscene.observe.observation import Observation, load_observation
from refscene.sets.answer_key import ANSWER_KEYS, SHEET, AnswerKey, ExportSheet, find_answer_key
from refscene.sets.task import PACKAGES
from refscene.storage.files import user_path
from refscene.storage.hashing import hash_data
from refscene.studies.prompt import Request
from refscene.studies.store import Agent, Answer, Reply, Series, Study

MOST_FAILURES = 10
"""After this many failures in a row, an agent is asked no more about an export."""


@dataclass(frozen=True)
class OpenExport:
    """An export whose packages have been read, and checked against their hashes."""

    folder: Path
    sheet: ExportSheet
    packages: dict[str, Observation]
    answer_key: Path | None = None
    """The path of the answer key, which only an export of a `-lab` condition has here."""

    @classmethod
    def open(cls, folder: str | Path, limit: int | None = None, answer_keys: Sequence[str | Path] = ()) -> "OpenExport":
        """Read an export's first `limit` packages. Their order is random, and the same at every reading."""
        root = user_path(folder).resolve()
        if not (root / SHEET).is_file():
            raise SetError(f"{root} is not an export: it has no {SHEET}. `refscene export` makes one.")
        sheet = ExportSheet.read(root / SHEET)
        packages = {id: load_observation(root / PACKAGES / id, sheet.condition) for id in sheet.packages[:limit]}
        if not Condition.parse(sheet.condition).lab:
            return cls(root, sheet, packages)
        named = (path for path in map(user_path, answer_keys) if AnswerKey.read(path).export_id == sheet.export_id)
        if not (key := next(named, None) or find_answer_key(sheet.export_id, [Path.cwd(), root.parent])):
            raise SetError(
                f"The lab of {root} needs the scenes, and its answer key is not near it. "
                f"Give its path: --answer-key .../{ANSWER_KEYS}/{sheet.export_id}.json"
            )
        return cls(root, sheet, packages, key)

    def requests(self, request_for: Callable[[Observation], Request]) -> dict[str, Request]:
        """Make the request about each package, by its id, with the way into its lab if it has one."""
        requests = {id: request_for(package) for id, package in self.packages.items()}
        if not self.answer_key:
            return requests
        Lab(self.folder, next(iter(requests)), answer_key=self.answer_key)  # runs that are gone are found out at once
        opening = partial(partial, Lab, self.folder, answer_key=self.answer_key)
        return {id: replace(request, open_lab=opening(id)) for id, request in requests.items()}

    def series(self, agent: Agent, study: Study, template: str | None = None) -> Series:
        """Describe an agent's replies to this export."""
        return Series(
            agent=agent,
            export_id=self.sheet.export_id,
            condition=self.sheet.condition,
            export_folder=os.path.relpath(self.folder, study.folder),
            template=template,
        )


class Budget:
    """Limits on the tokens and the cost of a whole study, earlier commands included."""

    def __init__(self, tokens: int | None = None, usd: float | None = None) -> None:
        self._limits = (tokens or math.inf, usd or math.inf)
        self._spent, self._largest = [0.0, 0.0], [0.0, 0.0]
        self.in_flight = 0
        """The number of calls that have begun and not ended."""
        self.unmetered = 0
        """The number of replies that lack the figure that a limit is on."""

    def count(self, reply: Reply) -> None:
        """Add a model's reply to what has been spent."""
        figures = zip((reply.input_tokens, reply.cost_usd), self._limits, strict=True)
        self.unmetered += reply.outcome != "failed" and any(n is None and limit < math.inf for n, limit in figures)
        for index, amount in enumerate(((reply.input_tokens or 0) + (reply.output_tokens or 0), reply.cost_usd or 0)):
            self._spent[index] += amount
            self._largest[index] = max(self._largest[index], amount)

    @property
    def is_limited(self) -> bool:
        return any(map(math.isfinite, self._limits))

    @property
    def is_spent(self) -> bool:
        return any(spent >= limit for spent, limit in zip(self._spent, self._limits, strict=True))

    @property
    def must_wait(self) -> bool:
        """Whether the calls in flight could use up the rest, if each is as large as the largest so far."""
        return self.in_flight > 0 and any(
            math.isfinite(limit) and (not largest or spent + self.in_flight * largest >= limit)
            for spent, largest, limit in zip(self._spent, self._largest, self._limits, strict=True)
        )


@dataclass
class Work:
    """One agent's work on one export: its requests, and the replies that the study has to them."""

    study: Study
    series: Series
    requests: dict[str, Request]
    """What to send, by the package's id."""
    repeats: int
    retried: Sequence[str] = ("failed",)
    """The outcomes of stored replies that are asked again."""
    on_reply: Callable[[], None] = lambda: None
    replies: dict[tuple[str, int], Reply] = field(default_factory=dict)
    """The reply to each request that has one, by package and repeat. Repeats count from 1."""
    failures_in_a_row: int = 0

    @property
    def session(self) -> str:
        """The start of the names of this work's sessions in a lab. It is the same when the study is resumed."""
        return f"{self.series.stem}-{hash_data(str(self.study.folder))[:8]}"

    def load(self) -> None:
        """Read the replies that the study already has to these very requests."""
        self.replies = {
            (id, repeat): reply
            for (id, repeat), reply in self.study.current(self.series).items()
            if id in self.requests and repeat <= self.repeats and reply.request == self.requests[id].sha256
        }

    def lacks(self, package: str, repeat: int) -> bool:
        return (reply := self.replies.get((package, repeat))) is None or reply.outcome in self.retried

    @property
    def missing(self) -> list[tuple[str, int]]:
        """The packages and repeats that are still to be asked. Those that failed before come last."""
        calls = [
            (id, repeat) for repeat in range(1, self.repeats + 1) for id in self.requests if self.lacks(id, repeat)
        ]
        return sorted(calls, key=lambda call: call in self.replies)

    def record(self, package: str, repeat: int, answer: Answer) -> None:
        """Store an answer in the study."""
        reply, scene = answer.stored(package, repeat, self.requests[package])
        self.study.add(self.series, self.requests[package], reply, scene)
        self.replies[package, repeat] = reply
        self.failures_in_a_row = self.failures_in_a_row + 1 if reply.outcome == "failed" else 0
        self.on_reply()
