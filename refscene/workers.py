"""Other processes, for work that may hang or crash. A request and its reply are each a line of JSON."""

import atexit
import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from refscene.errors import UnavailableError, WorkerError

Task = TypeVar("Task")
Result = TypeVar("Result")
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_START_S = 300.0


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def own_python(module: str, *arguments: str) -> tuple[list[str], dict[str, str]]:
    """The command and the environment that run a module of this very copy of refscene, on one thread."""
    home = Path(__file__).parents[1]
    paths = [str(home) if home.name != "site-packages" else None, os.environ.get("PYTHONPATH")]
    variables = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    return [sys.executable, "-P", "-m", module, *arguments], variables


def exit_quickly() -> None:
    """For a process of our own. Python's last search for garbage would take an eighth of a short command's time."""
    atexit.register(gc.freeze)


def how_it_ended(status: int) -> str:
    return f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"


class Worker:
    """A process that calls `serve`. It starts when it is first asked, and again after a request has ended it."""

    def __init__(self, command: Sequence[str], variables: Mapping[str, str], last_lines: int = 1) -> None:
        """If it crashes, the error quotes its `last_lines`."""
        self._command, self._variables, self._last_lines = command, variables, last_lines
        self._process: subprocess.Popen[bytes] | None = None
        self._folder = tempfile.TemporaryDirectory(prefix="refscene-")
        self._log, self.stopped = Path(self._folder.name, "log"), False

    def ask(self, request: Any, timeout_s: float) -> Any:
        if self.stopped:
            raise WorkerError("crashed", "Its process was stopped.")
        process = self._process or self._start()
        assert process.stdin
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
        return self._reply(process, timeout_s)

    def send_signal(self, number: int) -> None:
        if process := self._process:
            process.send_signal(number)

    def stop(self) -> None:
        """From any thread."""
        self.stopped = True
        if process := self._process:
            process.kill()

    def close(self, patience_s: float = 0.0) -> int | None:
        """It is killed unless it ends by itself in that time. Gives its exit status, if it was running."""
        process = self._process
        if process:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=patience_s)
        self.stop()
        self._process = None
        if process:
            process.communicate()
        self._folder.cleanup()
        return process.returncode if process else None

    def _start(self) -> subprocess.Popen[bytes]:
        pipe, folder = subprocess.PIPE, self._folder.name
        variables = {**self._variables, "TMPDIR": folder}  # so that a killed process leaves nothing behind
        with self._log.open("wb") as log:
            process = self._process = subprocess.Popen(
                self._command, stdin=pipe, stdout=pipe, stderr=log, cwd=folder, env=variables
            )
        try:
            self._reply(process, _START_S)
        except WorkerError as error:
            raise UnavailableError(f"A worker did not start. {error}") from error
        return process

    def _reply(self, process: subprocess.Popen[bytes], timeout_s: float) -> Any:
        assert process.stdout
        late = threading.Event()

        def expire() -> None:
            late.set()
            process.kill()

        timer = threading.Timer(timeout_s, expire)
        timer.start()
        try:
            line = process.stdout.readline()
        except BaseException:  # its reply would be taken for that of the next request
            process.kill()
            raise
        finally:
            timer.cancel()
            timer.join()
        if line.endswith(b"\n") and not late.is_set():
            return json.loads(line)
        process.communicate()
        self._process = None
        if late.is_set():
            raise WorkerError("timeout", f"It took longer than {timeout_s:g} s.")
        last = self._log.read_text(errors="replace").strip().splitlines()[-self._last_lines :]
        said = "\n".join(line[:300] for line in last)
        raise WorkerError("crashed", f"Its process {how_it_ended(process.returncode)}. {said}".strip())


def serve(start: Callable[[], Callable[[Any], Any]]) -> None:
    """The worker's side. `start` gives the function that answers a request."""
    exit_quickly()
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # native libraries print too
    with suppress(KeyboardInterrupt, BrokenPipeError):
        answer = start()
        print(json.dumps("ready"), file=replies)
        for line in sys.stdin:
            print(json.dumps(answer(json.loads(line))), file=replies)


def in_workers(
    arguments: Sequence[str], tasks: Sequence[Task], do: Callable[[Worker, Task], Result], count: int | None = None
) -> list[Result]:
    """`arguments` are a module of refscene's and its own. Workers take the next task as they come free."""
    workers = [Worker(*own_python(*arguments)) for _ in range(min(count or usable_cores(), len(tasks)))]
    queue, results = iter(list(enumerate(tasks))), {}

    def work(worker: Worker) -> None:
        for index, task in queue:
            results[index] = do(worker, task)

    with ThreadPoolExecutor(max(len(workers), 1)) as pool:
        try:
            for future in [pool.submit(work, worker) for worker in workers]:
                future.result()
        finally:
            for worker in workers:
                worker.stop()
            pool.shutdown()
            for worker in workers:
                worker.close()
    return [results[index] for index in range(len(tasks))]
