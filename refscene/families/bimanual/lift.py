"""The scripted task that proves a scene: the nearer arm grasps the first object by friction, and lifts it."""

import math

import numpy as np

from refscene.families.bimanual.layout import Item
from refscene.families.rejection import Refusal
from refscene.robot.clearance import hits_itself
from refscene.robot.ik import IkSettings, solve_ik
from refscene.robot.model import Robot
from refscene.robot.plan import Plan, Timing, Waypoint, unhurried
from refscene.scene.pose import transform
from refscene.scene.schema import RobotPlacement
from refscene.scene.values import Array, tidy

RISE_M = 0.08
IK = IkSettings(iterations=300, damping=0.05, position_tolerance_m=1e-3, orientation_tolerance_rad=1e-2)
_MARGIN_M, _SQUEEZE_M, _LOWEST_M = 0.01, 0.008, 0.012


def pointing_down(yaw_deg: float) -> Array:
    """Return the axes of a hand that points down, with its x at a heading."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_euler("ZX", [yaw_deg, 180], degrees=True).as_matrix()


def plan_lift(item: Item, table_height: float, robot: Robot, arms: tuple[RobotPlacement, ...]) -> Plan:
    """Plan the nearer arm's grasp and lift of an object, or raise a `Refusal` if it is out of reach."""
    placement = min(arms, key=lambda arm: math.dist(arm.base.position[:2], item.xy))
    period_deg = 90 if item.size[0] == item.size[1] else 180
    bearing_deg = math.degrees(math.atan2(*np.subtract(item.xy, placement.base.position[:2])[::-1]))
    yaw_deg = bearing_deg + (item.yaw_deg - bearing_deg + period_deg / 2) % period_deg - period_deg / 2
    axes = pointing_down(yaw_deg)
    at, half = np.array([*item.xy, table_height + max(item.size[2] / 2, _LOWEST_M)]), item.size[1] / 2
    wide, tight = min(half + _MARGIN_M, robot.fingers[0].limits[1]), max(half - _SQUEEZE_M, 0)
    stops = {
        "above": (RISE_M, wide, 1.0, 0.3),
        "down": (0.0, wide, 0.6, 0.8),
        "close": (0.0, tight, 0.3, 0.2),
        "lift": (RISE_M, tight, 0.6, 0.9),
    }
    waypoints, arm, worst = [], np.array(placement.home), 0.0
    for name, (rise, opening, move_s, dwell_s) in stops.items():
        tcp = np.add(at, (0, 0, rise))
        found = solve_ik(robot, np.linalg.inv(placement.base.matrix()) @ transform(tcp, axes), arm, IK)
        if not found.reached:
            raise Refusal(
                "reach", f"The {placement.name} arm cannot reach the {item.kind} at {item.xy}. Bring it nearer."
            )
        timing = unhurried(robot, found.arm - arm, Timing(move_s=move_s, dwell_s=dwell_s))
        arm, worst = found.arm, max(worst, found.position_error_m)
        waypoints.append(
            Waypoint(name=name, tcp=tidy(tcp, 6), arm=tidy(arm, 5), finger_opening_m=round(opening, 6), timing=timing)
        )
    if hits_itself(robot, [placement.home, *(waypoint.arm for waypoint in waypoints)]):
        raise Refusal("self_collision", f"The {placement.name} arm meets itself on its way to the {item.kind}.")
    return Plan(robot=placement.name, waypoints=tuple(waypoints), measured={"ik_error_m": round(worst, 5)})
