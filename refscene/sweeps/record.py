"""A sweep's record, `sweep.json`, and the outcome of each run. A run's own `run.json` always has the last word."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from refscene.config.cluster import Cluster, Local, Slurm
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

RECORD, PLAYED, NOTES = "sweep.json", "played", "notes"
STOP = f"{NOTES}/stop"
Pins = dict[StageName, dict[str, str]]


class Variant(Frozen):
    """A config that some runs of a sweep share, apart from its seed."""

    label: str
    """The overrides that set the variant apart from the sweep's others."""
    config: dict[str, Any]
    pins: Pins
    """The code, libraries and back end that each stage had at submission."""
    has_episodes: bool = False


class RunOutcome(Frozen):
    """Whether one run of a sweep passed and, if it did not, why."""

    status: Literal["passed", "failed"]
    cause: Literal["gate", "error", "unfinished"] | None = None
    ended: str | None = None
    """What cut an unfinished run short: `crashed`, `stopped`, or its job's state in Slurm, such as `timeout`."""
    message: str | None = None


class Entry(Frozen):
    """One run of a sweep. `variant` is an index into `SweepRecord.variants`, and `job` is a Slurm job's id."""

    variant: int
    seed: int
    folder: str
    """The run's folder, relative to the sweep's."""
    job: str | None = None
    outcome: RunOutcome | None = None


class SweepRecord(Stored):
    """The contents of `sweep.json`, which is all that a worker needs to make any of the runs."""

    working_folder: str
    python_path: list[str]
    variants: list[Variant]
    runs: list[Entry]
    overrides: list[str] = []
    """The overrides that all the runs share, as the command gave them."""


class Note(Stored):
    """The outcome that a worker writes for a run that crashed or raised an error, which its record may not show."""

    outcome: RunOutcome


class Played(Stored):
    """The record that a worker writes when it begins a run's episodes, and again when they have all ended."""

    folder: str
    """The episodes' folder, relative to the sweep's."""


def pins_of(config: RunConfig) -> Pins:
    """Return the code hash, library versions and back end of each stage that a config runs, on this machine."""
    return {
        stage.name: {"code": stage.code(config), **stage.environment(config)} for stage in stages_until(config.until)
    }


