"""The `server` extension, which lets other programs read and command the simulation over HTTP."""

import os
import queue
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Annotated, Any

from pydantic import Field

from refscene.episodes.config import ExtensionBaseConfig
from refscene.episodes.extensions.server_routes import CLASSES, HttpRefusal, Playback
from refscene.episodes.simulator import Extension, Simulator
from refscene.episodes.stereotype import register_config, register_model
from refscene.errors import ConfigError, UnavailableError
from refscene.storage.addresses import is_loopback

_SHORTEST_TOKEN = 16
_PAUSED_POLL_S = 0.2
_MOST_LAG_S = 0.25
"""The most lost time that real-time play makes up. A slow machine runs in slow motion, and never races to catch up."""
_Call = tuple[Callable[[], Any], Future[Any]]


@register_config("server")
class ServerConfig(ExtensionBaseConfig):
    """Where the server listens, and what its clients may see."""

    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    """The address to listen on. Any but a loopback address needs a token."""
    port: Annotated[int, Field(strict=True, ge=1024, le=65535)] = 8080
    debug: bool = False
    """Whether requests are logged. Flask's debugger is never on, because it runs what a client sends."""
    token_env: str = "REFSCENE_TOKEN"
    """The name of the environment variable that holds the token that clients must send."""
    real_time: bool = True
    """Whether the simulation starts out running by itself. Otherwise it moves only when a client asks for steps."""
    spawnable_names: tuple[str, ...] = ()
    """The robots and objects that clients may ask about. If there are none, they may ask about all."""

    extra = "episodes"


@register_model("server")
class Server(Extension):
    """The extension that answers HTTP requests between physics steps, and leads the episodes when no other does."""

    config: ServerConfig
    commands = True
    interrupted_as = "stopped"
    _listener: Any = None

    def enable(self, sim: Simulator) -> None:
        from refscene.episodes.extensions import server_http as http

        super().enable(sim)
        config, world = self.config, self.world
        chosen = [world.require("spawnable", name) for name in config.spawnable_names]
        self._playback = Playback(sim, self, chosen or [*world.robots, *world.objects], playing=config.real_time)
        self._next_step_due = 0.0
        # No SimpleQueue: on Python 3.11, its `get` can wait for ever if a signal arrives as the timeout ends.
        self._calls: queue.Queue[_Call] = queue.Queue()
        self._waiting: Future[Any] | None = None
        self._accepting, self._lock = True, threading.Lock()
        token = self._token()
        controllers = {name: cls(self._playback) for name, cls in CLASSES.items()}
        app = http.make_app(controllers, self._run, config.host, token, config.debug)
        family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
        try:
            self._listener = http.Listener(app, socket.create_server((config.host, config.port), family=family))
        except OSError as error:
            raise UnavailableError(
                f"The server cannot listen on {config.host}, port {config.port}: {error.strerror}. "
                "Change its host or its port."
            ) from error
        address = f"http://{f'[{config.host}]' if ':' in config.host else config.host}:{config.port}"
        with_token = ", with a token" if token else ""
        sim.say(f"Serving on {address}{with_token}. Its routes: {address}/openapi.json")

    def _token(self) -> str | None:
        """Read the token, if one is set. Refuse a short one, and a host beyond this machine that has none."""
        config, local = self.config, is_loopback(self.config.host)
        token = os.environ.get(config.token_env, "").strip()
        if (token or not local) and len(token) < _SHORTEST_TOKEN:
            why = (
                f"{config.token_env} is too short"
                if token
                else f"On {config.host}, other machines could reach the server"
            )
            raise ConfigError(
                f"{why}. Put a token of {_SHORTEST_TOKEN} characters or more in the environment variable "
                f"{config.token_env}, or use none and the host 127.0.0.1."
            )
        return token or None

    def _run(self, call: Callable[[], Any]) -> Any:
        """Have the simulation's thread make a call, and wait for its result. This runs in a request's thread."""
        future: Future[Any] = Future()
        with self._lock:
            if not self._accepting:
                raise _ended()
            self._calls.put((call, future))
        return future.result()

    def episodes(self) -> Iterator[int]:
        while not self.sim.terminated:
            yield self.sim.episode + 1

    def begin(self) -> None:
        self._playback.owed_steps = 0

    def tick(self) -> None:
        sim = self.sim
        if sim.leader is not self:
            for _ in range(self._calls.qsize()):
                self._serve(0)
            return
        while not (sim.ending or self._playback.owed_steps):
            if sim.interrupted:
                sim.end(self.interrupted_as)
            if self._waiting:
                self._waiting.set_result(self._playback.state())
                self._waiting = None
            wait_s = max(self._next_step_due - time.monotonic(), 0) if self._playback.playing else _PAUSED_POLL_S
            self._serve(wait_s)
            if self._playback.playing and (now := time.monotonic()) >= self._next_step_due:
                self._next_step_due = max(self._next_step_due, now - _MOST_LAG_S) + 1 / self.world.steps_per_second
                return
        self._playback.owed_steps = max(self._playback.owed_steps - 1, 0)

    def _serve(self, wait_s: float) -> None:
        """Make the next queued call, waiting up to `wait_s` for one to arrive."""
        try:
            call, self._waiting = self._calls.get(timeout=wait_s)
        except queue.Empty:
            return
        try:
            if (reply := call()) is None:  # `tick` replies once the steps or the reset are done
                return
            self._waiting.set_result(reply)
        except Exception as error:
            self._waiting.set_exception(error)
        self._waiting = None

    def close(self) -> None:
        if not self._listener:
            return
        with self._lock:
            self._accepting = False
        for future in [self._waiting, *(self._calls.get()[1] for _ in range(self._calls.qsize()))]:
            if future and not future.done():
                future.set_exception(_ended())
        self._listener.close()


def _ended() -> HttpRefusal:
    return HttpRefusal(503, "The simulation has ended.")
