"""Try a robot's config in a small scene: it must hold its pose, track a path, open and close, and lift a block."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from refscene.checks.arm import HomeLimits, describe
from refscene.checks.record import Check, above, below, none_of
from refscene.checks.rollout import Rollout, wait
from refscene.checks.trial import Trial
from refscene.engines.registry import open_engine
from refscene.errors import ConfigError, StageError
from refscene.robot.guess import IK, STEP_OF_REACH, reach_of
from refscene.robot.ik import solve_ik
from refscene.robot.model import Robot
from refscene.robot.plan import Plan, Timing, Waypoint, unhurried
from refscene.scene.camera import Camera
from refscene.scene.lights import DistantLight, DomeLight
from refscene.scene.parts import Stance, box, solid_mass
from refscene.scene.pose import Pose, apply, matrix_of, transform
from refscene.scene.schema import Appearance, Body, ContactMaterial, Scene
from refscene.scene.values import Array, Vec3, tidy
from refscene.storage.cache import Cache
from refscene.usd.read_visuals import SavedCamera, read_visuals
from refscene.usd.stage import physics_errors
from refscene.usd.write import write_scene

_AT_HOME = HomeLimits(joint_error_rad=0.01, hand_error_m=0.001, hand_error_deg=0.5, readback_relative=1e-5)
_PATH_M, _FINGER_M, _BLOCK_KG, _GAP_M = 0.005, 0.0015, 0.1, 0.001
_MOVE = Timing(move_s=0.6, dwell_s=0.9)
_FLOOR = "floor/slab"


def try_robot(robot: Robot, engines: Sequence[str]) -> tuple[dict[str, list[Check]], Image.Image]:
    """Return the checks by engine, and a picture of the robot at home and of its hand at the end of the trial."""
    if not robot.spec.home:
        raise ConfigError("A trial starts from robot.home, and this robot's config has none.")
    reach = reach_of(robot)
    scene, plan = _set_up(robot, STEP_OF_REACH * reach)
    with tempfile.TemporaryDirectory() as folder:
        write_scene(scene, robot, Path(folder), Cache(Path(folder, "cache"), ""))
        usd, last = Path(folder, "scene.usda"), None
        groups = {"usd": [Check.of("R0", "the USD is valid", none_of("errors", physics_errors(usd)[:5]))]}
        for name in engines:
            try:
                groups[name], last = _run(Trial(open_engine(name), usd, scene, robot, {"trial": plan}))
            except StageError as error:
                groups[name] = [Check.broken("R1", "the robot loads", str(error))]
        return groups, _picture(usd, last, reach, np.array(plan.waypoints[-1].tcp))


def _set_up(robot: Robot, step_m: float) -> tuple[Scene, Plan]:
    """Put a block on a post under the hand, and plan a square of moves, a grasp and a lift."""
    assert robot.spec.home
    start, widest = robot.tcp_pose(robot.spec.home), min((finger.limits[1] for finger in robot.fingers), default=0.0)
    half = min(0.02, widest / 2.5)
    stops: dict[str, tuple[Vec3, float]] = {
        "ahead": ((step_m, 0, 0), 0.0),
        "aside": ((step_m, step_m, 0), widest),
        "back": ((0, 0, 0), min(widest, half + 0.012)),
    }
    bodies = [Body(name="floor", shapes=(box("slab", (-3, 3), (-3, 3), (-0.1, 0), material="all", appearance="grey"),))]
    walls = (("back", (-3, -2.9), (-3, 3)), ("side", (-3, 3), (2.9, 3)))
    bodies.append(Body(name="walls", shapes=tuple(box(name, x, y, (0, 3), appearance="grey") for name, x, y in walls)))
    if robot.fingers:
        drop = max(step_m, 0.04)
        stops |= {"down": ((0, 0, -drop), stops["back"][1]), "close": ((0, 0, -drop), 0.0), "lift": ((0, 0, 0), 0.0)}
        x, y, z = apply(start, (0, robot.grasp_offset_m(half + _GAP_M), 0)) - (0, 0, drop)
        block = box("block", (-half, half), (-half, half), (-0.03, 0.008), material="all", appearance="red")
        post = box(
            "post", (x - 0.03, x + 0.03), (y - 0.03, y + 0.03), (0, z - 0.0305), material="all", appearance="grey"
        )
        place = Pose.at((x, y, z), float(np.degrees(np.arctan2(start[1, 0], start[0, 0]))))
        bodies += [
            Body(name="stand", shapes=(post,)),
            Body(name="block", pose=place, shapes=(block,), mass=solid_mass([block], _BLOCK_KG)),
        ]
    waypoints, arm = [], np.array(robot.spec.home)
    for name, (offset, opening) in stops.items():
        goal = transform(offset) @ start
        found = solve_ik(robot, goal, arm, IK).arm
        timing, arm = unhurried(robot, found - arm, _MOVE), found
        waypoints.append(
            Waypoint(name=name, tcp=tidy(goal[:3, 3]), arm=tidy(arm), finger_opening_m=opening, timing=timing)
        )
    stance = Stance(position=(0, 0), yaw_deg=0, home=robot.spec.home, finger_opening=widest)
    scene = Scene(
        family="robot_trial",
        theta={},
        materials={"all": ContactMaterial(friction=0.5)},
        appearances={"grey": Appearance(color=(0.35, 0.37, 0.4)), "red": Appearance(color=(0.6, 0.03, 0.03))},
        bodies=tuple(bodies),
        robots=(stance.place("robot", robot.spec.name),),
        cameras={},
        lights={
            "sky": DomeLight(intensity=600.0),
            "sun": DistantLight(intensity=1400.0, angle_deg=10.0, direction=(-0.45, 0.3, -0.85)),
        },
    )
    return scene, Plan(robot="robot", waypoints=tuple(waypoints), measured={})


def _run(trial: Trial) -> tuple[list[Check], Rollout]:
    arm, plan = trial.arm("robot"), trial.plans["trial"]
    with trial.load() as simulation:
        settled = wait(simulation, 1.0)
        at_home = [*arm.holds_pose(settled, _AT_HOME), *arm.reads_back(simulation, _AT_HOME.readback_relative)]
        moved = arm.follow(simulation, plan)
    tcp, corners = arm.tcp(moved), plan.waypoints[:3]
    errors = (below(f"{w.name}_m", np.linalg.norm(tcp[moved.end(w.name)] - w.tcp), _PATH_M) for w in corners)
    touches = describe(arm.touches(settled, slice(None), _FLOOR))
    checks = [
        Check.of("R1", "it holds its home pose", *at_home, none_of("contacts", touches)),
        Check.of("R2", "it tracks a path", *errors),
    ]
    if not arm.robot.fingers:
        return [*checks, Check.not_applicable("R3", "it opens, closes and grips", "It has no gripper.")], moved
    opening = np.mean([moved.position(arm.name(finger.name)) for finger in arm.robot.fingers], axis=0)
    shut = min(arm.robot.linkage.narrowest_m, _FINGER_M) if arm.robot.linkage else 0.0
    gaps = (
        below(f"{w.name}_m", abs(opening[moved.end(w.name)] - max(w.finger_opening_m, shut)), _FINGER_M)
        for w in corners
    )
    rise, wanted = np.ptp(moved.pose("block")[[0, -1], 2]), np.ptp(tcp[[moved.end("close"), -1], 2])
    holders = {other for collider, other in moved.touches(slice(-1, None)) if collider.startswith("block/")}
    lifted = (
        above("rise_m", rise, round(0.9 * wanted, 4)),
        none_of("not_by_the_pads_alone", holders ^ set(arm.fingers)),
    )
    return [*checks, Check.of("R3", "it opens and closes", *gaps), Check.of("R4", "it lifts a block", *lifted)], moved


def _picture(usd: Path, rollout: Rollout | None, reach: float, tcp: Array) -> Image.Image:
    from refscene.render.shaded import ShadedFrames

    visuals = read_visuals(usd)
    poses = (
        dict(zip(rollout.body_names, map(matrix_of, rollout.poses[-1]), strict=True))
        if rollout and rollout.is_finite
        else {}
    )
    shots = (
        (reach * np.array([1.15, -1.3, 0.85]), reach * np.array([0.15, 0, 0.33]), visuals.rest_poses),
        (np.add(tcp, (0.42, -0.13, 0.14)), np.add(tcp, (0, 0, 0.05)), visuals.rest_poses | poses),
    )
    renderer, views = ShadedFrames(visuals), []
    for eye, target, placed in shots:
        camera = Camera(eye=tidy(eye), target=tidy(target), fovy_deg=32.0, width=560, height=560)
        views.append(renderer.render(SavedCamera(camera.usd_to_world(), 32.0, 560, 560), placed, False).rgb)
    return Image.fromarray(np.hstack(views))
