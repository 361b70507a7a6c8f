"""The pass rate on each engine and each check's worst margin, over seeds and the corners of the θ box.

python benchmarks/pass_rates.py --seeds 50 --corners family=kitchen
"""

import argparse
import itertools
import multiprocessing
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import suppress

import refscene
from refscene.checks.record import show, show_limits


def checks_of(overrides):
    with tempfile.TemporaryDirectory() as folder:
        with suppress(refscene.GateError):
            refscene.make_scene(refscene.load_config(*overrides), folder)
        run = refscene.load_run(folder)
        return overrides, run.record.message, run.checks


def corners(overrides):
    with tempfile.TemporaryDirectory() as folder:
        theta = refscene.make_scene(refscene.load_config(*overrides, "until=sample"), folder).scene.theta
    ends = [[f"family.theta.{key}=[{end},{end}]" for end in parameter.prior] for key, parameter in theta.items()]
    return [[*overrides, *corner] for corner in itertools.product(*ends)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--corners", action="store_true", help="for a family whose θ keys are its config keys")
    parser.add_argument("--at-least", type=float, default=1.0, help="exit with 1 if a smaller share of scenes passes")
    parser.add_argument("overrides", nargs="*")
    options = parser.parse_args()
    shared = ["until=validate", "cluster.threads=1", *options.overrides]
    scenes = [[*shared, f"seed={options.first + number}"] for number in range(options.seeds)]
    scenes += corners(shared) if options.corners else []

    passed, ran, worst, failures = Counter(), Counter(), defaultdict(dict), 0
    with multiprocessing.get_context("spawn").Pool() as pool:
        for overrides, message, stages in pool.imap_unordered(checks_of, scenes):
            if message:
                failures += 1
                print(*overrides, message, file=sys.stderr)
            for group, checks in (item for groups in stages.values() for item in groups.items()):
                ran[group] += 1
                if not any(check.failed for check in checks):
                    passed[group] += 1
                for check in checks:
                    known = [worst[check.id].get(group), *check.criteria]
                    if numeric := [criterion for criterion in known if criterion and criterion.margin is not None]:
                        worst[check.id][group] = min(numeric, key=lambda criterion: criterion.margin)

    print(f"{len(scenes) - failures} of {len(scenes)} scenes passed.", end=" ")
    print("; ".join(f"{group}: {passed[group]} of {count}" for group, count in ran.items()), end=".\n\n")
    print("| check | on | least margin | measurement | worst value | limit |\n" + "|---" * 6 + "|")
    for id, groups in worst.items():
        for group, c in groups.items():
            print(f"| {id} | {group} | {c.margin:.0%} | {c.name} | {show(c.value)} | {show_limits(c.limits)} |")
    sys.exit(1 if (len(scenes) - failures) / len(scenes) < options.at_least else 0)


if __name__ == "__main__":
    main()
