"""Plan the push: come down behind the cube with the fingers closed, and move straight through it."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from refscene.families.rejection import Refusal
from refscene.families.tabletop.config import Push, Table
from refscene.families.tabletop.cubes import Cube
from refscene.robot.clearance import hits_itself
from refscene.robot.ik import jacobian, solve_ik
from refscene.robot.model import Robot
from refscene.robot.plan import Plan, Timing, Waypoint, speed_fraction, unhurried
from refscene.scene.pose import transform
from refscene.scene.schema import RobotPlacement
from refscene.scene.values import Array, tidy

_DOWN = np.array([0.0, 0.0, -1.0])


def heading(push: Push) -> Array:
    """Return the unit vector of the push's direction, in the world frame."""
    angle = np.radians(push.direction_deg)
    return np.array([np.cos(angle), np.sin(angle), 0.0]).round(12)


def pushing_axes(ahead: Array) -> Array:
    """Return the hand's axes in the world frame, as columns, for a push along `ahead`. The hand points down."""
    return np.column_stack([ahead, np.cross(_DOWN, ahead), _DOWN])


def path_gap(pushed: Cube, other: Cube, push: Push) -> float:
    """Return the distance from another cube's centre to the segment that the hand and the pushed cube follow."""
    ahead, offset = heading(push)[:2], np.subtract(other.xy, pushed.xy)
    along = np.clip(
        offset @ ahead, -pushed.half_extent(push.direction_deg) - push.standoff, push.length - push.standoff
    )
    return float(np.linalg.norm(offset - along * ahead))


def plan_push(cube: Cube, force_n: float, table: Table, robot: Robot, placement: RobotPlacement, push: Push) -> Plan:
    """Plan the push of a cube that resists with `force_n` of friction, or raise a `Refusal`."""
    plan, levers = _unloaded(replace(cube, mass=0.0, friction=0.0, restitution=0.0), table, robot, placement, push)
    # The drives are springs: under a heavy cube at far reach they would yield by a centimetre.
    force, stiffness = force_n * heading(push), robot.spec.arm_drive.stiffness
    waypoints = [
        point if lever is None else point.model_copy(update={"lean": tidy(lever @ force / stiffness, 6)})
        for point, lever in zip(plan.waypoints, levers, strict=True)
    ]
    return plan.model_copy(update={"waypoints": tuple(waypoints)})


@lru_cache
def _unloaded(
    cube: Cube, table: Table, robot: Robot, placement: RobotPlacement, push: Push
) -> tuple[Plan, list[Array | None]]:
    """Plan the push with no load. For each waypoint at the cube, also give the matrix from a force to joint torques."""
    ahead, center, times = heading(push), np.array([*cube.xy, table.height + cube.edge / 2]), push.timing
    if cube.to_table_edge((center + (push.length - push.standoff) * ahead)[:2], table) < 0:
        raise Refusal("push_off_table")
    start = center - (cube.half_extent(push.direction_deg) + push.standoff) * ahead
    stops = [("approach", start - push.approach_height * _DOWN, times.approach), ("pre_push", start, times.pre_push)]
    for number in range(1, push.waypoints + 1):
        last = number == push.waypoints
        timing = Timing(move_s=times.push.move_s / push.waypoints, dwell_s=times.push.dwell_s if last else 0.0)
        stops.append((f"push_{number}", start + push.length * number / push.waypoints * ahead, timing))

    to_base, axes = np.linalg.inv(placement.base.matrix()), pushing_axes(ahead)
    arm, waypoints, residual = robot.home(placement)[: len(robot.arm)], [], 0.0
    levers: list[Array | None] = []
    for name, tcp, timing in stops:
        result = solve_ik(robot, to_base @ transform(tcp, axes), arm, push.ik)
        if not result.reached:
            raise Refusal("push_ik")
        timing = unhurried(robot, result.arm - arm, timing)
        arm, residual, opening = result.arm, max(residual, result.position_error_m), placement.finger_opening_m
        lever = jacobian(robot, robot.chain_poses(arm))[:3].T @ to_base[:3, :3]
        levers.append(lever if (tcp - start) @ ahead > push.standoff else None)
        waypoints.append(Waypoint(name=name, tcp=tidy(tcp), arm=tidy(arm, 6), finger_opening_m=opening, timing=timing))
    waypoints.append(
        waypoints[-1].model_copy(update={"name": "hold", "timing": Timing(move_s=times.hold_s, dwell_s=0)})
    )

    step = np.abs(np.diff([waypoint.arm for waypoint in waypoints], axis=0)).max()
    speed = speed_fraction(robot, placement, waypoints)
    if step > push.max_joint_step_rad:
        raise Refusal("push_joint_step")
    if hits_itself(robot, [placement.home, *(waypoint.arm for waypoint in waypoints)]):
        raise Refusal("push_self_collision")
    measured = {"ik_error_m": residual, "joint_step_rad": step, "joint_speed_fraction": speed}
    rounded = {name: round(value, 5) for name, value in measured.items()}
    return Plan(robot=placement.name, waypoints=tuple(waypoints), measured=rounded), [*levers, levers[-1]]
