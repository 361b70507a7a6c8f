"""The worker's side of the protocol. A request is a line `[name, arguments]`; its reply has `value` or `refused`."""

import json
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

PROTOCOL = 1


class Refused(Exception):
    """The scene cannot be used. Any other exception ends the process."""


def serve(version: Callable[[], str], start: Callable[[], Any]) -> int:
    """`start` gives the object whose methods are called. Returns the exit status."""
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    requests = os.fdopen(os.dup(0))
    os.dup2(2, 1)  # Kit logs to standard output,
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # and may ask for its licence to be accepted
    print(json.dumps("ready"), file=replies)
    host = None
    try:
        for line in requests:
            name, arguments = json.loads(line)
            try:
                host = host or start()
                hello = name == "hello"
                reply = {
                    "value": {"protocol": PROTOCOL, "version": version()} if hello else getattr(host, name)(*arguments)
                }
            except Refused as refusal:
                reply = {"refused": str(refusal)}
            print(json.dumps(reply, default=_plain), file=replies)
    except Exception:
        traceback.print_exc()
        sys.stderr.flush()
        return 1
    return 0


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else dict(value)


class SimulationHost:
    """Serves one simulation at a time. `load` gives an object with the methods of refscene's `Simulation`."""

    def __init__(self, load: Callable[[Path], Any]) -> None:
        self._load = load
        self._simulation: Any = None

    def load(self, usd: str) -> dict[str, Any]:
        self.close()
        self._simulation = self._load(Path(usd))
        return {name: getattr(self._simulation, name) for name in ("dt", "joint_names", "body_names", "articulations")}

    def run(self, commands: list[tuple[str, list[Any]]], readings: list[tuple[str, list[Any]]]) -> list[Any]:
        for name, arguments in commands:
            getattr(self._simulation, name)(*arguments)
        return [getattr(self._simulation, name)(*arguments) for name, arguments in readings]

    def close(self) -> None:
        simulation, self._simulation = self._simulation, None
        if simulation:
            simulation.close()