@dataclass(frozen=True)
class Sweep:
    """A stored sweep, finished or not, as `run_sweep` and `load_sweep` return it.

    Runs are numbered from 0, in the order of the jobs and then of their seeds.

    Examples:
        ```python
        import refscene

        sweep = refscene.run_sweep([refscene.load_config("seed=0", "batch=20", "until=validate")])
        for run, outcome in zip(sweep.runs, sweep.outcomes):
            print(run.folder, run.theta if outcome.status == "passed" else outcome.cause)
        ```
    """

    folder: Path
    """The sweep's folder, which holds `sweep.json` and the logs. The runs lie outside it."""

    @cached_property
    def record(self) -> SweepRecord:
        """The contents of `sweep.json`, read once: the variants, and each run's seed and folder."""
        return SweepRecord.read(self.folder / RECORD)

    @property
    def runs(self) -> list[Run]:
        """Every run of the sweep, including those that failed or have not begun."""
        return [self.run(index) for index in range(len(self.record.runs))]

    @property
    def outcomes(self) -> list[RunOutcome]:
        """The present outcome of every run, in the order of `runs`, each with a `status`, `cause` and `message`."""
        return [self.outcome(index) for index in range(len(self.record.runs))]

    @property
    def cluster(self) -> Local | Slurm:
        """The `cluster` settings with which the sweep was last started."""
        return TypeAdapter(Cluster).validate_python(self.record.variants[0].config["cluster"])

    @property
    def is_stopped(self) -> bool:
        """Whether a run has failed under `cluster.stop_on_failure`, so that no further run is begun."""
        return (self.folder / STOP).exists()

    def run(self, index: int) -> Run:
        """Return the run with this index."""
        return Run(Path(os.path.normpath(self.folder / self.record.runs[index].folder)))

    def note_path(self, index: int) -> Path:
        """Return the file in which a worker notes that the run with this index crashed or raised an error."""
        return self.folder / NOTES / f"{index}.json"

    def played_path(self, index: int) -> Path:
        """Return the file in which a worker notes where the episodes of the run with this index are."""
        return self.folder / PLAYED / f"{index}.json"

    def begun_path(self, index: int) -> Path:
        """Return the file in which a worker notes the take that it has begun for the run with this index."""
        return self.folder / PLAYED / "begun" / f"{index}.json"

    def episodes(self, index: int) -> Episodes | None:
        """Return the episodes of the run with this index, or None if it has none or they have not all ended."""
        if not (path := self.played_path(index)).exists():
            return None
        folder = Path(os.path.normpath(self.folder / Played.read(path).folder))
        return Episodes(folder) if folder.is_dir() else None

    def settled(self, index: int) -> RunOutcome | None:
        """Return the outcome of the run with this index if running it again could not change that, or else None.

        A run is settled once it has passed, or failed a gate, with the code and libraries that the sweep pinned.
        """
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

        Args:
            index: The run's index.
            verify: Whether its files must also still have their hashes.
        """
        run, variant = self.run(index), self.record.variants[self.record.runs[index].variant]
        if not run.marks("frozen") or (variant.has_episodes and not self.episodes(index)):
            return False
        with suppress(RunError):
            return not verify or hash_tree(run.folder, ZONES) == within(run.record.files, ZONES)
        return False

    def outcome(self, index: int) -> RunOutcome:
        """Return the present outcome of the run with this index. One that has not ended is failed and unfinished."""
        if settled := self.settled(index):
            return settled
        with suppress(RunError):
            return Note.read(self.note_path(index)).outcome
        if self.is_kept(index, verify=False):  # one that does not verify has been given a note
            return RunOutcome(status="passed")
        if (earlier := self.record.runs[index].outcome) and earlier.cause in ("error", "unfinished"):
            return earlier
        return RunOutcome(status="failed", cause="unfinished", ended="stopped" if self.is_stopped else None)

    def failures(self, outcomes: Iterable[RunOutcome]) -> list[str]:
        """Describe the failed runs as lines of text: for each cause and variant, its seeds and the first message.

        Args:
            outcomes: The outcome of every run, in order, as `Sweep.outcomes` gives them.
        """
        groups: dict[tuple[str, str], list[tuple[int, RunOutcome]]] = defaultdict(list)
        for entry, outcome in zip(self.record.runs, outcomes, strict=True):
            if outcome.cause:
                cause = f"{outcome.cause}, {outcome.ended}" if outcome.ended else outcome.cause
                groups[cause, self.record.variants[entry.variant].label].append((entry.seed, outcome))
        lines = []
        for (cause, label), members in sorted(groups.items()):
            seeds = _as_ranges(sorted(seed for seed, _ in members))
            noun = "seed" if len(members) == 1 else "seeds"
            lines.append(f"  {cause}: {label + ', ' if label else ''}{noun} {seeds}")
            if message := members[0][1].message:
                lines += [f"      {line[:300]}" for line in f"Seed {members[0][0]}: {message}".splitlines()[:4]]
        return lines


def _as_ranges(seeds: list[int]) -> str:
    """Write sorted seeds with consecutive ones as ranges, such as "0-3, 7"."""
    ranges = ([seed for _, seed in group] for _, group in groupby(enumerate(seeds), lambda pair: pair[1] - pair[0]))
    return ", ".join(str(group[0]) if len(group) == 1 else f"{group[0]}-{group[-1]}" for group in ranges)


def load_sweep(folder: str | Path) -> Sweep:
    """Open a stored sweep, finished or not.

    Args:
        folder: The sweep's folder, `<output_root>/sweeps/<id>`, which the command line prints at the end of a sweep.

    Raises:
        RunError: The folder is not a sweep.

    Examples:
        ```python
        import refscene

        sweep = refscene.load_sweep("outputs/sweeps/3f2a9c41d07b")
        for line in sweep.failures(sweep.outcomes):
            print(line)
        ```
    """
    if not (user_path(folder) / RECORD).is_file():
        raise RunError(f"{folder} is not a sweep: it has no {RECORD}.")
    return Sweep(user_path(folder).resolve())
