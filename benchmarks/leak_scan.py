"""False alarms of the leak scan on sound scenes, in the three text conditions.

python benchmarks/leak_scan.py --seeds 1000 family=tabletop
"""

import argparse
import multiprocessing
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import refscene
from refscene.pipeline.stages.packages import write_packages


@cache
def config_of(overrides):
    return refscene.load_config(*overrides, "until=sample", "observe.conditions=[text-none,text-partial,text-all]")


def alarms(overrides, seed):
    """List the leak scan's alarms on one seed's packages, or return None if the seed gives no scene."""
    config = config_of(overrides).with_seed(seed)
    with tempfile.TemporaryDirectory() as folder:
        try:
            run = refscene.make_scene(config, Path(folder, "run"))
        except refscene.GateError:
            return None
        _, scans = write_packages(config, run, run.scene, run.ground_truth, Path(folder, "packages"))
    return [f"seed {seed}, {name}: {check.reason}" for name, (check,) in scans.items() if check.failed]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument("overrides", nargs="*")
    options = parser.parse_args()
    with multiprocessing.get_context("spawn").Pool() as pool:
        results = pool.map(partial(alarms, tuple(options.overrides)), range(options.seeds), chunksize=20)
    scenes = [found for found in results if found is not None]
    raised = [alarm for found in scenes for alarm in found]
    print(*raised, f"{len(raised)} false alarms in {3 * len(scenes)} packages of {len(scenes)} scenes.", sep="\n")
    sys.exit(1 if raised else 0)


if __name__ == "__main__":
    main()
