"""The success rates of each family's expert and of the random policy, with one episode a seed.

python benchmarks/experts.py --seeds 50 family=tabletop

Scenes are validated on MuJoCo, and the expert plays on every engine that is installed. Seed n plays episode n.
"""

import argparse
import multiprocessing
import sys
import tempfile
from collections import defaultdict
from functools import partial

import refscene
from refscene.episodes import Summary

BENCHMARK = "extension.extension_cfg_dict.benchmark"


def play(overrides, pairs, seed):
    one_episode = ("extension=benchmark", f"extension.first_episode={seed}", f"{BENCHMARK}.episode_num=1")
    common = (*overrides, f"seed={seed}", "engine=mujoco", *one_episode, f"{BENCHMARK}.in_process=true")
    configs = (
        refscene.load_config(*common, f"extension.engine={engine}", f"{BENCHMARK}.policy.stereotype={policy}")
        for engine, policy in pairs
    )
    return [refscene.run_episodes(config).results for config in configs]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("overrides", nargs="*")
    options = parser.parse_args()
    engines = refscene.load_config(*options.overrides).engines
    pairs = [*((engine, "expert") for engine in engines), ("mujoco", "random")]
    scenes = defaultdict(list)
    with tempfile.TemporaryDirectory() as root, multiprocessing.get_context("spawn").Pool() as pool:
        for found in pool.imap(partial(play, [*options.overrides, f"output_root={root}"], pairs), range(options.seeds)):
            for pair, results in zip(pairs, found, strict=True):
                scenes[pair].append(results)
    failures = []
    for (engine, policy), by_scene in scenes.items():
        print(f"{policy} on {engine}: {Summary.of(by_scene).text()}")
        if policy == "expert":
            print(f"The longest episode: {max(result.duration_s for (result,) in by_scene):.1f} s.")
            failures += [
                f"seed {r.episode} on {engine}: {r.end_reason}, score {r.score}" for (r,) in by_scene if not r.success
            ]
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()
