"""`refscene report PATH`: a CSV with a row a run, and a page, for a sweep, finished or not."""

import argparse
from pathlib import Path

from refscene.cli import episodes
from refscene.cli.console import short
from refscene.errors import plural
from refscene.pipeline.run import RECORD, REPORT
from refscene.storage.files import user_path, write_text
from refscene.sweeps.executor import collect
from refscene.sweeps.record import load_sweep
from refscene.sweeps.summary import summarise


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene report", description=__doc__)
    parser.add_argument("path", type=Path, help="a sweep's folder")
    parser.add_argument("--to", type=Path, help="the folder to write in; by default the sweep's")
    options = parser.parse_args(arguments)
    if (options.path / RECORD).exists() and (options.path / REPORT).exists():
        print(f"That is one run, and its page is {options.path / REPORT}")
        return 0
    sweep = load_sweep(options.path)
    outcomes, active = collect(sweep)
    page, folder = summarise(sweep, outcomes), user_path(options.to or sweep.folder)
    write_text(folder / "report.csv", page.csv())
    write_text(folder / REPORT, page.html(folder))
    print(f"{page.counts.get('passed', 0)} of {plural(len(page.rows), 'run')} passed.", *page.failures, sep="\n")
    if active:
        print(f"The sweep has not ended. Its {active}.")
    episodes.summarise(sweep, options.to and folder)
    print(short(folder / "report.csv"), short(folder / REPORT), sep="\n")
    return 0
