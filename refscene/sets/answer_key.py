"""The answer key, which maps an export's opaque ids to scenes. It holds θ, so it is never kept with the export."""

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


class AnswerKey(Stored):
    """The contents of an answer key's file."""

    export_id: str
    condition: str
    held_out: bool
    answers: dict[str, Answer]
    """The truth behind each package, by the package's opaque id."""
