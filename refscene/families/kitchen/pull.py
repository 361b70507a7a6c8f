"""Plan the pull: reach, pinch the bar from above and below, draw it out, let go and return."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from refscene.families.kitchen.config import Pull
from refscene.families.recent import recent
from refscene.families.rejection import Refusal, require_a_grasp
from refscene.robot.clearance import hits_itself
from refscene.robot.ik import solve_ik
from refscene.robot.model import Robot
from refscene.robot.plan import Plan, Timing, Waypoint, clearance, speed_fraction
from refscene.scene.distance import Obstacle, obstacles
from refscene.scene.pose import Pose, apply, transform
from refscene.scene.schema import Scene
from refscene.scene.values import Array, tidy

_GRASPS = (
    np.array([[0, 0, -1], [1, 0, 0], [0, -1, 0]]),
    np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]]),
)
"""The hand's axes in the world frame, for two grasps. It points along -x and closes vertically, either way up."""
_FREE_MOVES = ("pregrasp", "return_home")


@dataclass(frozen=True)
class Stop:
    """A place that the hand must reach, before the arm's joint angles are solved for it."""

    name: str
    tcp: Array
    finger_opening_m: float
    timing: Timing
    slide_m: float
    """How far the drawer is open when the hand reaches the stop."""


def plan_pull(scene: Scene, robot: Robot, pull: Pull) -> Plan:
    """Plan the pull, or raise a `Refusal`. Seeds that differ only in θ share one plan."""
    return recent(partial(_search, scene, robot, pull), "pull", scene.without_physics(), robot, pull)


def _search(scene: Scene, robot: Robot, pull: Pull) -> Plan:
    """Solve IK from home, then from other starts, until a grasp passes every gate. Prefer more clearance."""
    stops, refusals = list(_stops(scene, pull)), []
    home = robot.home(scene.robots[0])[: len(robot.arm)]
    require_a_grasp(robot, scene.body("drawer").shape("handle_bar").size[2], "handle")
    _require_clear_home(scene, robot, pull)
    random = np.random.Generator(np.random.PCG64(0))  # the same for every seed: the plan is not part of the draw
    for attempt in range(pull.ik_starts):
        offset = random.normal(0, 0.7, len(home))  # drawn for the first attempt too: later starts depend on that
        start = np.clip(home + offset if attempt else home, robot.lower, robot.upper)
        plans = []
        for grasp in _GRASPS:
            try:
                plans.append(_plan(scene, robot, pull, stops, grasp, start))
            except Refusal as refusal:
                refusals.append(refusal)
        if plans:
            return max(plans, key=lambda plan: plan.measured["clearance_m"])
    counts = Counter(refusal.gate for refusal in refusals)
    furthest = max(counts, key=["IK", "joint step", "joint speed", "self-collision", "clearance"].index)
    nearest = min((r for r in refusals if r.gate == furthest), key=lambda refusal: refusal.shortfall)
    raise Refusal(
        furthest,
        f"The robot has no plan for the pull. Of {len(refusals)} tries, "
        f"{', '.join(f'{count} failed the {gate} gate' for gate, count in counts.items())}. At best, {nearest}. "
        "Move the robot (family.robot.position) or shorten the pull (family.pull.distance).",
    )


def _stops(scene: Scene, pull: Pull) -> Iterator[Stop]:
    drawer, times, opening = scene.body("drawer"), pull.timing, scene.robots[0].finger_opening_m
    bar = apply(drawer.pose.matrix(), drawer.shape("handle_bar").pose.position)

    def out(metres: float) -> Array:
        return bar + np.array([pull.grasp_depth + metres, 0, 0])

    yield Stop("pregrasp", out(pull.standoff), opening, times.pregrasp, 0)
    yield Stop("approach", out(0), opening, times.approach, 0)
    yield Stop("close", out(0), 0.0, times.close, 0)
    for number in range(1, pull.waypoints + 1):
        slide, last = pull.distance * number / pull.waypoints, number == pull.waypoints
        timing = Timing(move_s=times.pull.move_s / pull.waypoints, dwell_s=times.pull.dwell_s if last else 0.0)
        yield Stop(f"pull_{number}", out(slide), 0.0, timing, slide)
    yield Stop("release", out(pull.distance), opening, times.release, pull.distance)
    yield Stop("retreat", out(pull.distance + pull.standoff), opening, times.retreat, pull.distance)


