"""`refscene freeze RUNS... --split NAME`: pin published runs, so that the set can be named, checked and exported."""

import argparse
from collections import Counter

from refscene.cli.console import short
from refscene.errors import plural
from refscene.observe.split import FrozenSet
from refscene.sets.freeze import DEVELOPMENT_NAMES, freeze
from refscene.sets.store import ReferenceStore


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene freeze", description=__doc__)
    parser.add_argument("runs", nargs="+", help="runs, sweeps or folders of runs")
    parser.add_argument(
        "--split", required=True, metavar="NAME", help=f"held out, unless it is {', '.join(DEVELOPMENT_NAMES)}"
    )
    parser.add_argument("--development", action="store_true", help="not held out, whatever its name")
    parser.add_argument("--drop-duplicates", action="store_true", help="leave out near-duplicates of other splits")
    parser.add_argument("--to", metavar="DIR", help="the folder of all your splits; by default <output_root>/splits")
    options = parser.parse_args(arguments)
    path = freeze(
        ReferenceStore(*options.runs),
        options.split,
        development=options.development,
        drop_duplicates=options.drop_duplicates,
        folder=options.to,
    )
    frozen = FrozenSet.read(path)
    kind = "held-out" if frozen.held_out else "development"
    print(f"Froze {plural(len(frozen.scenes), 'scene')} as the {kind} split {frozen.split}.")
    if causes := Counter(failure.cause for failure in frozen.failed):
        print("Seeds that are left out, by cause:", ", ".join(f"{cause} {count}" for cause, count in causes.items()))
    print(f"{short(path)} holds θ: keep it from any agent.")
    return 0
