"""`sweep.json`, and how each run of a sweep stands. The truth about a run is always its own `run.json`."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from refscene.config.run_config import RunConfig, StageName
from refscene.episodes.tasks.take import Episodes
from refscene.errors import RunError
from refscene.pipeline.run import Run
from refscene.pipeline.runner import ZONES
from refscene.pipeline.stage import within
from refscene.pipeline.stages import stages_until
from refscene.scene.stored import Stored
from refscene.scene.values import Frozen
from refscene.storage.files import user_path
from refscene.storage.hashing import hash_tree

RECORD, PLAYED = "sweep.json", "played"
Pins = dict[StageName, dict[str, str]]


class Variant(Frozen):
    """A config, but for its seed."""

    label: str
    """The overrides that set it apart from the sweep's other variants."""
    config: dict[str, Any]
    pins: Pins
    """The code, libraries and back end that each stage had at submission."""
    has_episodes: bool = False


class RunOutcome(Frozen):
    status: Literal["passed", "failed"]
    cause: Literal["gate", "error", "unfinished"] | None = None
    ended: str | None = None
    """What cut an unfinished run short: `crashed`, or its job's state in Slurm, such as `cancelled` or `timeout`."""
    message: str | None = None


class Entry(Frozen):
    variant: int
    seed: int
    folder: str
    """From the sweep's folder."""
    job: str | None = None
    outcome: RunOutcome | None = None


class SweepRecord(Stored):
    working_folder: str
    python_path: list[str]
    variants: list[Variant]
    runs: list[Entry]


class Note(Stored):
    """Left by a worker about a run that could not say so itself."""

    outcome: RunOutcome


class Played(Stored):
    """Left by a worker when a run's episodes have all ended."""

    folder: str
    """From the sweep's folder."""


def pins_of(config: RunConfig) -> Pins:
    return {
        stage.name: {"code": stage.code(config), **stage.environment(config)} for stage in stages_until(config.until)
    }


@dataclass(frozen=True)
class Sweep:
    """A sweep's folder, finished or not."""

    folder: Path

    @cached_property
    def record(self) -> SweepRecord:
        return SweepRecord.read(self.folder / RECORD)

    @property
    def runs(self) -> list[Run]:
        return [self.run(index) for index in range(len(self.record.runs))]

    @property
    def outcomes(self) -> list[RunOutcome]:
        return [self.outcome(index) for index in range(len(self.record.runs))]

    def run(self, index: int) -> Run:
        return Run(Path(os.path.normpath(self.folder / self.record.runs[index].folder)))

    def note_path(self, index: int) -> Path:
        return self.folder / "notes" / f"{index}.json"

    def played_path(self, index: int) -> Path:
        return self.folder / PLAYED / f"{index}.json"

    def episodes(self, index: int) -> Episodes | None:
        if not (path := self.played_path(index)).exists():
            return None
        folder = Path(os.path.normpath(self.folder / Played.read(path).folder))
        return Episodes(folder) if folder.is_dir() else None

    def settled(self, index: int) -> RunOutcome | None:
        """Its outcome, if running it again could not change that: it passed, or failed a gate, as it is pinned."""
        run, variant = self.run(index), self.record.variants[self.record.runs[index].variant]
        pins = variant.pins
        try:
            record = run.record
            if record.cause == "gate" and run.attempt.folder.exists():
                run, record = run.attempt, run.attempt.record
        except RunError:
            return None
        for stage, pinned in pins.items():
            done = record.stages.get(stage)
            if not done or not pinned.items() <= done.inputs.items():
                return None
            if done.status == "failed":
                return (
                    RunOutcome(status="failed", cause="gate", message=record.message)
                    if record.cause == "gate"
                    else None
                )
        if variant.has_episodes and not self.episodes(index):
            return None
        if record.cause in (None, "gate") and all((run.folder / name).exists() for name in record.files):
            return RunOutcome(status="passed")
        return None

    def is_kept(self, index: int, *, verify: bool) -> bool:
        """Say whether a run is frozen and has no episodes left to play, so that it stands whatever code made it.

        With `verify`, its files must also still have their hashes.
        """
        run, variant = self.run(index), self.record.variants[self.record.runs[index].variant]
        if not run.marks("frozen") or (variant.has_episodes and not self.episodes(index)):
            return False
        with suppress(RunError):
            return not verify or hash_tree(run.folder, ZONES) == within(run.record.files, ZONES)
        return False

    def outcome(self, index: int) -> RunOutcome:
        """Return how a run stands now."""
        if settled := self.settled(index):
            return settled
        with suppress(RunError):
            return Note.read(self.note_path(index)).outcome
        if self.is_kept(index, verify=False):  # one that does not verify has been given a note
            return RunOutcome(status="passed")
        earlier = self.record.runs[index].outcome
        return (
            earlier
            if earlier and earlier.cause in ("error", "unfinished")
            else RunOutcome(status="failed", cause="unfinished")
        )

    def failures(self, outcomes: Iterable[RunOutcome]) -> list[str]:
        """A line for each cause and variant, with its seeds, and under it the first one's message."""
        groups: dict[tuple[str, str], list[tuple[int, RunOutcome]]] = defaultdict(list)
        for entry, outcome in zip(self.record.runs, outcomes, strict=True):
            if outcome.cause:
                cause = f"{outcome.cause}, {outcome.ended}" if outcome.ended else outcome.cause
                groups[cause, self.record.variants[entry.variant].label].append((entry.seed, outcome))
        lines = []
        for (cause, label), members in sorted(groups.items()):
            seeds = _runs_of(sorted(seed for seed, _ in members))
            lines.append(f"  {cause}: {label + ', ' if label else ''}seed{'s' * (len(members) > 1)} {seeds}")
            if message := members[0][1].message:
                lines += [f"      {line[:300]}" for line in f"Seed {members[0][0]}: {message}".splitlines()[:4]]
        return lines


def _runs_of(seeds: list[int]) -> str:
    runs = ([seed for _, seed in run] for _, run in groupby(enumerate(seeds), lambda pair: pair[1] - pair[0]))
    return ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def load_sweep(folder: str | Path) -> Sweep:
    if not (user_path(folder) / RECORD).is_file():
        raise RunError(f"{folder} is not a sweep: it has no {RECORD}.")
    return Sweep(user_path(folder).resolve())
