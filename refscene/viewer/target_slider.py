"""A slider for one joint's target, whose box can be typed into."""

import time
from collections.abc import Callable
from typing import Any

_TYPING_S = 0.8
"""How long a number must stand before it is taken to be all that the user is going to type."""
_DRAGGED = 0.05
"""The largest change that is passed on at once, as a fraction of the slider's range."""


class TargetSlider:
    """The link between a viser slider and a target, which makes typing "-120" command only -120.

    viser sends the box's number at every keystroke, and cannot tell those from a drag. So a small change is commanded
    at once, and a jump only when no other value has followed it. The box is written to only when something else has
    moved the target, since writing to it would replace what is being typed.

    Args:
        handle: The viser slider.
        command: A function that commands a value in the slider's unit.
        refuse: A function that shows why a value was not commanded.
    """

    def __init__(self, handle: Any, command: Callable[[float], object], refuse: Callable[[str], object]) -> None:
        self._handle, self._command, self._refuse = handle, command, refuse
        self._target: float = handle.value
        self._pending: tuple[float, float] | None = None

    def changed(self, value: float) -> None:
        """Take a value that a browser has sent."""
        low, high = self._handle.min, self._handle.max
        self._pending = (value, time.monotonic() + _TYPING_S)
        if low <= value <= high and abs(value - self._target) <= _DRAGGED * (high - low):
            self.commit()

    def commit(self) -> None:
        """Command the value that is waiting, unless it is outside the slider's range."""
        handle, pending, self._pending = self._handle, self._pending, None
        if pending and handle.min <= pending[0] <= handle.max:
            self._target = pending[0]
            self._command(pending[0])
        elif pending:
            self._refuse(
                f"{handle.label} goes from {handle.min:g} to {handle.max:g}: {pending[0]:g} was not commanded."
            )

    def show(self, target: float) -> None:
        """Command a value that has stood for long enough, or else show the target if something else has moved it."""
        if self._pending:
            if time.monotonic() >= self._pending[1]:
                self.commit()
        elif (shown := min(max(round(target, 1), self._handle.min), self._handle.max)) != self._target:
            self._handle.value = self._target = shown
