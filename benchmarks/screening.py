"""The screening against known labels: injected faults, under planners that do and do not correct.

python benchmarks/screening.py --first-seed 2000 --seeds 50

Each seed plays five episodes of one task under one planner: a missed grasp, a slip, a shove, a stall, and no fault.
"""

import argparse
import tempfile
from itertools import product

import refscene
from refscene.cli import analyze

TASKS = ("stack", "center_three", "instructed_pick", "align", "stack")
EXTENSIONS = "extension.extension_cfg_dict"
PLAYS = (
    ("planner.attempts=3",),
    ("planner.attempts=1",),
    ("planner.attempts=3", "planner.regrasps=true"),
    ("planner.attempts=2", f"{EXTENSIONS}.inject.times=2"),
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=2000, help="the rules were tuned on seeds 1000 to 1019")
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--tasks", nargs="+", default=TASKS, help="by default, the four with cubes")
    parser.add_argument("--to", help="keep the outputs there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root, tasks = options.to or scratch, options.tasks
        shared = ("family=bimanual", "engine=mujoco", "extension=inject", f"{EXTENSIONS}.benchmark.in_process=true")
        shared += (f"{EXTENSIONS}.record.data_collector_name=null", f"{EXTENSIONS}.record.postprocess_list=[]")
        kinds = {
            (task, play): refscene.load_config(*shared, f"family.task={task}", *play, f"output_root={root}")
            for task, play in product(set(tasks), PLAYS)
        }
        seeds = range(options.first_seed, options.first_seed + options.seeds)
        configs = [kinds[tasks[seed % len(tasks)], PLAYS[seed % len(PLAYS)]].with_seed(seed) for seed in seeds]
        sweep = refscene.run_sweep(configs)
        print(*sweep.failures(sweep.outcomes), sep="\n")
        takes = filter(None, map(sweep.episodes, range(len(configs))))
        analyze.main([*(str(take.recording_folders[0]) for take in takes), "--to", f"{root}/analysis"])


if __name__ == "__main__":
    main()
