"""The answer key, which maps an export's opaque ids to scenes. It holds θ, so it is never kept with the export."""

import glob
from collections.abc import Iterable
from pathlib import Path

from refscene.observe.record import HarnessRecord
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen

ANSWER_KEYS = "answer_keys"
SHEET = "export.json"


class ExportSheet(Stored):
    """The contents of `export.json`, which the agent gets."""

    export_id: str
    condition: str
    held_out: bool
    packages: list[str]


class Answer(Frozen):
    """The truth behind one exported package."""

    folder: str
    """The run's folder, relative to the answer key's. Only the scoring of behaviour and rebuilt scenes needs it."""
    bundle_sha256: str
    record: HarnessRecord
    revealable: list[str] | None = None
    """The keys that evidence can reveal, which count towards skill. Answer keys of refscene 0.1.0 lack them."""


class AnswerKey(Stored):
    """The contents of an answer key's file."""

    export_id: str
    condition: str
    held_out: bool
    answers: dict[str, Answer]
    """The truth behind each package, by the package's opaque id."""


def find_answer_key(export_id: str, roots: Iterable[Path]) -> Path | None:
    """Look for an export's answer key in `answer_keys/` and `*/answer_keys/` under each of some folders."""
    name = f"{ANSWER_KEYS}/{glob.escape(export_id)}.json"
    return next((key for root in roots for depth in ("", "*/") for key in root.glob(depth + name)), None)
