"""Rejection sampling with a bounded number of attempts, and a count of the rejections by reason."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from refscene.errors import GateError
from refscene.robot.model import Robot

Drawn = TypeVar("Drawn")


class Refusal(GateError):
    """The error that rejects one draw of a sampler. `Tally.draw` counts it and draws again.

    Raised anywhere else in `Family.sample`, it fails the run as any `GateError` does.

    Args:
        gate: A short name for the condition that the draw failed, such as "reach". Rejections are counted by it.
        detail: The error's message. The default is the gate's name.
        shortfall: How far the draw was from passing. Of two refusals by one gate, the smaller came nearer.

    Examples:
        ```python
        if not result.reached:
            raise kit.Refusal("reach", "The arm cannot reach the handle.", shortfall=result.position_error_m)
        ```
    """

    def __init__(self, gate: str, detail: str = "", shortfall: float = 0.0) -> None:
        super().__init__(detail or gate)
        self.gate, self.shortfall = gate, shortfall


@dataclass
class Tally:
    """A rejection sampler that counts its attempts and rejections. Return it as `Sample.tally` to record them.

    Examples:
        >>> from refscene import kit
        >>> random, tally = kit.Streams(7).main(), kit.Tally()
        >>> def attempt():
        ...     width = kit.uniform(random, (0.2, 0.8))
        ...     if width > 0.5:
        ...         raise kit.Refusal("too_wide")
        ...     return width
        >>> tally.draw(attempt, 100, "No drawer fitted", "Lower family.width.")
        0.335124
        >>> tally
        Tally(attempts=4, rejections=Counter({'too_wide': 3}))
    """

    attempts: int = 0
    """The number of attempts so far, over all calls of `draw`."""
    rejections: Counter[str] = field(default_factory=Counter)
    """The number of rejected attempts, by the name of the gate that refused them."""

    def draw(self, attempt: Callable[[], Drawn], most: int, failure: str, mend: str) -> Drawn:
        """Call `attempt` until it raises no `Refusal`, and return its result.

        Args:
            attempt: A function that makes one draw, and raises `Refusal` to reject it.
            most: The largest number of attempts.
            failure: The start of the error's message, such as "No drawer fitted". " in 100 attempts." follows it.
            mend: The message's last sentence, which tells the user what to change.

        Raises:
            GateError: Every attempt was refused. The message counts the rejections by gate.
        """
        before = self.rejections.copy()
        for _ in range(most):
            self.attempts += 1
            try:
                return attempt()
            except Refusal as refusal:
                self.rejections[refusal.gate] += 1
        counts = ", ".join(f"{gate} {count}" for gate, count in (self.rejections - before).most_common())
        raise GateError(f"{failure} in {most} attempts. Rejections: {counts}. {mend}")


def restarting(arrange: Callable[[], Drawn], rounds: int = 4) -> Drawn:
    """Call `arrange` again whenever it raises a `GateError`, at most `rounds` times in all.

    This helps when objects are placed one by one, and the first ones can leave no room for the last.
    """
    for _ in range(rounds - 1):
        with suppress(GateError):
            return arrange()
    return arrange()


def require_a_grasp(robot: Robot, width_m: float, thing: str) -> None:
    """Raise a `Refusal` unless a robot can close its fingers on something of this width from both sides."""
    name, widest = robot.spec.name, sum(finger.limits[1] for finger in robot.fingers)
    if widest <= width_m:
        opens = f"opens to {widest:g} m" if robot.fingers else "has no gripper"
        raise Refusal("grip", f"The task is to grasp a {thing} of {width_m:g} m, and robot={name} {opens}.")
    if abs(robot.grasp_offset_m(width_m / 2)) > width_m / 4:
        raise Refusal("grip", f"The task grasps a {thing} with two jaws that move, and robot={name} has a fixed one.")
