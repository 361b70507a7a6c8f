"""Keep a worker process going: when a run kills it, note that and start another for the next run."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from refscene.pipeline.cluster import Local
from refscene.sweeps.record import Note, Outcome, Sweep
from refscene.workers import how_it_ended, own_python, usable_cores

_WORKER_BYTES = 2.5e9


class Supervisor:
    def __init__(self, sweep: Sweep, threads: int, log: Path | None) -> None:
        """With no `log`, the worker writes to this process's own standard error."""
        self._sweep, self._threads, self._log = sweep, threads, log
        self._process: subprocess.Popen[str] | None = None
        self._stopped = False

    def work(self, indices: Iterable[int], ended: Callable[[int], None] = lambda index: None) -> None:
        try:
            for index in indices:
                if self._stopped:
                    break
                self._make(index)
                ended(index)
        finally:
            self._retire()

    def stop(self) -> None:
        self._stopped = True
        if process := self._process:
            process.kill()

    def _make(self, index: int) -> None:
        process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            print(index, file=process.stdin, flush=True)
        if process.stdout.readline():
            return
        status = self._retire()
        if not self._stopped and status != -signal.SIGTERM:  # which is how Slurm ends a job
            message = f"Its process {how_it_ended(status)}."
            outcome = Outcome(status="failed", cause="unfinished", ended="crashed", message=message)
            with suppress(OSError):
                Note(outcome=outcome).write(self._sweep.note_path(index))

    def _start(self) -> subprocess.Popen[str]:
        command, variables = own_python("refscene.sweeps.worker", str(self._sweep.folder), str(self._threads))
        with self._log.open("ab") if self._log else os.fdopen(os.dup(2), "ab") as log:
            pipe, cwd = subprocess.PIPE, self._sweep.record.working_folder
            return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True, cwd=cwd, env=variables)

    def _retire(self) -> int:
        process, self._process = self._process, None
        if not process:
            return 0
        process.communicate()
        return process.returncode


def run_here(sweep: Sweep, pending: list[int], cluster: Local, ended: Callable[[int], None]) -> None:
    """Workers take the next run as they come free, and together use no more threads than there are cores."""
    cores, memory = usable_cores(), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    count = cluster.workers or max(1, min(cores // (cluster.threads or 1), int(memory / _WORKER_BYTES)))
    count, queue = min(count, len(pending)), iter(pending)
    (sweep.folder / "logs").mkdir(exist_ok=True)
    logs = (sweep.folder / f"logs/worker-{number}.log" for number in range(count))
    supervisors = [Supervisor(sweep, max(1, cores // count), log) for log in logs]
    with ThreadPoolExecutor(count) as pool:
        try:
            for future in [pool.submit(supervisor.work, queue, ended) for supervisor in supervisors]:
                future.result()
        except BaseException:
            for supervisor in supervisors:
                supervisor.stop()
            raise
