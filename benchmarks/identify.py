"""The error of `refscene identify`, for every pair of an engine that runs the probes and one that fits them.

python benchmarks/identify.py --seeds 20 family=tabletop
"""

import argparse
import math
import multiprocessing
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import refscene
from refscene.pipeline.stages.packages import write_packages

CONDITION = "text-none-probes"
LIMITS = {"mass": 0.02, "joint_damping": 0.02, "joint_friction": 0.02, "larger friction": 0.02, "restitution": 0.03}


def errors_in(estimate, truth, bodies):
    for key, value in truth.items():
        owner, _, quantity = key.partition(".")
        if quantity == "restitution":
            yield quantity, abs(estimate[key] - value)
        elif quantity != "contact_friction":
            yield quantity, abs(estimate[key] / value - 1)
        elif owner in bodies:
            pair = (key, f"{bodies[owner]}.contact_friction")
            yield "larger friction", abs(max(estimate[k] for k in pair) / max(truth[k] for k in pair) - 1)


def errors_of(overrides, pairs, seed):
    found = []
    for probed_on, fitted_on in pairs:
        config = refscene.load_config(
            *overrides, f"seed={seed}", f"engine={probed_on}", "until=sample", f"observe.conditions=[{CONDITION}]"
        )
        with tempfile.TemporaryDirectory() as folder:
            run = refscene.make_scene(config, Path(folder, "run"))
            record, _ = write_packages(config, run, run.scene, run.ground_truth, Path(folder))
            observation = refscene.load_observation(Path(folder, CONDITION))
        probes = [experiment.probe for experiment in observation.evidence.sheet.experiments.values()]
        slid = {probe.subject: probe.surface for probe in probes if probe.kind == "slide"}
        estimate = refscene.identify(observation, engine=fitted_on).theta
        found += [(probed_on, fitted_on, *item) for item in errors_in(estimate, record.theta, slid)]
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("overrides", nargs="*")
    options = parser.parse_args()
    engines = refscene.load_config(*options.overrides).engines
    work = partial(errors_of, options.overrides, [(a, b) for a in engines for b in engines])
    columns = defaultdict(lambda: defaultdict(list))
    with multiprocessing.get_context("spawn").Pool() as pool:
        for found in pool.imap_unordered(work, range(options.seeds)):
            for probed_on, fitted_on, quantity, error in found:
                columns[probed_on, fitted_on][quantity].append(error)
    missed = False
    for (probed_on, fitted_on), errors in columns.items():
        print(f"Probes from {probed_on}, fitted on {fitted_on}:")
        for quantity, values in errors.items():
            form = ".4f" if quantity == "restitution" else ".2%"
            print(f"  {quantity}: mean {math.fsum(values) / len(values):{form}}, worst {max(values):{form}}")
            missed |= probed_on == fitted_on and max(values) > LIMITS[quantity]
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
