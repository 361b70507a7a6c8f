"""Rejection sampling within a bound, counted by reason."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from refscene.errors import GateError

Drawn = TypeVar("Drawn")


class Refusal(GateError):
    """A gate refuses one draw. Of two refusals by one gate, the smaller `shortfall` came nearer to passing."""

    def __init__(self, gate: str, detail: str = "", shortfall: float = 0.0) -> None:
        super().__init__(detail or gate)
        self.gate, self.shortfall = gate, shortfall


@dataclass
class Tally:
    attempts: int = 0
    rejections: Counter[str] = field(default_factory=Counter)

    def draw(self, attempt: Callable[[], Drawn], most: int, failure: str, mend: str) -> Drawn:
        """Call `attempt` until it raises no `Refusal`, at most `most` times."""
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
    """For things that are placed one by one, where the first can leave no room for the last: start them all again."""
    for _ in range(rounds - 1):
        with suppress(GateError):
            return arrange()
    return arrange()
