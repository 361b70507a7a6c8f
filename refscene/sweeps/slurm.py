"""Submit a sweep's jobs as Slurm arrays, and watch the queue until they have ended.

Only `squeue` is asked: without accounting, `sacct` knows nothing, and a job that was killed writes no result. All that
a job needs reaches `sbatch` as arguments, so no path is ever a line of a script.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from refscene.config.cluster import Slurm
from refscene.errors import UnavailableError
from refscene.storage.files import write_json
from refscene.storage.hashing import hash_data
from refscene.sweeps.record import Sweep

_ENDED = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}
_WARNING_S = 30
"""How long before its time limit a job gets the signal to requeue itself."""
_POLL_S = (1.0, 20.0)
"""The first and the longest pause between two calls of `squeue`."""
_PATIENCE_S = 900
"""How long a patient wait goes on when Slurm's controller does not answer."""
_QUEUE_IS_FULL = re.compile(r"Submit\w*Limit")
"""What `sbatch` says at a `MaxSubmitJobs` or `GrpSubmitJobs` limit, such as `QOSMaxSubmitJobPerUserLimit`."""
_ARRAY_IS_TOO_LONG = "Invalid job array specification"
_FILTERS = ("SQUEUE_", "SCANCEL_")
"""The prefixes of the variables with which a user narrows down which jobs these commands see."""


class Job(NamedTuple):
    """One job in Slurm's queue."""

    id: str
    state: str
    reason: str

    @property
    def is_active(self) -> bool:
        return self.state not in _ENDED


def job_name(folder: Path) -> str:
    """Return the name that all the Slurm jobs of the sweep in this folder share."""
    return f"refscene-{hash_data(str(folder))[:12]}"


def require_slurm() -> None:
    if not all(map(shutil.which, ("sbatch", "squeue"))):
        raise UnavailableError(
            "Slurm's commands are not on this machine's PATH. Submit from a login node, use cluster=local, or start "
            "a one-node Slurm with launchers/local_slurm.sh."
        )


def run(*command: str, script: str = "") -> subprocess.CompletedProcess[str]:
    """Run one of Slurm's commands, without the variables that would hide jobs from it."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith(_FILTERS)}
    return subprocess.run(command, input=script, env=variables, capture_output=True, text=True, errors="replace")


def selection(folder: Path, cluster: Slurm) -> list[str]:
    """Return the options with which `squeue` and `scancel` find a sweep's jobs, on another cluster too."""
    clusters = cluster.options.get("clusters") or cluster.options.get("cluster") or os.environ.get("SBATCH_CLUSTERS")
    return [f"--name={job_name(folder)}", *([f"--clusters={clusters}"] if clusters else [])]


def queue(folder: Path, cluster: Slurm) -> list[Job]:
    """List the jobs of a sweep that Slurm still knows of, those in hidden partitions too."""
    options = ("--noheader", "--all", "--array", "--states=all", "--format=%i|%T|%r")
    result = run("squeue", *options, *selection(folder, cluster))
    if result.returncode:
        raise UnavailableError(f"Slurm does not answer. {result.stderr.strip()}")
    return [Job(*line.split("|", 2)) for line in result.stdout.splitlines() if "|" in line]


def counted(jobs: list[Job]) -> str:
    """Count the active jobs by state, as in "jobs: 2 pending (Resources), 1 running". With none, return ""."""
    states = Counter(f"pending ({j.reason})" if j.state == "PENDING" else j.state.lower() for j in jobs if j.is_active)
    return "jobs: " + ", ".join(f"{count} {state}" for state, count in sorted(states.items())) if states else ""


def wait(folder: Path, cluster: Slurm, tell: Callable[[str], None], *, patient: bool) -> dict[str, str]:
    """Wait until no job of a sweep is queued or running, and return the state in which each job ended, by id.

    Args:
        folder: The sweep's folder.
        cluster: The settings with which the jobs were submitted.
        tell: Called after each look at the queue, with a line that counts the jobs by state.
        patient: Whether to keep trying for a while when `squeue` fails.
    """
    seen: dict[str, Job] = {}
    pauses, answered = _pauses(), time.monotonic()
    while True:
        try:
            jobs, answered = queue(folder, cluster), time.monotonic()
        except UnavailableError:
            if not patient or time.monotonic() - answered > _PATIENCE_S:
                raise
        else:
            seen |= {job.id: job for job in jobs}
            if not (active := counted(jobs)):
                return {job.id: job.state.lower() for job in seen.values() if not job.is_active}
            tell(active)
        time.sleep(next(pauses))


