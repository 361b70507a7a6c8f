"""Progress and the closing summary. On a terminal the current step is redrawn in place; in a log it is a line."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.progress import Progress as Spinner

from refscene.config.run_config import RunConfig
from refscene.errors import plural
from refscene.pipeline.run import OBSERVATION, REPORT, Run
from refscene.pipeline.stage import Progress

_LINE_EVERY_S = 10.0


def plain_console() -> Console:
    """Make a console that prints paths and messages as they are: never read as markup, and never wrapped."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


class Terminal(Progress):
    """The command line's progress display. As a context manager, it prints a heading and runs a spinner."""

    def __init__(self, configs: Sequence[RunConfig]) -> None:
        self._configs, self._console, self._last = configs, plain_console(), ""
        columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
        self._spinner = Spinner(*columns, console=self._console, transient=True, refresh_per_second=4)
        self._task = self._spinner.add_task("starting", total=None)

    def __enter__(self) -> Self:
        single = len(self._configs) == 1 and self._configs[0].batch == 1
        for line in dict.fromkeys(_heading(config, single) for config in self._configs):
            self._console.print(line, style="bold")
        if self._console.is_interactive:
            self._spinner.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_interactive:
            self._spinner.stop()

    def doing(self, stage: str, detail: str) -> None:
        if not detail:
            self._spinner.reset(self._task)
        elif not self._console.is_interactive and detail != self._last:
            self._console.print(f"  {stage:9}{detail}")
        self._last = detail
        self._spinner.update(self._task, description=f"{stage:9}{detail}")

    def done(self, stage: str, seconds: float | None) -> None:
        self._console.print(f"  {stage:9}{'up to date' if seconds is None else f'passed in {seconds:.1f} s'}")

    def note(self, message: str) -> None:
        self._console.print(message, style="yellow")

    def summary(self, run: Run) -> None:
        """Stop the spinner, and print a run's outcome, its θ and where its files are."""
        self.__exit__()
        record, show = run.record, self._console.print
        counts = Counter(c.status for groups in run.checks.values() for checks in groups.values() for c in checks)
        outcome = "Published" if record.reached == "publish" else f"Stopped after {record.reached}"
        tally = ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in counts.items())
        show(f"\n{outcome}." + (f" Checks: {tally}." if tally else ""), style="bold green")
        parameters = run.ground_truth.parameters
        for key, parameter in parameters.items():
            unit = "" if parameter.unit == "1" else parameter.unit
            show(f"  {key:{max(map(len, parameters))}}  {parameter.value:g} {unit}".rstrip())
        for note in run.ground_truth.notes:
            self.note(note)
        show(f"\nRun          {short(run.folder)}")
        show(f"Report       {short(run.folder / REPORT)}")
        if run.observations:
            show(f"For an agent {short(run.folder / OBSERVATION)}/ has {len(run.observations)} to choose from")


def _heading(config: RunConfig, with_seed: bool) -> str:
    seed = f", seed {config.seed}" if with_seed else ""
    scene = f"{config.family.name}{seed}, on {' and '.join(config.engines)}"
    if not config.extension.enabled:
        return f"{scene}, rendered by {config.renderer.name}"
    from refscene.pipeline.episode_scenes import engine_for, names_its_run

    scene = "a stored scene" if names_its_run(config) else scene
    return f"{scene}; {', '.join(config.extension.enabled)} on {engine_for(config)}"


def short(path: Path) -> Path:
    """Return a path relative to the working folder if it lies under that, for printing."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


@contextmanager
def counting(noun: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that shows progress: as a bar on a terminal, and in a log as a line now and then."""
    console, last = plain_console(), -math.inf
    bar = Spinner(BarColumn(), MofNCompleteColumn(), f"{noun}s", TimeRemainingColumn(), console=console, transient=True)
    task = bar.add_task("")

    def show(done: int, total: int) -> None:
        nonlocal last
        if console.is_interactive:
            bar.start()
            bar.update(task, completed=done, total=total)
        elif done == total or time.monotonic() - last > _LINE_EVERY_S:
            last = time.monotonic()
            print(f"  {done} of {plural(total, noun)}", flush=True)

    try:
        yield show
    finally:
        if console.is_interactive:
            bar.stop()
