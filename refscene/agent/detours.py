"""Find a way over or round the objects that the agent has seen."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from refscene.agent.refusal import ToolRefusal
from refscene.agent.safety import Guard
from refscene.scene.distance import Obstacle
from refscene.scene.pose import Pose
from refscene.scene.values import Array

GAP_M = 0.01
_SIDEWAYS = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))
_OFFSETS = sorted(
    {(aside * x, aside * y, up) for aside, (x, y), up in product((0.1, 0.2), _SIDEWAYS, (0, 0.05, 0.1, 0.2, 0.3))},
    key=lambda offset: (float(np.linalg.norm(offset)), offset),
)[1:]
"""The offsets of a detour from the straight way, in metres along the world's axes, the shortest first."""


def columns(things: Iterable[Mapping[str, Any]], table_m: float) -> list[Obstacle]:
    """Turn the results of `detect_objects` into boxes that reach from the table to each object's top."""
    found = []
    for thing in things:
        x, y, top = thing["top"]
        middle = Pose.at((x, y, (top + table_m) / 2), thing["yaw_deg"]).matrix()
        size = np.array([thing["length_m"], thing["width_m"], top - table_m])
        found.append(Obstacle(f"the {thing['color']} object", np.linalg.inv(middle), size / 2))
    return found


@dataclass(frozen=True)
class Detours:
    """A planner that finds one arm a collision-free path among some objects."""

    guard: Guard
    arm: str
    objects: Sequence[Obstacle]

    def gaps(self, rows: Array) -> Array:
        """Return the arm's distance from each object, with a row for each row of joint positions."""
        centers, radii = self.guard.spheres(self.arm, rows)
        return np.column_stack([(each.distance(centers) - radii).min(axis=1) for each in self.objects])

    def crowding_m(self, joints: Array, tcp: Array) -> float:
        """Return how deep the arm reaches into objects, not counting one that is between its fingers."""
        others = [each.distance(tcp) > GAP_M for each in self.objects]
        return float(-self.gaps(joints[None])[0].clip(max=0)[others].sum())

    def way(self, straight: Array, shifted_by: Callable[[Array], Array]) -> Array:
        """Return the shortest way that is clear, as a row of joint commands for each step.

        An object that the arm touches at either end of the way is ignored, since the arm is to take or leave it.

        Args:
            straight: The rows of the straight way, from where the arm is.
            shifted_by: Gives the rows of the way that is shifted by an offset, or refuses it.
        """
        at_ends = self.gaps(straight[[0, -1]]).min(axis=0)
        least = np.where(at_ends > 0, np.minimum(GAP_M, at_ends / 2), -np.inf)
        if (missing := least - self.gaps(straight).min(axis=0)).max() <= 0:
            return straight[1:]
        for offset in _OFFSETS:
            with suppress(ToolRefusal):
                if (self.gaps(rows := shifted_by(np.array(offset))) >= least).all():
                    return rows
        detail = f"{self.arm} finds no way past {self.objects[int(missing.argmax())].name}."
        raise ToolRefusal("blocked", detail, float(missing.max()), "m")
