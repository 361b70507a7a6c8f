"""The five two-arm tasks: the expert on each engine, and the rule-based planner on public observations.

python benchmarks/two_arms.py --seeds 20

Scenes are validated on every engine that is installed. Seed n plays episode n.
"""

import argparse
import copy
import tempfile
from typing import get_args

import refscene
from refscene.episodes import Summary
from refscene.families.bimanual.config import TaskName

BENCHMARK = "extension.extension_cfg_dict.benchmark"


def for_seed(config, seed):
    data = copy.deepcopy(config.data)
    data["extension"]["first_episode"] = data["seed"] = seed
    return refscene.RunConfig.from_data(data)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=300, help="lower seeds were used in development")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--tasks", nargs="+", default=get_args(TaskName))
    parser.add_argument("overrides", nargs="*")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    players = [
        *(("benchmark", engine) for engine in refscene.load_config(*options.overrides).engines),
        ("agent", "mujoco"),
    ]
    with tempfile.TemporaryDirectory() as root:
        for task in options.tasks:
            for extension, engine in players:
                player = (
                    f"extension={extension}",
                    f"extension.engine={engine}",
                    f"{BENCHMARK}.episode_num=1",
                    f"{BENCHMARK}.in_process=true",
                )
                config = refscene.load_config(
                    "family=bimanual", f"family.task={task}", *player, f"output_root={root}", *options.overrides
                )
                sweep = refscene.run_sweep([for_seed(config, seed) for seed in seeds])
                scenes = [take.results for take in map(sweep.episodes, range(len(seeds))) if take]
                failed = [f"{result.episode} ({result.score:g})" for (result,) in scenes if not result.success]
                print(
                    f"{task}, {'rules' if extension == 'agent' else 'expert'} on {engine}: {Summary.of(scenes).text()}"
                )
                print(*sweep.failures(sweep.outcomes), f"Failed: {', '.join(failed) or 'none'}\n", sep="\n", flush=True)


if __name__ == "__main__":
    main()
