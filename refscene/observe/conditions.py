"""Observation conditions, such as `two_views-none`: how much of a scene an agent is given."""

import re
from itertools import product
from typing import NamedTuple

from refscene.errors import ConfigError
from refscene.observe.levels import LEVELS, NORMAL

VIEWS = {"text": 0, "one_view": 1, "two_views": 2}
"""The number of rendered cameras that each level of views includes, counted from the first camera."""
DISCLOSURES = ("none", "partial", "all")
"""The levels at which θ is disclosed, from least to most."""
MOTIONS = ("video", "probes", "lab")
"""The kinds of evidence of motion: clips, measured positions, and the agent's own experiments."""
_NAME = re.compile(
    f"({'|'.join(VIEWS)})-({'|'.join(DISCLOSURES)})"
    f"(?:-({'|'.join(MOTIONS)})(?:-({'|'.join(name for name in LEVELS if name != NORMAL)}))?)?"
)


class Condition(NamedTuple):
    """What an agent is given: views, a part of θ, and at most one kind of motion at some level of difficulty."""

    views: str
    disclosure: str
    probes: bool = False
    video: bool = False
    lab: bool = False
    level: str = NORMAL

    @classmethod
    def parse(cls, name: str) -> "Condition":
        """Parse a name such as `two_views-none-probes`. A wrong name raises a `ConfigError`."""
        if not (found := _NAME.fullmatch(name)):
            raise ConfigError(
                f"There is no condition '{name}'. A condition is <{' | '.join(VIEWS)}>-<{' | '.join(DISCLOSURES)}>, "
                "such as two_views-none. Add -video, -probes or -lab for motion, and after that -easy or -hard for "
                "another level."
            )
        views, disclosure, motion, level = found.groups()
        return cls(views, disclosure, motion == "probes", motion == "video", motion == "lab", level or NORMAL)

    @property
    def motion(self) -> str | None:
        """The kind of motion that the condition has, which is one of `MOTIONS`, or None."""
        return next((name for name in MOTIONS if getattr(self, name)), None)

    def __str__(self) -> str:
        parts = (self.views, self.disclosure, self.motion, None if self.level == NORMAL else self.level)
        return "-".join(filter(None, parts))

    def tells_more_than(self, other: "Condition") -> bool:
        """Return whether this condition tells more in any respect. Two conditions can each tell more than the other."""
        is_easier = LEVELS[self.level].budget > LEVELS[other.level].budget
        return (
            VIEWS[self.views] > VIEWS[other.views]
            or DISCLOSURES.index(self.disclosure) > DISCLOSURES.index(other.disclosure)
            or (self.motion is not None and (self.motion != other.motion or is_easier))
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
