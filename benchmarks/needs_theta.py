"""The success of the blind policy, the expert and the adaptive policy, with one episode on each of many scenes.

python benchmarks/needs_theta.py --engine mujoco --seeds 100 --first 1000
"""

import argparse
import multiprocessing
import tempfile
from functools import cache

import refscene
from refscene.episodes import Summary

TASKS = ("slide", "heaviest", "balance", "gentle_lift", "soft_close")
POLICIES = ("blind", "expert", "adaptive")
BENCHMARK = "extension.extension_cfg_dict.benchmark"


@cache
def config_of(root, engine, task, policy):
    reference = (f"{BENCHMARK}.policy.stereotype=reference", f"+{BENCHMARK}.policy.name={policy}")
    return refscene.load_config(
        *("family=adaptive", f"family.task={task}", f"engine={engine}", f"output_root='{root}'", "extension=benchmark"),
        *(f"{BENCHMARK}.in_process=true", f"{BENCHMARK}.episode_num=1", *(() if policy == "expert" else reference)),
    )


def play(job):
    """Return each policy's results on one scene, or None if the scene fails a gate."""
    *setting, policies, seed = job
    try:
        return [refscene.run_episodes(config_of(*setting, policy).with_seed(seed)).results for policy in policies]
    except refscene.GateError as error:
        print(f"Seed {seed}: {error}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", default="mujoco")
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    parser.add_argument("--policies", nargs="+", default=POLICIES)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.seeds)
    with tempfile.TemporaryDirectory() as root, multiprocessing.get_context("spawn").Pool(options.workers) as pool:
        for task in options.tasks:
            jobs = [(root, options.engine, task, options.policies, seed) for seed in seeds]
            scenes = list(filter(None, pool.map(play, jobs, 1)))
            for policy, results in zip(options.policies, zip(*scenes, strict=True), strict=True):
                print(f"{task}, {policy}: {' '.join(Summary.of(results).text().splitlines())}", flush=True)


if __name__ == "__main__":
    main()
