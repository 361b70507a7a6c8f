"""The time to score 500 estimates, from the command line, with and without behaviour.

python benchmarks/scoring.py RUNS

RUNS are published runs. Their answer key is repeated under new ids until it has 500 scenes; the scorer keeps nothing
from one scene to the next.
"""

import json
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import refscene

RUN = [sys.executable, str(Path(__file__).parents[1] / "run.py")]
COUNT = 500


def seconds(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as name:
    path, answers = Path(name, "key.json"), Path(name, "answers")
    refscene.export(refscene.ReferenceStore(*sys.argv[1:]), "text-none", Path(name, "export"), path)
    key = json.loads(path.read_text())
    key["answers"] = dict(zip((f"scene_{n}" for n in range(COUNT)), cycle(key["answers"].values())))
    path.write_text(json.dumps(key))
    answers.mkdir()
    for id, answer in key["answers"].items():
        theta = {parameter: 0.9 * value for parameter, value in answer["record"]["theta"].items()}
        (answers / f"{id}.json").write_text(json.dumps({"theta": theta}))
    start_up = seconds(*RUN, "score", "--help")
    for flags in ([], ["--behaviour"]):
        took = seconds(*RUN, "score", path, answers, *flags)
        print(f"{COUNT} estimates {' '.join(flags)}: {took:.1f} s, {took / start_up:.1f} times the command's start-up.")
