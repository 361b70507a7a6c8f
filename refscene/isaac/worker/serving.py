"""Answer refscene's requests inside Isaac Sim's Python, which cannot import `refscene.processes.serving`.

A request is `[name, arguments]` in JSON. Its reply has a `value`, or the reason why the scene was `refused`.
"""

import json
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import asdict, is_dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

PROTOCOL = 1


class Refused(Exception):
    """The error for a scene that cannot be used. Any other exception ends the process."""


def serve(version: Callable[[], str], start: Callable[[], Any]) -> int:
    """Answer requests until the input closes, and return the exit status. `start` makes the object that answers."""
    requests, replies = Connection(os.dup(0), writable=False), Connection(os.dup(1), readable=False)
    os.dup2(2, 1)  # Kit logs to standard output,
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # and may ask for its licence to be accepted
    os.write(replies.fileno(), b"refscene worker ready\n")
    host = None
    try:
        while True:
            try:
                name, arguments = json.loads(requests.recv_bytes())
            except EOFError:
                return 0
            try:
                host = host or start()
                hello = name == "hello"
                reply = {
                    "value": {"protocol": PROTOCOL, "version": version()} if hello else getattr(host, name)(*arguments)
                }
            except Refused as refusal:
                reply = {"refused": str(refusal)}
            replies.send_bytes(json.dumps(reply, default=_plain).encode())
    except Exception:
        traceback.print_exc()
        sys.stderr.flush()
        return 1


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else dict(value)


class SimulationHost:
    """The host of one simulation at a time. `load` makes an object with the methods of refscene's `Simulation`."""

    def __init__(self, load: Callable[[Path], Any]) -> None:
        self._load = load
        self._simulation: Any = None

    def load(self, usd: str) -> dict[str, Any]:
        self.close()
        self._simulation = self._load(Path(usd))
        return {name: getattr(self._simulation, name) for name in ("dt", "joint_names", "body_names", "articulations")}

    def run(self, commands: list[tuple[str, list[Any]]], readings: list[tuple[str, list[Any]]]) -> list[Any]:
        """Call the simulation's methods in `commands`, then those in `readings`, and return the readings' results."""
        for name, arguments in commands:
            getattr(self._simulation, name)(*arguments)
        return [getattr(self._simulation, name)(*arguments) for name, arguments in readings]

    def close(self) -> None:
        simulation, self._simulation = self._simulation, None
        if simulation:
            simulation.close()
