"""The time of `refscene table` on 5 models, 4 conditions, 3 repeats and 500 scenes, beside that of reading its files.

python benchmarks/table.py RUNS

RUNS are published runs that have the four conditions below. Their answer keys are repeated under new ids up to 500
scenes, and the replies are made up. Both sides are whole commands. Reading is opening each file and parsing its JSON.
"""

import json
import subprocess
import sys
import tempfile
import time
from itertools import cycle, product
from pathlib import Path

import numpy as np

import refscene
from refscene.studies.store import Agent, Reply, SentRequest, Series, Study

CONDITIONS = ("text-none", "text-partial", "two_views-none", "two_views-none-probes")
MODELS, REPEATS, SCENES = 5, 3, 500
PROSE = "A reply reasons for a while before it answers. " * 20
READ = """
import json, pathlib, sys
for folder in sys.argv[1:]:
    for path in pathlib.Path(folder).glob("*.json*"):
        data = path.read_bytes()
        parsed = [json.loads(line) for line in data.splitlines()] if path.suffix == ".jsonl" else json.loads(data)
"""


def seconds(*arguments):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return min(times)


def answer_key(store, condition, folder):
    refscene.export(store, condition, folder / condition, path := folder / "answer_keys" / condition)
    key = json.loads(path.read_text())
    answers = sorted(key["answers"].values(), key=lambda answer: answer["record"]["seed"])
    key["answers"] = {
        f"p{n}": answer | {"record": answer["record"] | {"scene_id": f"scene-{n}"}}
        for n, answer in zip(range(SCENES), cycle(answers))
    }
    path.rename(path.with_name(f"{key['export_id']}.json")).write_text(json.dumps(key, indent=1))
    return key


def reply(id, repeat, record, condition, spread, random):
    estimate = {name: round(value * np.exp(random.normal(0, spread)), 4) for name, value in record["theta"].items()}
    intervals = {name: (round(0.7 * value, 4), round(1.4 * value, 4)) for name, value in estimate.items()}
    return Reply(
        package=id,
        repeat=repeat,
        request=f"{condition}-{id}",
        observation_sha256=record["observations"][condition]["observation_sha256"],
        outcome="answered",
        text=PROSE + json.dumps({"theta": estimate, "intervals": intervals}),
        estimate=estimate,
        intervals=intervals,
        input_tokens=1000,
        output_tokens=300,
    ).model_dump_json(exclude_defaults=True)


with tempfile.TemporaryDirectory() as name:
    folder, store, random = Path(name), refscene.ReferenceStore(*sys.argv[1:]), np.random.default_rng(0)
    study = Study(folder / "study")
    for condition in CONDITIONS:
        key = answer_key(store, condition, folder)
        for id in key["answers"]:
            SentRequest(text=PROSE * 3, pictures=[]).write(study.folder / f"requests/{condition}-{id}.json")
        for model in range(MODELS):
            agent = Agent(name=f"made/up-{model}", kind="model")
            series = Series(agent=agent, export_id=key["export_id"], condition=condition, export_folder="..")
            calls = product(key["answers"].items(), range(1, REPEATS + 1))
            lines = [reply(id, n, answer["record"], condition, 0.1 + model / 10, random) for (id, answer), n in calls]
            with study.writing(series):
                (study.folder / f"replies/{series.stem}.jsonl").write_text("\n".join(lines) + "\n")
    reading = seconds("-c", READ, study.folder / "replies", study.folder / "requests", folder / "answer_keys")
    print(f"reading: {reading:.2f} s")
    for flags in (["--json", "--csv", folder / "t.csv", "--latex", folder / "t.tex"], ["--html", folder / "t.html"]):
        took = seconds("-m", "refscene", "table", study.folder, *flags)
        print(f"table {flags[0]}: {took:.2f} s, {took / reading:.1f} times reading")
    print(f"the page: {(folder / 't.html').stat().st_size >> 20} MB")
