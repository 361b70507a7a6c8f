"""What a seed costs in a sweep, how that scales, and what checking costs over bare stepping.

python benchmarks/sweeps.py [validation] [seed] [sampling] [scaling] [submission]

`submission` needs a Slurm. It holds its jobs, and cancels them.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from peak import seconds_and_megabytes

import refscene
from refscene.checks.trial import Trial
from refscene.engines.registry import open_engine
from refscene.scene.theta import Streams

RUN = [sys.executable, str(Path(__file__).parents[1] / "run.py")]


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


class Taped:
    """An engine that notes each call that changes a simulation, so that the same steps can be played bare."""

    def __init__(self, engine):
        self.name, self.engine, self.tapes = engine.name, engine, []

    def load(self, usd):
        simulation, tape = self.engine.load(usd), []
        self.tapes.append(tape)
        for name in ("step", "set_targets", "set_efforts", "set_joint_state", "set_body_state", "set_force"):

            def noting(*arguments, name=name, call=getattr(simulation, name)):  # noqa: B008
                tape.append((name, arguments))
                call(*arguments)

            setattr(simulation, name, noting)
        return simulation

    def bare_seconds(self, usd):
        """Play the noted calls again, and return the time in `step` alone, without loading, commands or reading."""
        total = 0.0
        for tape in self.tapes:
            simulation = self.engine.load(usd)
            for name, arguments in tape:
                start = time.perf_counter()
                getattr(simulation, name)(*arguments)
                if name == "step":
                    total += time.perf_counter() - start
            simulation.close()
        return total


def validation(load):
    config = load("until=sample")
    run = refscene.make_scene(config)
    for name in config.engines:
        trial = Trial(open_engine(name), run.usd, run.scene, config.robot, run.ground_truth.plans)
        config.family.check(replace(trial, engine=(taped := Taped(trial.engine))), config.limits)
        pairs = [
            (timed(lambda t=trial: config.family.check(t, config.limits)), taped.bare_seconds(run.usd))
            for _ in range(3)
        ]
        whole, bare = map(min, zip(*pairs, strict=True))
        print(f"Validation on {name}: {whole:.2f} s, {whole / bare:.1f} times the {bare:.2f} s of its steps.")


def seed(load):
    for engine, count in (("mujoco", 20), ("auto", 8)):
        config = load("experiment=dataset", f"engine={engine}")
        first, *rest = (timed(lambda n=n, c=config: refscene.make_scene(c.with_seed(n))) for n in range(count + 1))
        folders = [config.with_seed(n).folder for n in range(count + 1)]
        sizes = subprocess.check_output(["du", "-sk", *folders], text=True).splitlines()[1:]
        megabytes = statistics.mean(int(line.split()[0]) for line in sizes) * 1024 / 1e6
        print(
            f"A further kitchen seed on {' and '.join(config.engines)}: {statistics.median(rest):.2f} s "
            f"(the first: {first:.0f} s) and {megabytes:.2f} MB, over {count} seeds."
        )


def sampling(load):
    config = load("family=tabletop")
    seconds = timed(lambda: [config.family.sample(Streams(n), config.robot, config.cameras) for n in range(200)])
    print(f"200 tabletop seeds drawn and planned, without their files: {seconds:.1f} s in one process.")


def scaling(load):
    figures = []
    for first, count in ((0, 2), (100, 100), (1000, 1000)):  # the first fills the cache
        arguments = ["engine=mujoco", "until=sample", f"seed={first}", f"batch={count}"]
        figures.append(seconds_and_megabytes([*RUN, *arguments, f"output_root={load().output_root}"]))
    (few, few_mb), (many, many_mb) = figures[1:]
    print(f"1,000 seeds sampled and written take {many:.0f} s, {many / few:.1f} times 100.", end=" ")
    print(f"The largest process has {many_mb:.0f} MB, against {few_mb:.0f} MB.")


def submission(load):
    arguments = ["-m", "experiment=dataset", "seed=range(0,10000,100)", "batch=100", "cluster=slurm"]
    command = [
        *RUN,
        *arguments,
        "+cluster.options.hold=true",
        "renderer.backend=scalar",
        f"output_root={load().output_root}",
    ]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        line = next(line for line in process.stdout if line.startswith("Submitted"))
        print(f"10,000 seeds submitted as 100 jobs in {time.perf_counter() - start:.1f} s.")
        process.kill()
    subprocess.run(["scancel", "--name", line.split()[-1]], check=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (validation, seed, sampling, scaling, submission)}
    with tempfile.TemporaryDirectory() as root:
        for name in sys.argv[1:] or parts:
            parts[name](lambda *overrides: refscene.load_config(f"output_root={root}", *overrides))
