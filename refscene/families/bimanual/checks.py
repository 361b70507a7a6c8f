"""B1 to B7: the scene at rest, each θ under a known force, and a grasp."""

import numpy as np

from refscene.checks.arm import describe
from refscene.checks.bodies import friction_acts, place_body, tilt_deg
from refscene.checks.joints import body_reads_back
from refscene.checks.record import Check, Criterion, above, below, equals, in_order, none_of, of_part
from refscene.checks.rollout import Rollout, wait
from refscene.checks.trial import Outcome, Trial
from refscene.engines.protocol import Simulation
from refscene.families.bimanual.config import BimanualLimits, Lifts
from refscene.families.bimanual.layout import SPAWN_GAP_M
from refscene.scene.pose import matrix_of
from refscene.scene.schema import Body, Scene
from refscene.scene.values import Array

_TOP = "table/top"


def items(scene: Scene) -> list[Body]:
    """List the objects' bodies. The first is the one that is lifted."""
    return [scene.body(name) for name in scene.facts["objects"]]


def check(trial: Trial, limits: BimanualLimits) -> Outcome:
    with trial.load() as simulation:
        settled = wait(simulation, limits.settle_s)
        if (loads := _loads(trial, simulation, settled)).failed:
            return Outcome([loads])
        checks = [loads, *_at_rest(trial, simulation, settled, limits), _slips(trial, simulation, limits)]
    if any(result.failed for result in checks):
        return Outcome(checks)
    arm = trial.arm(trial.plans["lift"].robot)
    with trial.load() as simulation:
        again = wait(simulation, limits.settle_s)
        lifted = arm.follow(simulation, trial.plans["lift"])
    difference = below("pose_difference", np.abs(settled.poses - again.poses).max(), limits.B6)
    checks += [Check.of("B6", "a second load settles the same", difference), _lifts(trial, again, lifted, limits.B7)]
    return Outcome(
        in_order(checks), lifted, {"object_m": lifted.pose(items(trial.scene)[0].name)[:, :3], "tcp_m": arm.tcp(lifted)}
    )


def _loads(trial: Trial, simulation: Simulation, settled: Rollout) -> Check:
    arms = [trial.arm(placement.name) for placement in trial.scene.robots]
    free_bodies = {name for name in simulation.body_names if not any(arm.owns(name) for arm in arms)}
    return Check.of(
        "B1",
        "the scene loads and steps",
        none_of("wrong_bodies", free_bodies ^ set(trial.scene.facts["objects"])),
        none_of("wrong_joints", {joint for arm in arms for joint in arm.joints} ^ set(simulation.joint_names)),
        equals("state_is_finite", settled.is_finite, True),
        equals("steps_per_second", round(1 / simulation.dt), trial.scene.physics.steps_per_second),
    )


def _resting(item: Body) -> Array:
    return np.array([*np.subtract(item.pose.position, (0, 0, SPAWN_GAP_M)), *item.pose.orientation])


def _at_rest(trial: Trial, simulation: Simulation, settled: Rollout, limits: BimanualLimits) -> list[Check]:
    rests, homes, holds = [], [], []
    for item in items(trial.scene):
        poses = settled.pose(item.name)
        error = below("error_m", np.linalg.norm(poses[:, :3] - _resting(item)[:3], axis=1).max(), limits.B2.error_m)
        rests += of_part(item.name, [error, below("tilt_deg", tilt_deg(poses[-1]), limits.B2.tilt_deg)])
        holds += of_part(item.name, body_reads_back(simulation, trial.scene, item.name, limits.B4))
    for arm in (trial.arm(placement.name) for placement in trial.scene.robots):
        contacts = none_of("contacts", describe(arm.touches(settled, slice(None), _TOP)))
        homes += of_part(arm.placement.name, [*arm.holds_pose(settled, limits.B3), contacts])
        holds += of_part(arm.placement.name, arm.reads_back(simulation, limits.B3.readback_relative))
    return [
        Check.of("B2", "the objects rest where they were put", *rests),
        Check.of("B3", "both arms hold their home poses, and touch nothing", *homes),
        Check.of("B4", "the engine holds θ", *holds),
    ]


def _slips(trial: Trial, simulation: Simulation, limits: BimanualLimits) -> Check:
    """Return B5. Each object is pushed along its length at the first one's place, while the rest wait on the floor."""
    scene, criteria = trial.scene, []
    top = scene.body("table").shape("top")
    height = top.pose.position[2] + top.size[2] / 2
    parked = {
        item.name: _resting(item) + np.array([3 + index, 0, -height, 0, 0, 0, 0])
        for index, item in enumerate(items(scene))
    }
    for name, pose in parked.items():
        place_body(simulation, name, pose)
    for item in items(scene):
        rest = np.array([*items(scene)[0].pose.position[:2], *_resting(item)[2:]])
        grip = scene.physics.gravity * max(scene.materials[material].friction for material in (item.name, "table"))
        mass, ahead = scene.value_of(f"{item.name}.mass"), matrix_of(rest)[:3, 0]
        criteria += of_part(item.name, friction_acts(simulation, item.name, rest, ahead, mass, grip, limits.B5))
        place_body(simulation, item.name, parked[item.name])
    return Check.of("B5", "the objects slip at μmg", *criteria)


def has_risen(scene: Scene, start: Rollout, end: Rollout, limits: Lifts) -> Criterion:
    """Measure how far the first object rose, between the last steps of two rollouts."""
    name = items(scene)[0].name
    return above("rise_m", end.pose(name)[-1, 2] - start.pose(name)[-1, 2], limits.height_m)


def _lifts(trial: Trial, settled: Rollout, lifted: Rollout, limits: Lifts) -> Check:
    plan, (item, *others) = trial.plans["lift"], items(trial.scene)
    arm = trial.arm(plan.robot)
    at_the_end = {other for collider, other in lifted.touches(slice(-1, None)) if collider.startswith(f"{item.name}/")}
    moved = [np.linalg.norm(lifted.pose(o.name)[-1, :3] - settled.pose(o.name)[-1, :3]) for o in others]
    return Check.of(
        "B7",
        "an arm lifts an object by the friction of its fingers",
        below("tcp_error_m", np.linalg.norm(arm.tcp(lifted)[-1] - plan.waypoint("lift").tcp), limits.error_m),
        has_risen(trial.scene, settled, lifted, limits),
        none_of("not_held_by_the_fingers_alone", at_the_end ^ set(arm.fingers)),
        below("others_moved_m", np.max(moved), limits.others_m),
    )
