"""Observation conditions, such as `two_views-none`: how much of a scene an agent is given."""

import re
from itertools import product
from typing import NamedTuple

from refscene.errors import ConfigError

VIEWS = {"text": 0, "one_view": 1, "two_views": 2}
"""The number of rendered cameras that each level of views includes, counted from the first camera."""
DISCLOSURES = ("none", "partial", "all")
"""The levels at which θ is disclosed, from least to most."""
_NAME = re.compile(f"({'|'.join(VIEWS)})-({'|'.join(DISCLOSURES)})(-probes)?")


class Condition(NamedTuple):
    """What an agent is given: a level of views, a level of disclosure, and whether it gets measured motion."""

    views: str
    disclosure: str
    probes: bool = False

    @classmethod
    def parse(cls, name: str) -> "Condition":
        """Parse a name such as `two_views-none-probes`. A wrong name raises a `ConfigError`."""
        if not (found := _NAME.fullmatch(name)):
            raise ConfigError(
                f"There is no condition '{name}'. A condition is <{' | '.join(VIEWS)}>-<{' | '.join(DISCLOSURES)}>, "
                "with -probes added for measured motion: two_views-none, for instance."
            )
        return cls(found[1], found[2], bool(found[3]))

    def __str__(self) -> str:
        return f"{self.views}-{self.disclosure}" + ("-probes" if self.probes else "")

    def tells_more_than(self, other: "Condition") -> bool:
        """Return whether this condition tells more in any respect. Two conditions can each tell more than the other."""
        return (
            VIEWS[self.views] > VIEWS[other.views]
            or DISCLOSURES.index(self.disclosure) > DISCLOSURES.index(other.disclosure)
            or (self.probes and not other.probes)
        )


def default_conditions(cameras: int, *, probes: bool) -> list[Condition]:
    """List each level of views that the cameras allow, with each level of disclosure.

    With `probes`, one more condition has measured motion, the most views and no disclosed θ.
    """
    views = [name for name, count in VIEWS.items() if count <= cameras]
    conditions = [Condition(*pair) for pair in product(views, DISCLOSURES)]
    if probes:
        conditions.append(Condition(views[-1], "none", probes=True))
    return conditions
