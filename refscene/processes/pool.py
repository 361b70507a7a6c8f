"""Share a list of tasks out between several workers."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from refscene.processes.worker import Program, Worker

Task = TypeVar("Task")
Result = TypeVar("Result")


def usable_cores() -> int:
    """Count the cores that this process may run on, which under Slurm are fewer than the machine has."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    allotted = os.environ.get("SLURM_CPUS_PER_TASK", "")  # not every cluster binds a job to its cores
    return min(cores, int(allotted) or 1) if allotted.isdecimal() else cores


def in_workers(
    programs: Sequence[Program],
    tasks: Sequence[Task],
    do: Callable[[Worker, Task], Result],
    patience_s: float | None = 0.0,
) -> list[Result]:
    """Call `do(worker, task)` for every task. Each worker takes the next task when it comes free.

    Args:
        programs: One for each worker. No more workers are started than there are tasks.
        tasks: What is to be done.
        do: Called in the worker's own thread. If it raises, all workers are killed and the error is passed on.
        patience_s: How long a worker has to end by itself once no task is left.

    Returns:
        What `do` returned, in the order of the tasks.
    """
    workers = [Worker(program) for program in programs[: len(tasks)]]
    queue, results = iter(list(enumerate(tasks))), {}

    def work(worker: Worker) -> None:
        try:
            for index, task in queue:
                if worker.stopped:
                    return
                results[index] = do(worker, task)
        finally:
            worker.close(0.0 if worker.stopped else patience_s)

    with ThreadPoolExecutor(max(len(workers), 1)) as pool:
        try:
            for future in [pool.submit(work, worker) for worker in workers]:
                future.result()
        finally:
            for worker in workers:
                worker.stop()
    return [results[index] for index in range(len(tasks))]
