"""Submit a sweep's jobs as Slurm arrays, and watch the queue until they have ended.

Only `squeue` is asked: without accounting, `sacct` knows nothing, and a job that was killed writes no result.
"""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from refscene.config.cluster import Slurm
from refscene.errors import UnavailableError
from refscene.storage.hashing import hash_data
from refscene.sweeps.record import Sweep
from refscene.sweeps.worker import make_runs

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


def job_name(folder: Path) -> str:
    """Return the name that all the Slurm jobs of the sweep in this folder share."""
    return f"refscene-{hash_data(str(folder))[:12]}"


def require_slurm() -> None:
    if not all(map(shutil.which, ("sbatch", "squeue", "srun"))):
        raise UnavailableError(
            "Slurm's commands are not on this machine's PATH. Submit from a login node, use cluster=local, or start "
            "a one-node Slurm with launchers/local_slurm.sh."
        )


def submit(sweep: Sweep, jobs: list[list[int]], cluster: Slurm) -> Iterator[str]:
    """Submit one job for each list of run indices, and yield the jobs' ids in order."""
    import submitit

    # With no srun and no shell above it, the job's process gets Slurm's signals itself.
    executor = submitit.SlurmExecutor(sweep.folder / "logs", python=f"exec {shlex.quote(sys.executable)}")
    options = {"signal": f"B:USR2@{_WARNING_S}", "requeue" if cluster.requeue else "no-requeue": True}
    executor.update_parameters(
        **cluster.model_dump(include={"partition", "account", "qos", "gres"}),
        job_name=job_name(sweep.folder),
        time=cluster.timeout_min,
        mem=f"{round(1024 * cluster.mem_gb)}M",
        cpus_per_task=cluster.cpus,
        array_parallelism=cluster.array_width,
        setup=list(cluster.setup),
        wckey=None,
        use_srun=False,
        stderr_to_stdout=True,
        additional_parameters=options | {key: value for key, value in cluster.options.items() if value is not False},
    )
    work = partial(run_job, str(sweep.folder), cluster.cpus, cluster.requeue)
    for start in range(0, len(jobs), cluster.max_array_size):
        try:
            submitted = executor.map_array(work, jobs[start : start + cluster.max_array_size])
        except submitit.core.utils.FailedJobError as error:
            raise UnavailableError(
                f"Slurm refused the jobs. Check the keys under `cluster`.\n{str(error).strip()}"
            ) from error
        yield from (job.job_id for job in submitted)


def run_job(folder: str, threads: int, requeue: int, indices: list[int]) -> None:
    """Make one job's runs on a compute node. After a requeue, make only those that are missing."""

    def time_is_up(*_: object) -> None:
        if int(os.environ.get("SLURM_RESTART_COUNT", 0)) < requeue:
            subprocess.run(["scontrol", "requeue", os.environ["SLURM_JOB_ID"]], check=False)

    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit ignores it, which would hold up scancel
    signal.signal(signal.SIGUSR2, time_is_up)
    sweep = Sweep(Path(folder))
    make_runs(sweep, [index for index in indices if not sweep.settled(index)], ["shown"], threads)
    if any(sweep.outcome(index).status != "passed" for index in indices):
        sys.exit(1)  # so that Slurm does not call it completed


def wait(folder: Path, tell: Callable[[str], None], *, patient: bool) -> dict[str, str]:
    """Wait until no job of a sweep is queued or running, and return the state in which each job ended, by id.

    Args:
        folder: The sweep's folder.
        tell: Called after each look at the queue, with a line that counts the jobs by state.
        patient: Whether to keep trying for a while when `squeue` fails.
    """
    command = ["squeue", "--noheader", "--array", "--states=all", f"--name={job_name(folder)}", "--format=%i %T %r"]
    states: dict[str, str] = {}
    pause, answered = _POLL_S[0], time.monotonic()
    while True:
        result = subprocess.run(command, capture_output=True, text=True)
        if not result.returncode:
            answered, rows = time.monotonic(), [line.split(maxsplit=2) for line in result.stdout.splitlines()]
            states |= {job: state for job, state, _ in rows}
            active = Counter(
                f"pending ({why})" if s == "PENDING" else s.lower() for _, s, why in rows if s not in _ENDED
            )
            if not active:
                return {job: state.lower() for job, state in states.items() if state in _ENDED}
            tell("jobs: " + ", ".join(f"{count} {state}" for state, count in sorted(active.items())))
        elif not patient or time.monotonic() - answered > _PATIENCE_S:
            raise UnavailableError(f"Slurm does not answer. {result.stderr.strip()}")
        time.sleep(pause)
        pause = min(1.05 * pause, _POLL_S[1])
