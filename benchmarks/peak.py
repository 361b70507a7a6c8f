"""Run a command, and measure its time and the peak memory of its largest process.

Linux counts a parent's memory towards the peak of a child that it starts. So a small process, which is this file
run as a script, stands between the benchmark and the command.
"""

import resource
import subprocess
import sys
import time


def seconds_and_megabytes(command):
    seconds, megabytes = subprocess.check_output([sys.executable, __file__, *command], text=True).split()
    return float(seconds), float(megabytes)


if __name__ == "__main__":
    start = time.perf_counter()
    subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
    print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
