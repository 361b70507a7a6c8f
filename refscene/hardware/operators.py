"""The person who watches the arms: who approves each action, types hints, stops the episode and gives its score."""

import queue
import sys
import threading
from functools import cache
from typing import Protocol


class Operator(Protocol):
    """The source of an operator's words. `refscene hardware` takes them from the terminal.

    Examples:
        ```python
        class Approving:
            def ask(self, question):
                return "all" if "Approve" in question else ""

            def typed(self):
                return []
        ```
    """

    def ask(self, question: str) -> str | None:
        """Show a question, wait, and return the line that answers it, or None if nobody is there."""

    def typed(self) -> list[str]:
        """Return the lines that were typed unasked since the last call, without waiting."""


class _Terminal:
    """An `Operator` at the terminal."""

    def __init__(self) -> None:
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._unasked: list[str] = []
        self._has_ended = False
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        # Unbuffered, because Python cannot exit while a thread waits in a buffered read.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stream:
            for line in stream:
                self._lines.put(line.decode(errors="replace").strip())
        self._lines.put(None)

    def ask(self, question: str) -> str | None:
        if sys.stdin.isatty():  # what was typed before the question is no answer to it
            self._unasked = self.typed()
        print(question, end=" ", flush=True)
        line = None if self._has_ended else self._lines.get()
        self._has_ended = line is None
        return line

    def typed(self) -> list[str]:
        lines, self._unasked = self._unasked, []
        while sys.stdin.isatty() and not self._lines.empty():
            line = self._lines.get()
            self._has_ended |= line is None
            lines.append("stop" if line is None else line)
        return lines


@cache
def terminal() -> Operator:
    """Return the process's one operator at the terminal. A second reader would take some of the first one's lines."""
    return _Terminal()
