"""Give a robot its own home pose in a family whose poses were chosen for another arm."""

from refscene.families.family import Family
from refscene.robot.model import Robot
from refscene.scene.parts import Stance

PANDA_HOMES = (
    (0.0, -0.6, 0.0, -2.6, 0.0, 2.0, 0.7854),
    (0.0, -0.7, 0.0, -2.9, 0.0, 2.2, 0.7854),
    (0.0, -0.45, 0.0, -2.45, 0.0, 2.0, 0.785398),
    (0.0, -0.785398, 0.0, -2.356194, 0.0, 1.570796, 0.785398),
)
"""The poses in the built-in families' configs. Any other pose of the right length is the user's own, and is kept."""


def fitted_to(robot: Robot, family: Family) -> Family:
    """Return the family with `robot.home` in each stance that is not for this robot. Most robots have no such key."""
    widest, changes = min((finger.limits[1] for finger in robot.fingers), default=0.0), {}
    for name, stance in family:
        if robot.spec.home and isinstance(stance, Stance):
            is_foreign = stance.home in PANDA_HOMES or len(stance.home) != len(robot.arm)
            own = {"home": robot.spec.home, "finger_opening": min(stance.finger_opening, widest)}
            changes[name] = stance.model_copy(update=own) if is_foreign else stance
    return family.model_copy(update=changes) if changes else family
