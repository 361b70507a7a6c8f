"""What an export's opaque ids stand for. It holds θ, so it is never kept with the export."""

from refscene.observe.record import HarnessRecord
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen

ANSWER_KEYS = "answer_keys"
SHEET = "export.json"


class ExportSheet(Stored):
    """`export.json`, which the agent gets."""

    export_id: str
    condition: str
    held_out: bool
    packages: list[str]


class Answer(Frozen):
    folder: str
    """The run's, from the folder of the key. Only behaviour and rebuilt scenes need it."""
    bundle_sha256: str
    record: HarnessRecord


class AnswerKey(Stored):
    export_id: str
    condition: str
    held_out: bool
    answers: dict[str, Answer]
    """By opaque id."""
