"""One task of a Slurm array: `python -m refscene.sweeps.slurm_job SWEEP TASKS`.

`TASKS` is a JSON file that lists the indices of each task's runs. After a requeue, only the missing runs are made.
"""

import os
import signal
import sys
from pathlib import Path

from refscene.config.cluster import Slurm
from refscene.storage.files import read_json
from refscene.sweeps import slurm
from refscene.sweeps.record import Sweep
from refscene.sweeps.worker import make_runs


def main(sweep: Sweep, tasks: Path) -> int:
    """Make this task's runs. Return 1 if any did not pass, so that Slurm does not call the task completed."""
    cluster, task = sweep.cluster, os.environ["SLURM_ARRAY_TASK_ID"]
    assert isinstance(cluster, Slurm)

    def time_is_up(*_: object) -> None:
        if int(os.environ.get("SLURM_RESTART_COUNT", 0)) < cluster.requeue:
            # The last task of an array has the array's own SLURM_JOB_ID, and that id would requeue every task.
            print(slurm.run("scontrol", "requeue", f"{os.environ['SLURM_ARRAY_JOB_ID']}_{task}").stderr, end="")

    signal.signal(signal.SIGUSR2, time_is_up)
    indices = read_json(tasks)[int(task)]
    make_runs(sweep, [index for index in indices if not sweep.settled(index)], ["shown"], cluster.cpus)
    if sweep.is_stopped:
        slurm.run("scancel", "--state=PENDING", f"--name={slurm.job_name(sweep.folder)}")
    return int(any(sweep.outcome(index).status != "passed" for index in indices))


if __name__ == "__main__":
    sys.exit(main(Sweep(Path(sys.argv[1])), Path(sys.argv[2])))
