"""The error of `refscene identify`, for every pair of an engine that runs the probes and one that fits them.

python benchmarks/identify.py --seeds 20 family=tabletop
python benchmarks/identify.py --seeds 50 --first 1000 family=household engine=mujoco
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import refscene
from refscene.pipeline.stages.packages import write_packages

CONDITION = "text-none-probes"
ABSOLUTE = {"restitution": ".4f", "larger friction": ".4f", "centre of mass, mm": ".2f"}


def errors_in(estimate, truth, surfaces):
    """Yield each kind of value with its error, or "refused" for one that the solver gave no estimate of."""
    for key, value in truth.items():
        owner, _, quantity = key.partition(".")
        if key not in estimate:
            yield "refused", None
        elif quantity == "restitution":
            yield quantity, abs(estimate[key] - value)
        elif quantity.startswith("center_of_mass"):
            yield "centre of mass, mm", 1000 * abs(estimate[key] - value)
        elif quantity != "contact_friction":
            yield quantity, abs(estimate[key] / value - 1)
        elif owner in surfaces:
            pair = (key, f"{surfaces[owner]}.contact_friction")
            found, true = (max(values.get(name, 0) for name in pair) for values in (estimate, truth))
            yield "larger friction", abs(found - true)


def errors_of(options, pairs, seed):
    found = []
    for probed_on, fitted_on in pairs:
        own = (f"seed={seed}", f"engine={probed_on}", "until=sample", f"observe.conditions=[{CONDITION}]")
        config = refscene.load_config(*options.overrides, *own, config_dir=options.config_dir)
        with tempfile.TemporaryDirectory() as folder:
            run = refscene.make_scene(config, Path(folder, "run"))
            record, _ = write_packages(config, run, run.scene, run.ground_truth, Path(folder))
            observation = refscene.load_observation(Path(folder, CONDITION))
        probes = [experiment.probe for experiment in observation.evidence.sheet.experiments.values()]
        slid, start = {probe.subject: probe.surface for probe in probes if probe.kind == "slide"}, time.perf_counter()
        result = refscene.identify(observation, engine=fitted_on, config_dir=options.config_dir)
        for key, reason in result.refused.items():
            print(f"seed {seed}, {key}: {reason}", flush=True)
        errors = [*errors_in(result.theta, record.theta, slid), ("seconds", time.perf_counter() - start)]
        found += [(probed_on, fitted_on, *item) for item in errors]
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--config-dir")
    parser.add_argument("overrides", nargs="*")
    options = parser.parse_args()
    engines = refscene.load_config(*options.overrides, config_dir=options.config_dir).engines
    work = partial(errors_of, options, [(a, b) for a in engines for b in engines])
    columns = defaultdict(lambda: defaultdict(list))
    with multiprocessing.get_context("spawn").Pool() as pool:
        for found in pool.imap_unordered(work, range(options.first, options.first + options.seeds)):
            for probed_on, fitted_on, quantity, error in found:
                columns[probed_on, fitted_on][quantity].append(error)
    for (probed_on, fitted_on), errors in columns.items():
        print(f"Probes from {probed_on}, fitted on {fitted_on}: {len(errors.pop('refused', []))} values refused")
        for quantity, values in errors.items():
            form = (ABSOLUTE | {"seconds": ".1f"}).get(quantity, ".2%")
            print(
                f"  {quantity} ({len(values)}): median {statistics.median(values):{form}}, worst {max(values):{form}}"
            )


if __name__ == "__main__":
    main()
