"""An experiment's record: each choice, and the files that it rests on. Paths are from the experiment's folder."""

from refscene.episodes.tasks.summary import Summary
from refscene.improve.candidates import Change
from refscene.improve.paired import Paired
from refscene.scene.stored import Hashes, Stored
from refscene.scene.values import Frozen

LINEAGE, FROZEN, PAGE = "lineage.json", "frozen.json", "report.html"


class Candidate(Frozen):
    change: Change
    harness: str
    comparison: Paired
    sides: tuple[str, str]
    objection: str | None


class Generation(Frozen):
    parent: str
    review: str | None
    development: Summary | None
    proposals: str
    candidates: list[Candidate]
    chosen: str
    """The parent, if no candidate qualified."""


class Line(Frozen):
    """What one proposer made of the parent."""

    generations: list[Generation]

    @property
    def final(self) -> str:
        return self.generations[-1].chosen


class Freeze(Stored):
    """Written before any episode of the test split."""

    harnesses: dict[str, str]


class Lineage(Stored):
    parent: str
    """Harnesses go by their hashes, and lie in harnesses/."""
    parent_note: str
    lines: dict[str, Line]
    test: dict[str, Summary]
    comparisons: list[Paired]
    """On the test split."""
    files: Hashes
