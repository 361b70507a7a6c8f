"""`refscene export RUNS... --condition C --to DIR`: copy packages for an agent, under opaque ids."""

import argparse
import sys

from refscene.cli.console import counting, short
from refscene.errors import plural
from refscene.sets.export import export
from refscene.sets.store import ReferenceStore


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene export", description=__doc__)
    parser.add_argument("runs", nargs="+", help="a frozen set's file, or runs, sweeps or folders of runs")
    parser.add_argument("--condition", required=True, help="such as two_views-none or two_views-none-video")
    parser.add_argument("--to", required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--answer-key", metavar="FILE", help="by default in <output_root>/answer_keys")
    parser.add_argument("--secret-file", metavar="FILE", help="the scenes' key, if it has moved and a package is added")
    parser.add_argument("--config-dir", help="where a family of your own is, if a package is added")
    options = parser.parse_args(arguments)
    adding = {"secret_file": options.secret_file, "config_dir": options.config_dir}
    with counting("scene") as progress:
        store = ReferenceStore(*options.runs)
        done = export(store, options.condition, options.to, options.answer_key, **adding, progress=progress)
    for warning in done.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    print(f"For the agent  {short(done.folder)}: {plural(len(done.ids), 'package')}, and TASK.md")
    print(f"For you alone  {short(done.answer_key)}: the answer key")
    return 0
