"""Time and peak memory of the main job, by stage, from an empty cache.

python benchmarks/job.py [overrides...]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import refscene
from refscene.render.backend import works

RUN = [sys.executable, str(Path(__file__).parents[1] / "run.py")]


def measure(*command):
    """Run a command, and return its wall time in seconds and its peak resident memory in gigabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def median_seconds(*command):
    return statistics.median(measure(*command)[0] for _ in range(5))


def main():
    print("| back end | sample | validate | render | publish | whole job | to scalar | peak memory | rerun |")
    print("|---" * 9 + "|")
    baseline = None
    for backend in filter(works, ("scalar", "llvm", "cuda")):
        with tempfile.TemporaryDirectory() as root:
            command = [*RUN, *sys.argv[1:], f"renderer.backend={backend}", f"output_root={root}"]
            seconds, gigabytes = measure(*command)
            baseline = baseline or seconds
            (folder,) = Path(root).glob("*/seed-*")
            stages = " | ".join(f"{stage.seconds:.1f} s" for stage in refscene.load_run(folder).record.stages.values())
            print(
                f"| {backend} | {stages} | {seconds:.0f} s | {seconds / baseline:.2f} | {gigabytes:.2f} GB "
                f"| {median_seconds(*command):.1f} s |"
            )
    config, hydra = median_seconds(*RUN, "--cfg", "job"), median_seconds(sys.executable, "-c", "import hydra")
    print(f"\n`--cfg job` takes {config:.2f} s, {config / hydra:.1f} times a bare `import hydra`.")


if __name__ == "__main__":
    main()
