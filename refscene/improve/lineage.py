"""An experiment's record: each choice, and the files that it rests on. Paths are relative to its folder."""

from refscene.episodes.tasks.summary import Summary
from refscene.improve.candidates import Change
from refscene.improve.paired import Paired
from refscene.scene.stored import Hashes, Stored
from refscene.scene.values import Frozen

LINEAGE, FROZEN, PAGE = "lineage.json", "frozen.json", "report.html"


class Candidate(Frozen):
    """A proposed change, and how the resulting harness compared with its parent on the selection split."""

    change: Change
    harness: str
    """The hash of the candidate's harness."""
    comparison: Paired
    sides: tuple[str, str]
    """The paths of the two results files that were compared: the parent's, and then the candidate's."""
    objection: str | None
    """Why the candidate does not qualify, or None if it does."""


class Generation(Frozen):
    """One round of review, proposals and selection. For the random proposer, `review` and `development` are None."""

    parent: str
    review: str | None
    development: Summary | None
    proposals: str
    candidates: list[Candidate]
    chosen: str
    """The hash of the next parent, which is this generation's parent if no candidate qualified."""


class Line(Frozen):
    """The generations of one proposer, starting from the experiment's first parent."""

    generations: list[Generation]

    @property
    def final(self) -> str:
        """The hash of the harness that the last generation chose."""
        return self.generations[-1].chosen


class Freeze(Stored):
    """The hashes of the final harnesses, which are written before any episode of the test split is played."""

    harnesses: dict[str, str]


class Lineage(Stored):
    """The record of a finished experiment, which `run_experiment` returns and stores as `lineage.json`.

    Harnesses are named by their hashes, and are stored under `harnesses/` in the experiment's folder.

    Examples:
        ```python
        from pathlib import Path

        from refscene.improve import Lineage

        lineage = Lineage.read(Path("outputs/experiments/3f9a1c0b7d2e/lineage.json"))
        for generation in lineage.lines["rules"].generations:
            for candidate in generation.candidates:
                print(candidate.change, candidate.objection or "qualifies")
        ```
    """

    parent: str
    """The hash of the harness that the experiment started from."""
    parent_note: str
    """The `note` of the harness that the experiment started from."""
    lines: dict[str, Line]
    """The generations of each proposer, by the proposer's name. A line's `final` is the hash of its last choice."""
    test: dict[str, Summary]
    """The summary on the test split of the first harness, under `parent`, and of each proposer's final harness."""
    comparisons: list[Paired]
    """The paired comparison of every two entries of `test`, on the test split."""
    files: Hashes
    """The SHA-256 of each file that the choices rest on, by its path relative to the experiment's folder."""
