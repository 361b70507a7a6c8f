"""The protocol by which the agent reaches some arms, and a link that notices when a driver fails or hangs."""

import queue
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from refscene.scene.values import Array


@dataclass(frozen=True)
class Reading:
    """What a driver has measured.

    Examples:
        >>> import numpy as np
        >>> from refscene.hardware import Reading
        >>> Reading(arms={"left": np.array([0.0, -0.4, 0.0, -2.4, 0.0, 2.0, 0.8, 1.0])}, age_s=0.01).rgb
        {}
    """

    arms: dict[str, Array]
    """Each arm's joints in radians, and then its gripper's opening from 0 (closed) to 1 (open)."""
    age_s: float = 0.0
    """How old the joints' state already was when the driver got it."""
    rgb: dict[str, Array] = field(default_factory=dict)
    """The pictures by camera, as bytes shaped (height, width, 3). A camera that has dropped its frame is left out."""
    depth: dict[str, Array] = field(default_factory=dict)
    """The depths by camera, in metres along its axis, with 0 for none. They are aligned with the pictures."""


class ArmDriver(Protocol):
    """The four methods by which the agent reaches some arms. They are called from one thread, and may raise anything.

    Examples:
        ```python
        class MyArm:
            def connect(self):
                self.arm = my_sdk.connect()

            def read(self, cameras):
                return Reading({"robot": np.append(self.arm.joints(), self.arm.opening())})

            def write(self, targets):
                self.arm.servo(targets["robot"][:-1], opening=targets["robot"][-1])

            def close(self):
                self.arm.disconnect()
        ```
    """

    def connect(self) -> None:
        """Open the link to the arms and the cameras, without moving anything."""

    def read(self, cameras: Collection[str]) -> Reading:
        """Measure the arms, and take a picture with each of the named cameras."""

    def write(self, targets: Mapping[str, Array]) -> None:
        """Send each arm's targets, in the form of `Reading.arms`. The arms must hold them until the next call."""

    def close(self) -> None:
        """Release the link."""


class Stop(Exception):
    """The end of an episode for the sake of safety, or by the operator's wish."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason, self.detail = reason, detail


class Link:
    """A thread that makes a driver's calls, so that a call that hangs cannot keep the episode from being stopped."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], queue.SimpleQueue[Any]] | None] = queue.SimpleQueue()
        self.is_stuck = False
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while job := self._calls.get():
            try:
                job[1].put((job[0](), None))
            except Exception as error:  # a driver is somebody else's code
                job[1].put((None, error))

    def call(self, work: Callable[[], Any], timeout_s: float | None) -> Any:
        """Return a call's result, or raise a `Stop` if it fails or takes too long."""
        if self.is_stuck:  # a command that waited here could reach the arm long after the stop
            raise Stop("link_lost", "An earlier call to the driver has not returned.")
        reply: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._calls.put((work, reply))
        try:
            result, error = reply.get(timeout=timeout_s)
        except queue.Empty:
            self.is_stuck = True
            raise Stop("link_lost", f"The driver did not answer in {timeout_s:g} s.") from None
        if error:
            raise Stop("link_lost", f"The driver failed: {error!r}") from error
        return result

    def close(self) -> None:
        self._calls.put(None)
