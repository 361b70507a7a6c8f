"""The benchmark's side of a policy. In a process of its own, a policy that hangs or crashes ends only its episode."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from refscene.episodes.policies.codec import pack, unpack
from refscene.episodes.policies.host import Host
from refscene.episodes.policies.policy import PolicyConfig
from refscene.episodes.stereotype import model_of
from refscene.errors import ConfigError, WorkerError
from refscene.processes.worker import Program, Worker

HOST = "refscene.episodes.policies.host"
_IN_POLICY_PROCESS = "REFSCENE_POLICY_PROCESS"
"""The environment variable that marks a policy's process, so that it cannot start a benchmark of its own."""
_EXIT_PATIENCE_S = 2.0


class PolicyFailure(Exception):
    """A policy gave no answer. The exception's arguments are an end reason and its detail."""


class PolicyLink:
    """The benchmark's connection to a policy.

    Args:
        config: The policy's config.
        in_process: Whether the policy runs in this process, where no timeout applies.
        interrupted: A function that is polled during each wait. When it returns true, the wait is given up.
    """

    def __init__(self, config: PolicyConfig, in_process: bool, interrupted: Callable[[], bool]) -> None:
        if _IN_POLICY_PROCESS in os.environ:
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
        self._config, self._in_process = config, in_process
        self._recipe = {
            "config": config.model_dump(mode="json"),
            "path": [os.path.abspath(folder) for folder in sys.path],  # noqa: PTH100, as an entry may be empty
            "script": script if "__main__" in modules else None,
            "modules": sorted(modules - {"__main__"}),
        }
        variables = {"PYTHONUNBUFFERED": "1", _IN_POLICY_PROCESS: "1"}
        program = Program.of_module(HOST, variables=variables, folder=Path.cwd(), output="shown", own_session=True)
        self._worker = Worker(program, cancelled=interrupted)
        self.loaded = False

    def load(self, timeout_s: float) -> None:
        """Make the policy, in a new process unless it runs in this one."""
        self._host = Host(self._config) if self._in_process else None
        try:
            self.ask("load", self._recipe, timeout_s)
        except PolicyFailure:
            self.close()
            raise
        self.loaded = True

    def ask(self, call: str, argument: Any, timeout_s: float) -> dict[str, Any]:
        """Have the host carry out `load`, `begin` or `act`, and return its reply or raise `PolicyFailure`."""
        message = pack([call, argument])
        answer = self._host.answer(message) if self._host else self._exchange(message, timeout_s)
        try:
            reply = unpack(answer)
        except (ValueError, TypeError, KeyError) as error:
            raise PolicyFailure("invalid_action", "An action holds only names, numbers and lists of them.") from error
        if "reason" in reply:
            raise PolicyFailure(reply["reason"], reply["detail"])
        return reply

    def _exchange(self, message: bytes, timeout_s: float) -> bytes:
        try:
            self._worker.start(timeout_s)
            return self._worker.exchange(message, timeout_s)
        except WorkerError as error:
            self.loaded = False
            endings = {
                "cancelled": ("interrupted", ""),
                "crashed": ("policy_error", str(error)),
                "timeout": ("policy_timeout", f"It did not answer within {timeout_s:g} s."),
            }
            raise PolicyFailure(*endings[error.cause]) from error

    def close(self) -> None:
        """End the policy's process, and every process that the policy started."""
        self.loaded = False
        self._worker.close(_EXIT_PATIENCE_S)
