"""Make a sweep's runs in worker processes, which keep their engines loaded from one run to the next.

Run as `python -m refscene.sweeps.worker SWEEP THREADS`, this file is one such worker. A request is a run's index.
"""

import os
import platform
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Literal

from refscene.config.run_config import RunConfig
from refscene.episodes.tasks.take import Episodes
from refscene.errors import GateError, RefsceneError, UnavailableError, WorkerError
from refscene.pipeline.runner import make_scene
from refscene.pipeline.stage import Progress
from refscene.pipeline.takes import play_take
from refscene.processes.pool import in_workers
from refscene.processes.serving import serve
from refscene.processes.worker import Program, Worker
from refscene.storage.files import write_text
from refscene.sweeps.record import STOP, Note, Played, RunOutcome, Sweep, pins_of


def make_runs(
    sweep: Sweep,
    indices: Sequence[int],
    logs: Sequence[Path | Literal["shown"]],
    threads: int,
    ended: Callable[[int], None] = lambda index: None,
) -> None:
    """Make some of a sweep's runs. When a run kills its process, that is noted and the next run gets a new process.

    Args:
        sweep: The sweep, whose record is already written.
        indices: The runs to make.
        logs: Where each worker prints. There are as many workers as entries.
        threads: How many threads each worker may render with.
        ended: Called with each run's index when that run has ended, however it did.
    """

    stop_on_failure = sweep.cluster.stop_on_failure

    def make(worker: Worker, index: int) -> None:
        if stop_on_failure and sweep.is_stopped:
            return
        try:
            worker.start()
            worker.ask(index, timeout_s=None)
        except WorkerError as error:
            if not worker.stopped and error.status != -signal.SIGTERM:  # Slurm ends a job with SIGTERM
                _note(
                    sweep, index, RunOutcome(status="failed", cause="unfinished", ended="crashed", message=str(error))
                )
            else:  # the run was cut short from outside, which is no failure of its own
                return
        if stop_on_failure and sweep.outcome(index).status == "failed":
            write_text(sweep.folder / STOP, f"{sweep.run(index).folder.name}\n")
        ended(index)

    arguments, folder = (__name__, str(sweep.folder), str(threads)), sweep.record.working_folder
    programs = [Program.of_module(*arguments, folder=folder, output=log) for log in logs]
    in_workers(programs, indices, make, patience_s=None)


def _note(sweep: Sweep, index: int, outcome: RunOutcome) -> None:
    with suppress(OSError):
        Note(outcome=outcome).write(sweep.note_path(index))


def _pinned_config(sweep: Sweep, threads: int, index: int) -> RunConfig:
    """Rebuild a variant's config, and refuse it if this machine's code or libraries differ from those submitted."""
    variant = sweep.record.variants[index]
    config = RunConfig.from_data(variant.config)
    here = pins_of(config)
    differences = {
        f"{name} {here[stage].get(name, 'absent')[:24]}, not {value[:24]}"
        for stage, pinned in variant.pins.items()
        for name, value in pinned.items()
        if here[stage].get(name) != value
    }
    if differences:
        raise UnavailableError(
            f"{platform.node()} differs from what was submitted: it has {'; '.join(sorted(differences))}. "
            "Use one environment throughout, name a renderer.backend that every node has, and submit again."
        )
    return replace(config, cluster=config.cluster.model_copy(update={"threads": config.cluster.threads or threads}))


def _play(sweep: Sweep, index: int, config: RunConfig) -> None:
    """Play a run's episodes. If this sweep has begun a take for the run, go on with that one and with no other."""
    begun = sweep.begun_path(index)
    earlier = [Path(os.path.normpath(sweep.folder / Played.read(begun).folder))] if begun.exists() else []

    def note(path: Path, take: Episodes) -> None:
        Played(folder=os.path.relpath(take.folder.resolve(), sweep.folder)).write(path)

    take = play_take(config, sweep.run(index).folder, Progress(), earlier, partial(note, begun))
    note(sweep.played_path(index), take)


def _start_worker() -> Callable[[int], None]:
    sweep = Sweep(Path(sys.argv[1]))
    sys.path += [folder for folder in sweep.record.python_path if folder not in sys.path]
    variant = cache(partial(_pinned_config, sweep, int(sys.argv[2])))

    def make(index: int) -> None:
        entry, folder = sweep.record.runs[index], sweep.run(index).folder
        print(f"Process {os.getpid()} begins {folder}", flush=True)
        try:
            config = variant(entry.variant).with_seed(entry.seed)
            if config.folder.name != folder.name:
                raise UnavailableError("A file that the config names has changed since the sweep was submitted.")
            if config.extension.enabled:
                _play(sweep, index, config)
            else:
                make_scene(config, folder)
        except GateError as error:
            print(error, flush=True)
        except Exception as error:
            traceback.print_exc()
            message = str(error) if isinstance(error, RefsceneError | OSError) else repr(error)
            _note(sweep, index, RunOutcome(status="failed", cause="error", message=message))

    return make


if __name__ == "__main__":
    serve(_start_worker)
