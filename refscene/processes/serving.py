"""The child's side of a worker: answer requests until the parent closes the connection."""

import atexit
import gc
import json
import os
import select
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

READY = b"refscene worker ready\n"
"""The line that a child prints before its first reply. The parent ignores whatever was printed earlier."""
STDOUT_VARIABLE = "REFSCENE_WORKER_STDOUT"
"""The environment variable that names the file descriptor to which the child's own printing goes."""


def collect_garbage_rarely() -> None:
    """Collect garbage less often, and not at exit. By default that takes a quarter of a short command's time.

    Call this only in refscene's own programs, never in a user's process.
    """
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def serve(start: Callable[[], Callable[[Any], Any]]) -> None:
    """Answer the JSON requests of `Worker.ask`.

    Args:
        start: Called once. It returns the function that turns a request into its reply.
    """

    def start_decoding() -> Callable[[bytes], bytes]:
        answer = start()
        return lambda request: json.dumps(answer(json.loads(request))).encode()

    collect_garbage_rarely()
    serve_bytes(start_decoding)


def serve_bytes(start: Callable[[], Callable[[bytes], bytes]], *, end_with_parent: bool = False) -> None:
    """Answer the raw requests of `Worker.exchange`.

    Args:
        start: Called once. It returns the function that turns a request into its reply.
        end_with_parent: Kill this process and all that it started as soon as the parent is gone, even in the middle
            of a request. The parent's `Worker` must have `own_session`.
    """
    requests, replies = Connection(os.dup(0), writable=False), Connection(os.dup(1), readable=False)
    # From here on, neither the work nor a native library can read a request or print into a reply.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(int(os.environ.pop(STDOUT_VARIABLE, 2)), 1)
    if end_with_parent:
        threading.Thread(target=_kill_session_on_hangup, args=[os.dup(replies.fileno())], daemon=True).start()
    with suppress(KeyboardInterrupt, BrokenPipeError):
        answer = start()
        os.write(replies.fileno(), READY)
        while True:
            try:
                request = requests.recv_bytes()
            except EOFError:
                return
            replies.send_bytes(answer(request))


def _kill_session_on_hangup(pipe: int) -> None:
    hangup = select.poll()
    hangup.register(pipe, select.POLLHUP)
    hangup.poll()
    os.killpg(0, signal.SIGKILL)