def _plan(scene: Scene, robot: Robot, pull: Pull, stops: list[Stop], grasp: Array, start: Array) -> Plan:
    """Solve IK for every stop with one grasp, and raise a `Refusal` at the first gate that the plan fails."""
    placement = scene.robots[0]
    base, arm, waypoints, residual = placement.base.matrix(), start, [], 0.0
    for stop in stops:
        result = solve_ik(robot, np.linalg.inv(base) @ transform(stop.tcp, grasp), arm, pull.ik)
        if not result.reached:
            raise Refusal(
                "IK",
                f"the hand misses '{stop.name}' by {result.position_error_m:.3g} m and "
                f"{result.orientation_error_rad:.3g} rad (limits {pull.ik.position_tolerance_m} m and "
                f"{pull.ik.orientation_tolerance_rad} rad)",
                result.position_error_m,
            )
        arm, residual = result.arm, max(residual, result.position_error_m)
        waypoints.append(
            Waypoint(
                name=stop.name,
                tcp=tidy(stop.tcp),
                arm=tidy(arm, 6),
                finger_opening_m=stop.finger_opening_m,
                timing=stop.timing,
            )
        )
    waypoints.append(
        Waypoint(
            name="return_home",
            tcp=tidy((base @ robot.tcp_pose(placement.home))[:3, 3], 6),
            arm=placement.home,
            finger_opening_m=placement.finger_opening_m,
            timing=pull.timing.return_home,
        )
    )
    moves = list(zip(waypoints, pairwise([placement.home, *(w.arm for w in waypoints)]), strict=True))

    step = max(np.abs(np.subtract(*move)).max() for w, move in moves if w.name.startswith("pull_"))
    if step > pull.max_joint_step_rad:
        detail = f"a joint steps {step:.3g} rad while pulling (limit {pull.max_joint_step_rad} rad)"
        raise Refusal("joint step", detail, step)

    speed = speed_fraction(robot, placement, waypoints)
    if speed > 1:
        raise Refusal("joint speed", f"a joint needs {speed:.0%} of its top speed; see family.pull.timing", speed)

    if hits_itself(robot, [placement.home, *(waypoint.arm for waypoint in waypoints)]):
        raise Refusal("self-collision", "the arm meets itself")

    slides = [*(stop.slide_m for stop in stops), pull.distance]
    gaps = []
    for (waypoint, move), slide in zip(moves, slides, strict=True):
        # While it is pulled the drawer moves with the hand, so its place is known only at the waypoints.
        path = (waypoint.arm,) * 2 if waypoint.name.startswith("pull_") else move
        nearest = clearance(robot, placement, path, _obstacles(scene, slide), gripper=waypoint.name in _FREE_MOVES)
        gaps.append((*nearest, waypoint.name))
    gap, obstacle, name = min(gaps)
    if gap < pull.min_clearance:
        detail = f"the arm passes {gap:.3g} m from {obstacle} on the way to '{name}' (limit {pull.min_clearance} m)"
        raise Refusal("clearance", detail, -gap)

    measured = {
        "ik_error_m": residual,
        "joint_step_rad": step,
        "joint_speed_fraction": speed,
        "clearance_m": gap,
    }
    rounded = dict(zip(measured, tidy(list(measured.values()), 5), strict=True))
    return Plan(robot=placement.name, waypoints=tuple(waypoints), measured=rounded)


def _obstacles(scene: Scene, slide_m: float) -> list[Obstacle]:
    drawer = scene.body("drawer")
    opened = drawer.model_copy(update={"pose": Pose.at(np.add(drawer.pose.position, (slide_m, 0, 0)))})
    return obstacles([opened, scene.body("island"), scene.body("floor")])


def with_clear_home(scene: Scene, robot: Robot, pull: Pull) -> Scene:
    """Lower the hand of a robot that starts at its own `home` until the drawer passes over it, if that can be done."""
    placement, arm = scene.robots[0], np.array(scene.robots[0].home)
    if placement.home != robot.spec.home:
        return scene
    for lower_m in np.arange(0, 0.4, 0.03):
        found = solve_ik(robot, transform((0, 0, -lower_m)) @ robot.tcp_pose(placement.home), arm, pull.ik)
        arm, tried = found.arm, placement.model_copy(update={"home": tidy(found.arm, 4)})
        with suppress(Refusal):
            _require_clear_home(folded := scene.model_copy(update={"robots": (tried,)}), robot, pull)
            if found.reached:
                return folded
    return scene


def _require_clear_home(scene: Scene, robot: Robot, pull: Pull) -> None:
    """Refuse a home pose in the drawer's way, since the checks run the drawer end to end while the arm waits."""
    placement = scene.robots[0]
    for slide in np.linspace(*scene.joint("drawer_slide").limits, 9):
        gap, obstacle = clearance(robot, placement, (placement.home,) * 2, _obstacles(scene, slide), gripper=True)
        if gap < pull.min_clearance:
            raise Refusal(
                "clearance",
                f"At home the arm is {gap:.3g} m from {obstacle} when the drawer is {slide:.3g} m open (limit "
                f"{pull.min_clearance} m). Change family.robot.position or family.robot.home.",
            )
