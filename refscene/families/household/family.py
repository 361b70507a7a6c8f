"""The household family, which draws the bodies that a declared family would list."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from refscene.families.declared import Declared
from refscene.families.declared.config import BodySpec
from refscene.objects.kinds import KINDS, KindName
from refscene.scene.theta import pick
from refscene.scene.values import Fraction, NonNegative, ordered

_Number = Annotated[int, Field(strict=True, ge=1, le=5)]
_OR_NUMBER = BeforeValidator(lambda value: (value, value) if isinstance(value, int) else value)


class Household(Declared):
    """One to five generated objects on a table or a counter. The fields are the keys of its config."""

    objects: Annotated[tuple[_Number, _Number], _OR_NUMBER, AfterValidator(ordered)]
    """The number of objects, or the fewest and the most."""
    kinds: Annotated[tuple[KindName, ...], Field(min_length=1)]
    """The kinds of object. A scene has no kind twice, unless there are fewer kinds than objects."""
    supports: Annotated[tuple[Literal["table", "counter"], ...], Field(min_length=1)]
    spacing: NonNegative
    """The least gap between two objects, with their lids, doors and drawers open or shut."""
    ball_in_bowl: Fraction
    """The chance that a ball lies in a bowl, in a scene that has both."""

    def declare(self, random: np.random.Generator) -> dict[str, BodySpec]:
        support, count = pick(random, self.supports), int(random.integers(self.objects[0], self.objects[1] + 1))
        drawn = random.choice(len(self.kinds), count, replace=count > len(self.kinds))
        # The large pieces are placed first, and a ball after its bowl.
        kinds = sorted((self.kinds[i] for i in drawn), key=lambda kind: (not KINDS[kind].is_furniture, kind == "ball"))
        half_width = 0.17 * math.sqrt(count) * min(count - 1, 1) + 0.02
        bodies: dict[str, BodySpec] = {support: BodySpec(generate=support, fixed=True, framed=False)}
        bowls: list[str] = []
        place: dict[str, Any]
        for number, kind in enumerate(kinds, start=1):
            place = {"on": support, "x": (-half_width, half_width), "y": (-0.2, 0.15), "yaw_deg": (-180, 180)}
            if KINDS[kind].is_furniture:
                place |= {"y": (0.05, 0.2), "yaw_deg": (-30, 30)}
            elif kind == "ball" and bowls and random.random() < self.ball_in_bowl:
                place = {"inside": bowls.pop(), "x": (-0.005, 0.005), "y": (-0.005, 0.005)}
            elif kind == "bowl":
                bowls.append(f"object_{number}")
            bodies[f"object_{number}"] = BodySpec.model_validate({"generate": kind, "gap": self.spacing, **place})
        return bodies | super().declare(random)
