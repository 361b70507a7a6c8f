"""Place an arm by its reach: bring its base nearer until it can work on its half of the table."""

import math
from functools import lru_cache
from itertools import product

import numpy as np

from refscene.families.bimanual.lift import IK, pointing_down
from refscene.families.rejection import Refusal
from refscene.robot.ik import solve_ik
from refscene.robot.model import Robot
from refscene.scene.parts import Stance
from refscene.scene.pose import transform
from refscene.scene.values import Range, tidy

_HEIGHTS_M = (0.02, 0.18)
"""How far above the table the hand must work: at a cube, and over a tower of three."""
_STEPS_M = sorted(product(np.arange(0, 0.31, 0.025), np.arange(0, 0.21, 0.025)), key=lambda step: math.hypot(*step))
"""How far a base may move forwards and inwards, the least first."""


@lru_cache
def within_reach(stance: Stance, robot: Robot, x: Range, y: Range) -> Stance:
    """Move a stance towards its half of a region until the hand can point down at each corner, or raise a `Refusal`.

    A stance with a home pose from the family's config stays, since it was chosen for that robot.
    """
    if stance.home != robot.spec.home:
        return stance
    nearer_end = min(y, key=lambda end: abs(end - stance.position[1]))
    corners = np.array(list(product(x, (sum(y) / 2, nearer_end), _HEIGHTS_M)))
    towards = np.sign(corners[:, :2].mean(axis=0) - stance.position)
    for step in _STEPS_M:
        position = tidy(stance.position + towards * step, 3) if any(step) else stance.position
        moved = stance.model_copy(update={"position": position})
        to_base = np.linalg.inv(moved.place("arm", robot.spec.name).base.matrix())
        bearings_deg = np.degrees(np.arctan2(*(corners[:, :2] - position).T[::-1]))
        goals = (to_base @ transform(at, pointing_down(yaw)) for at, yaw in zip(corners, bearings_deg, strict=True))
        if all(solve_ik(robot, goal, stance.home, IK).reached for goal in goals):
            return moved
    raise Refusal(
        "reach",
        f"robot={robot.spec.name} cannot point its hand down over its whole half of the work, wherever it stands. "
        "Narrow family.cubes.x and family.cubes.y.",
    )