def _pauses() -> Iterator[float]:
    pause = _POLL_S[0]
    while True:
        yield pause
        pause = min(1.05 * pause, _POLL_S[1])


def submit(sweep: Sweep, jobs: list[list[int]], cluster: Slurm, tell: Callable[[str], None]) -> Iterator[str]:
    """Submit one job for each list of run indices, and yield the jobs' ids in order.

    An array that Slurm finds too long is halved. When the user's share of the queue is full, this waits for room, or
    with `cluster.wait=false` stops early. Each array starts after the last, so that `array_width` holds for them all.
    """
    start, last, pauses = 0, "", _pauses()
    size = longest = cluster.max_array_size
    fitted = 1  # the length of the last array that Slurm took
    while (part := jobs[start : start + size]) and not sweep.is_stopped:
        is_active = bool(last) and any(j.is_active for j in queue(sweep.folder, cluster) if j.id.startswith(f"{last}_"))
        result = _sbatch(sweep, part, cluster, last if is_active and len(jobs) > cluster.array_width else "")
        is_full = _QUEUE_IS_FULL.search(result.stderr)
        if not result.returncode:
            last, start, fitted = result.stdout.split()[-1].partition(";")[0], start + len(part), len(part)
            size = longest
            yield from (f"{last}_{task}" for task in range(len(part)))
        elif len(part) > 1 and _ARRAY_IS_TOO_LONG in result.stderr:
            size = longest = len(part) // 2
        elif is_full and len(part) > (fitted if is_active else 1):
            size = max(len(part) // 2, fitted if is_active else 1)
        elif not is_full or not (is_active or _has_other_jobs(sweep, cluster)):  # so no wait would make room
            raise UnavailableError(f"Slurm refused the jobs. Check the keys under `cluster`.\n{result.stderr.strip()}")
        elif not cluster.wait:
            return
        else:
            tell(f"{start} of {len(jobs)} jobs submitted; waiting for room under Slurm's {is_full[0]}")
            time.sleep(next(pauses))


def _has_other_jobs(sweep: Sweep, cluster: Slurm) -> bool:
    clusters = selection(sweep.folder, cluster)[1:]
    return "|" in run("squeue", "--noheader", "--all", f"--user={os.getuid()}", "--format=%i|", *clusters).stdout


def _sbatch(sweep: Sweep, jobs: list[list[int]], cluster: Slurm, after: str) -> subprocess.CompletedProcess[str]:
    """Ask Slurm for one array, which starts when the array `after` has ended, if one is named."""
    logs = sweep.folder / "logs"
    write_json(tasks := logs / f"tasks-{hash_data(jobs)[:16]}.json", jobs)
    options: dict[str, object] = {
        **cluster.model_dump(include={"partition", "account", "qos", "gres"}),
        "nodes": 1,
        "time": cluster.timeout_min,
        "mem": f"{round(1024 * cluster.mem_gb)}M",
        "cpus-per-task": cluster.cpus,
        "signal": f"B:USR2@{_WARNING_S}",
        "requeue" if cluster.requeue else "no-requeue": True,
        "output": f"{str(logs).replace('%', '%%')}/%A_%a_0_log.out",
        "open-mode": "append",
        **{key.replace("_", "-"): value for key, value in cluster.options.items() if value is not False},
        "job-name": job_name(sweep.folder),
        "array": f"0-{len(jobs) - 1}%{cluster.array_width}",
        "parsable": True,
    }
    if after:
        options["dependency"] = f"afterany:{after}"  # the first array has already waited for the user's own
    flags = [f"--{key}" if value is True else f"--{key}={value}" for key, value in options.items() if value is not None]
    # With no shell left above it, the job's process gets Slurm's signals itself.
    script = "\n".join(["#!/bin/bash", 'job=("$@"); set --', *cluster.setup, 'exec "${job[@]}"', ""])
    job = (sys.executable, "-P", "-u", "-m", "refscene.sweeps.slurm_job", str(sweep.folder), str(tasks))
    result = run("sbatch", *flags, "/dev/stdin", *job, script=script)
    if result.returncode:
        tasks.unlink()
    return result
