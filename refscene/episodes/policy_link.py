"""The benchmark's side of a policy. In a process of its own, a policy that hangs or crashes ends only its episode."""

import math
import os
import select
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

from refscene.episodes.codec import pack, unpack
from refscene.episodes.policy import PolicyConfig
from refscene.episodes.stereotype import model_of
from refscene.errors import ConfigError
from refscene.workers import how_it_ended, own_python

HOST = "refscene.episodes.policy_host"
_INSIDE = "REFSCENE_POLICY_PROCESS"
_TO_END_S, _LOOK_UP_S = 2.0, 0.25


class Failure(Exception):
    """A policy gave no answer. Its arguments are an end reason and the detail."""


class PolicyLink:
    def __init__(self, config: PolicyConfig, in_process: bool, interrupted: Callable[[], bool]) -> None:
        if _INSIDE in os.environ:
            raise ConfigError(
                "The script that defines the policy is imported by the policy's process, and began the benchmark "
                "again. Put that part under: if __name__ == '__main__':"
            )
        classes = [cls for part in (config, *config.parts()) for cls in (type(part), model_of(part))]
        modules, script = {cls.__module__ for cls in classes}, getattr(sys.modules["__main__"], "__file__", None)
        unreachable = any("<locals>" in cls.__qualname__ for cls in classes) or ("__main__" in modules and not script)
        if unreachable and not in_process:
            raise ConfigError(
                f"The policy '{config.stereotype}' is defined where its own process cannot import it. Move it to the "
                "top level of a file, or set the benchmark's in_process=true, which has no time limits."
            )
        self._config, self._in_process, self._interrupted = config, in_process, interrupted
        self._recipe = {
            "config": config.model_dump(mode="json"),
            "path": [os.path.abspath(folder) for folder in sys.path],  # noqa: PTH100, as an entry may be empty
            "script": script if "__main__" in modules else None,
            "modules": sorted(modules - {"__main__"}),
        }
        self._process: subprocess.Popen[bytes] | None = None
        self.loaded = False

    def load(self, timeout_s: float) -> None:
        if self._in_process:
            from refscene.episodes.policy_host import Host

            self._host = Host(self._config)
        else:
            self._start()
        try:
            self.ask("load", self._recipe, timeout_s)
        except Failure:
            self.close()
            raise
        self.loaded = True

    def _start(self) -> None:
        (self._connection, theirs), (lifeline, self._lifeline) = Pipe(), os.pipe()
        command, variables = own_python(HOST, str(theirs.fileno()), str(lifeline))
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            pass_fds=(theirs.fileno(), lifeline),
            env=os.environ | {"PYTHONPATH": variables["PYTHONPATH"], "PYTHONUNBUFFERED": "1", _INSIDE: "1"},
            start_new_session=True,
        )
        theirs.close()
        os.close(lifeline)

    def ask(self, call: str, argument: Any, timeout_s: float) -> dict[str, Any]:
        message = pack([call, argument])
        answer = self._host.answer(message) if self._in_process else self._exchange(message, timeout_s)
        try:
            reply = unpack(answer)
        except (ValueError, TypeError, KeyError) as error:
            raise Failure("invalid_action", "An action holds only names, numbers and lists of them.") from error
        if "reason" in reply:
            raise Failure(reply["reason"], reply["detail"])
        return reply

    def _exchange(self, message: bytes, timeout_s: float) -> bytes:
        try:
            self._connection.send_bytes(message)
            for _ in range(slices := math.ceil(timeout_s / _LOOK_UP_S)):
                if select.select([self._connection], [], [], timeout_s / slices)[0]:
                    return self._connection.recv_bytes()
                if self._interrupted():
                    self.close(patience_s=0)
                    raise Failure("interrupted", "")
        except (EOFError, ConnectionError) as error:
            raise Failure("policy_error", f"Its process {how_it_ended(self.close())}.") from error
        self.close(patience_s=0)
        raise Failure("policy_timeout", f"It did not answer within {timeout_s:g} s.")

    def close(self, patience_s: float = _TO_END_S) -> int:
        """Gives its process's exit status. Whatever that started ends with it."""
        process, self._process, self.loaded = self._process, None, False
        if not process:
            return 0
        self._connection.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(patience_s)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        os.close(self._lifeline)
        return process.wait()
