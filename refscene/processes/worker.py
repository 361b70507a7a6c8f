"""The parent's side of a worker: start the process, send it requests, and notice when it hangs or dies."""

import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal

from refscene.errors import UnavailableError, WorkerError
from refscene.processes.serving import READY, STDOUT_VARIABLE

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_START_S = 300.0
_POLL_S = 0.25
"""How often a wait looks whether the process has died or the caller wants to stop."""


@dataclass(frozen=True)
class Program:
    """How to start a worker's process."""

    command: Sequence[str]
    variables: Mapping[str, str]
    """The whole environment of the process."""
    folder: str | Path | None = None
    """The working folder. By default it is a temporary one, which also takes the process's temporary files."""
    output: Literal["quoted", "shown"] | Path = "quoted"
    """Where the process prints: nowhere but in the message of a crash, where the parent does, or to a log file."""
    quoted_lines: int = 1
    """How many of the last printed lines the message of a crash quotes."""
    own_session: bool = False
    """Whether Ctrl-C passes the process by, and everything that it starts is killed with it."""

    @classmethod
    def of_module(
        cls, module: str, *arguments: str, variables: Mapping[str, str] = _ONE_THREAD, **options: Any
    ) -> "Program":
        """Run a module of this very copy of refscene.

        Args:
            module: The module's full name.
            arguments: Its command-line arguments.
            variables: What to add to this process's environment. By default, numerical libraries get one thread.
            options: The other fields of `Program`.
        """
        home = Path(__file__).parents[2]
        paths = [str(home) if home.name != "site-packages" else None, os.environ.get("PYTHONPATH")]
        environment = {**os.environ, **variables, "PYTHONPATH": os.pathsep.join(filter(None, paths))}
        return cls([sys.executable, "-P", "-m", module, *arguments], environment, **options)


def how_it_ended(status: int) -> str:
    """Put a process's exit status into words, such as "was killed by SIGSEGV"."""
    return f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"


class Worker:
    """A process that calls `serve`. It starts at the first request, and again after a request has ended it.

    Args:
        program: How to start the process.
        cancelled: Asked a few times a second during a wait. When it returns true, the request is given up.
    """

    def __init__(self, program: Program, cancelled: Callable[[], bool] = lambda: False) -> None:
        self._program, self._cancelled = program, cancelled
        self._process: subprocess.Popen[bytes] | None = None
        self.stopped = False

    def ask(self, request: Any, timeout_s: float | None) -> Any:
        """Send a request as JSON, and return the reply.

        Raises:
            WorkerError: The process died, was cancelled, or did not answer within `timeout_s`. It is gone then.
            UnavailableError: The process could not be started.
        """
        if not self._process and not self.stopped:
            try:
                self.start()
            except WorkerError as error:
                raise UnavailableError(f"A worker did not start. {error}") from error
        return json.loads(self.exchange(json.dumps(request).encode(), timeout_s))

    def exchange(self, request: bytes, timeout_s: float | None) -> bytes:
        """Send raw bytes to a process that has been started, and return its reply. It raises as `ask` does."""
        self.send(request)
        return self.receive(timeout_s)

    def send(self, request: bytes) -> None:
        """Do the first half of `exchange`, so that several workers can work at once."""
        if self.stopped:
            raise WorkerError("crashed", "Its process was stopped.")
        with suppress(BrokenPipeError):
            self._requests.send_bytes(request)

    def receive(self, timeout_s: float | None) -> bytes:
        """Wait for the reply to the request that `send` sent."""
        return self._receive(self._replies.recv_bytes, timeout_s)

    def start(self, timeout_s: float = _START_S) -> None:
        """Start the process unless it is running, and wait until it is ready. A failure is a `WorkerError`."""
        if self._process:
            return
        self._launch()
        printed = b""
        while not printed.endswith(READY):
            printed += self._receive(self._read_some, timeout_s)

    def send_signal(self, number: int) -> None:
        """Send a signal to the process, if it is running."""
        if process := self._process:
            process.send_signal(number)

    def stop(self) -> None:
        """Kill the process and refuse further requests. Unlike `close`, this may be called from any thread."""
        self.stopped = True
        self.send_signal(signal.SIGKILL)

    def close(self, patience_s: float | None = 0.0) -> int | None:
        """Tell the process to end, and kill it after `patience_s`. Return its exit status, if it was running."""
        if not (process := self._process):
            return None
        self._requests.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                process.wait(patience_s)
        finally:
            if self._program.own_session:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()
            self._process = None
            self._last_printed = self._log.read_text(errors="replace") if self._log else ""
            self._resources.close()
        return process.returncode

    def _launch(self) -> None:
        program, variables = self._program, dict(self._program.variables)
        with ExitStack() as kept, ExitStack() as childs_ends:
            scratch = kept.enter_context(tempfile.TemporaryDirectory(prefix="refscene-", ignore_cleanup_errors=True))
            if not program.folder:
                variables["TMPDIR"] = scratch  # so that a killed process leaves nothing behind
            self._log = Path(scratch, "log") if program.output == "quoted" else None
            log, inherited = None, []
            if program.output == "shown":
                inherited = [os.dup(1)]
                childs_ends.callback(os.close, inherited[0])
                variables[STDOUT_VARIABLE] = str(inherited[0])
            else:
                log = childs_ends.enter_context(Path(self._log or program.output).open("ab"))
            (stdin, requests), (replies, stdout) = os.pipe(), os.pipe()
            childs_ends.callback(os.close, stdin)
            childs_ends.callback(os.close, stdout)
            self._requests = kept.enter_context(Connection(requests, readable=False))
            self._replies = kept.enter_context(Connection(replies, writable=False))
            self._process = subprocess.Popen(
                program.command,
                stdin=stdin,
                stdout=stdout,
                stderr=log,
                cwd=program.folder or scratch,
                env=variables,
                pass_fds=inherited,
                start_new_session=program.own_session,
            )
            self._resources = kept.pop_all()

    def _read_some(self) -> bytes:
        if not (data := os.read(self._replies.fileno(), 4096)):
            raise EOFError
        return data

    def _receive(self, read: Callable[[], bytes], timeout_s: float | None) -> bytes:
        try:
            self._wait_for_reply(timeout_s)
            return read()
        except (EOFError, OSError):
            status = self.close(patience_s=5.0) or 0
            quoted = self._last_printed.strip().splitlines()[-self._program.quoted_lines :]
            message = f"Its process {how_it_ended(status)}. " + "\n".join(line[:300] for line in quoted)
            raise WorkerError("crashed", message.strip(), status) from None
        except BaseException:  # a late reply would be taken for that of the next request
            self.close()
            raise

    def _wait_for_reply(self, timeout_s: float | None) -> None:
        assert self._process
        reply = select.poll()
        reply.register(self._replies, select.POLLIN)
        for turn in count():
            left_s = _POLL_S if timeout_s is None else timeout_s - turn * _POLL_S
            if left_s <= 0:
                raise WorkerError("timeout", f"It took longer than {timeout_s:g} s.")
            if reply.poll(1000 * min(left_s, _POLL_S)):
                return
            if self._process.poll() is not None and not reply.poll(0):  # a child of its own holds the pipe open
                raise EOFError
            if self._cancelled():
                raise WorkerError("cancelled", "The request was cancelled.")
