"""Find Isaac Sim's Python, start the worker in it, and send it requests."""

import atexit
import json
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from refscene.errors import StageError, UnavailableError, WorkerError
from refscene.isaac.worker.serving import PROTOCOL
from refscene.processes.pool import usable_cores
from refscene.processes.worker import Program, Worker, how_it_ended

VERSION = "6.2.0.0"
MEND = (
    f"It needs Isaac Sim {VERSION} and an RTX GPU, in an environment of its own with Python 3.12 and "
    "glibc 2.35 or newer. In a clone of refscene, run: launchers/isaac_python.sh --install."
    " Then add isaac.python=launchers/isaac_python.sh."
)
_WORKER = Path(__file__).parent / "worker"
_KIT_THREADS = 16
"""Kit's own limit, beyond which more threads do not help it."""
_START = (
    "import importlib.util as u, runpy, sys; s = u.spec_from_file_location('refscene_isaac', sys.argv.pop(1)); "
    "sys.modules[s.name] = u.module_from_spec(s); runpy.run_module(s.name, run_name='__main__')"
)
"""The script that starts the worker. It imports only the worker's folder, because the folder above refscene may hold
usd-core, which would shadow Isaac Sim's USD.
"""
_ASK_S, _START_S, _CALL_S, _CLOSE_S = 60.0, 1800.0, 900.0, 120.0


def _variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}


@cache
def find_python(python: str | None) -> str:
    """Return the absolute path of Isaac Sim's Python, after checking the version without starting Isaac Sim."""
    if not python:
        raise UnavailableError(f"Isaac Sim was asked for, and isaac.python is not set. {MEND}")
    if not (found := shutil.which(os.path.expanduser(python))):  # noqa: PTH111, as in `user_path`
        raise UnavailableError(f"isaac.python={python} is not a program. {MEND}")
    try:
        asked = subprocess.run(
            [found, "-c", (_WORKER / "version.py").read_text()], env=_variables(), capture_output=True, timeout=_ASK_S
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UnavailableError(f"isaac.python={python} does not run: {error}. {MEND}") from error
    version = "" if asked.returncode else asked.stdout.decode(errors="replace").removesuffix("\n").rpartition("\n")[2]
    if version != VERSION:
        raise UnavailableError(
            f"isaac.python={python} has {f'Isaac Sim {version}' if version else 'no Isaac Sim'}. {MEND}"
        )
    return str(Path(found).absolute())


def worker_command(python: str, job: str) -> list[str]:
    return [python, "-c", _START, str(_WORKER / "__init__.py"), job, json.dumps(_kit_settings(job))]


def _kit_settings(job: str) -> dict[str, Any]:
    """Keep Kit to the cores and GPUs that this process was given. Its renderer ignores `CUDA_VISIBLE_DEVICES`."""
    settings: dict[str, Any] = {
        "headless": True,
        "renderer": "PathTracing" if job == "rtx" else "MinimalRendering",
        "limit_cpu_threads": min(usable_cores(), _KIT_THREADS),
    }
    if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
        count = len(visible.split(","))
        settings |= {"active_cuda_gpus": list(range(count)), "max_gpu_count": count, "multi_gpu": count > 1}
    return settings


class IsaacLink:
    """A link to a process that calls `serving.serve`. If the process dies, one call fails and the next restarts it."""

    def __init__(
        self, command: Sequence[str], version: str, variables: Mapping[str, str], call_s: float = _CALL_S
    ) -> None:
        self._worker, self._version = Worker(Program(command, variables, quoted_lines=12)), version
        self._call_s, self._greeted = call_s, False

    def call(self, name: str, *arguments: Any) -> Any:
        """Call a method in the worker, and return its result. A scene that the worker refuses is a `StageError`."""
        if not self._greeted:
            self._greet()
        try:
            reply = self._worker.ask([name, arguments], self._call_s)
        except WorkerError as error:
            self._greeted = False
            raise WorkerError(error.cause, f"The Isaac worker was lost during '{name}'. {error}") from error
        if "refused" in reply:
            raise StageError(reply["refused"])
        return reply["value"]

    def _greet(self) -> None:
        try:
            found = self._worker.ask(["hello", []], _START_S)["value"]
        except WorkerError as error:
            raise UnavailableError(f"Isaac Sim did not start. {error}") from error
        if found != {"protocol": PROTOCOL, "version": self._version}:
            raise UnavailableError(f"The worker answers with {found}, not version {self._version}. {MEND}")
        self._greeted = True

    def close(self) -> None:
        if status := self._worker.close(_CLOSE_S):
            raise WorkerError("crashed", f"The Isaac worker {how_it_ended(status)} as it closed.")


@cache
def open_link(python: str | None, job: str) -> IsaacLink:
    """Return this process's one link for a job, `physics` or `rtx`. It is shared, as Isaac takes minutes to start."""
    link = IsaacLink(worker_command(find_python(python), job), VERSION, _variables())
    atexit.register(link.close)
    return link
