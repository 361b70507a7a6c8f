"""`refscene verify PATH`: hash a run, a sweep or a frozen set again, and name each changed, missing or extra file."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from refscene.cli.console import short
from refscene.errors import RunError, plural
from refscene.observe.added import PACKAGE
from refscene.pipeline.run import BUNDLE, Run, load_run
from refscene.sets.reference import Reference
from refscene.sets.store import ReferenceStore
from refscene.storage.hashing import differences
from refscene.sweeps.record import RECORD, load_sweep


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene verify", description=__doc__)
    parser.add_argument("path", type=Path, help="a run's folder, a sweep's, or a frozen set's file")
    path = parser.parse_args(arguments).path
    if path.is_file():
        runs = [reference.run for reference in ReferenceStore(path).values()]
    else:
        runs = load_sweep(path).runs if (path / RECORD).exists() else [load_run(path)]
    problems = 0
    for run in runs:
        for problem in _problems(run):
            print(problem)
            problems += 1
    verdict = plural(problems, "problem") if problems else "every file is as recorded"
    print(f"{plural(len(runs), 'run')}: {verdict}.")
    return 1 if problems else 0


def _problems(run: Run) -> Iterator[str]:
    try:
        record = run.record
    except RunError as error:
        yield f"unreadable  {error}"
        return
    if record.cause == "unfinished":
        yield f"unfinished  {short(run.folder)}"
    for difference in differences(record.files, run.files_now()):
        kind, _, name = difference.partition(" ")
        yield f"{kind:12}{short(run.folder / name)}"
    for package in (folder for folder in run.observations.values() if folder.name == PACKAGE):
        try:
            Reference.open(run.folder / BUNDLE).observation(package.parent.name)
        except RunError as error:
            yield f"changed     {error}"
