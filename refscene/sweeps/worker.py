"""A process that makes one run after another, with its engines kept warm: `python -m ... SWEEP THREADS`.

It reads a run's index from each line of its input, and answers with a line when that run has ended.
"""

import os
import platform
import sys
import traceback
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from refscene.errors import GateError, RefsceneError, UnavailableError
from refscene.pipeline.config import RunConfig
from refscene.pipeline.runner import make_scene
from refscene.pipeline.takes import run_episodes
from refscene.sweeps.record import Note, Outcome, Played, Sweep, pins_of
from refscene.workers import exit_quickly


def _pinned_config(sweep: Sweep, threads: int, index: int) -> RunConfig:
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


def main() -> None:
    exit_quickly()
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # native libraries print too
    sweep = Sweep(Path(sys.argv[1]))
    sys.path += [folder for folder in sweep.record.python_path if folder not in sys.path]
    variant = cache(partial(_pinned_config, sweep, int(sys.argv[2])))
    for line in sys.stdin:
        index = int(line)
        entry, folder = sweep.record.runs[index], sweep.run(index).folder
        print(f"Process {os.getpid()} begins {folder}", flush=True)
        try:
            config = variant(entry.variant).with_seed(entry.seed)
            if config.folder.name != folder.name:
                raise UnavailableError("A file that the config names has changed since the sweep was submitted.")
            if config.extension.enabled:
                take = run_episodes(config, folder)
                Played(folder=os.path.relpath(take.folder.resolve(), sweep.folder)).write(sweep.played_path(index))
            else:
                make_scene(config, folder)
        except GateError as error:
            print(error, flush=True)
        except Exception as error:
            traceback.print_exc()
            message = str(error) if isinstance(error, RefsceneError | OSError) else repr(error)
            with suppress(OSError):
                Note(outcome=Outcome(status="failed", cause="error", message=message)).write(sweep.note_path(index))
        print(index, file=answers)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):
        main()
