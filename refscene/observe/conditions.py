"""A condition: how much of a scene an agent is given."""

import re
from itertools import product
from typing import NamedTuple

from refscene.errors import ConfigError

VIEWS = {"text": 0, "one_view": 1, "two_views": 2}
"""How many of the rendered cameras each takes, from the first."""
DISCLOSURES = ("none", "partial", "all")
_NAME = re.compile(f"({'|'.join(VIEWS)})-({'|'.join(DISCLOSURES)})(-probes)?")


class Condition(NamedTuple):
    views: str
    disclosure: str
    probes: bool = False

    @classmethod
    def parse(cls, name: str) -> "Condition":
        if not (found := _NAME.fullmatch(name)):
            raise ConfigError(
                f"There is no condition '{name}'. A condition is <{' | '.join(VIEWS)}>-<{' | '.join(DISCLOSURES)}>, "
                "with -probes added for measured motion: two_views-none, for instance."
            )
        return cls(found[1], found[2], bool(found[3]))

    def __str__(self) -> str:
        return f"{self.views}-{self.disclosure}" + "-probes" * self.probes

    def tells_more_than(self, other: "Condition") -> bool:
        """In any respect: two conditions can each tell more than the other."""
        return (
            VIEWS[self.views] > VIEWS[other.views]
            or DISCLOSURES.index(self.disclosure) > DISCLOSURES.index(other.disclosure)
            or self.probes > other.probes
        )


def default_conditions(cameras: int, *, probes: bool) -> list[Condition]:
    """The nine, or those that so few cameras allow; and probes, beside the most views and no θ."""
    views = [name for name, count in VIEWS.items() if count <= cameras]
    conditions = [Condition(*pair) for pair in product(views, DISCLOSURES)]
    return conditions + [Condition(views[-1], "none", probes=True)] * probes
