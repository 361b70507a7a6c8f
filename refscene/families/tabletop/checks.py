"""V1 to V12: the scene at rest, each θ under a known force, and the robot's push."""

import numpy as np

from refscene.checks.arm import describe
from refscene.checks.bodies import friction_acts, place_body, rebound, tilt_deg
from refscene.checks.joints import body_reads_back, damping_and_friction_act, joint_reads_back, mass_acts
from refscene.checks.record import (
    Check,
    Criterion,
    above,
    at_most,
    below,
    between,
    equals,
    in_order,
    none_of,
    noted,
    of_part,
    relative_error,
)
from refscene.checks.rollout import Rollout, wait
from refscene.checks.trial import Outcome, Trial
from refscene.engines.protocol import Simulation
from refscene.families.tabletop.config import Push
from refscene.families.tabletop.limits import Pushes, TabletopLimits
from refscene.families.tabletop.push import heading
from refscene.scene.schema import Body, Scene
from refscene.scene.values import Array, tidy
from refscene.usd.read_physics import read_physics

_SLIDE, _PEDESTAL = "drawer_slide", "pedestal/block"


def items(scene: Scene) -> list[Body]:
    """List the cubes' bodies. The first is the one that is pushed."""
    return [scene.body(name) for name in scene.facts["objects"]]


def check(trial: Trial, push: Push, limits: TabletopLimits) -> Outcome:
    with trial.load() as simulation:
        spawned = dict(zip(simulation.body_names, simulation.body_poses(), strict=True))
        settled = wait(simulation, limits.settle_s)
        if (loads := _loads(trial, simulation, settled)).failed:
            return Outcome([loads])
        checks = [
            loads,
            *_at_rest(trial, simulation, spawned, settled, limits),
            *_under_forces(trial, simulation, limits),
        ]
    # The scene is loaded afresh, because restoring a state would leave PhysX's contact cache as it was.
    with trial.load() as simulation:
        again = wait(simulation, limits.settle_s)
        pushed = trial.arm("robot").follow(simulation, trial.plans["push"])
    difference = below("pose_difference", np.abs(settled.poses - again.poses).max(), limits.V7.difference)
    checks += [
        Check.of("V7", "a second load settles the same", difference),
        _pushes(trial, again, pushed, push, limits.V9),
    ]
    tracks = {"cube_m": pushed.pose(items(trial.scene)[0].name)[:, :3], "tcp_m": trial.arm("robot").tcp(pushed)}
    return Outcome(in_order(checks), pushed, tracks)


def _loads(trial: Trial, simulation: Simulation, settled: Rollout) -> Check:
    arm, scene = trial.arm("robot"), trial.scene
    bodies = {body.name for body in scene.bodies if body.mass}
    return Check.of(
        "V1",
        "the scene loads and steps",
        none_of("wrong_bodies", bodies ^ {name for name in simulation.body_names if not arm.owns(name)}),
        none_of("wrong_joints", {_SLIDE, *arm.joints} ^ set(simulation.joint_names)),
        equals("state_is_finite", settled.is_finite, True),
        equals("steps_per_second", round(1 / simulation.dt), scene.physics.steps_per_second),
    )


def _resting(scene: Scene, item: Body) -> Array:
    """Return a cube's pose when it lies on the table, as a position and a quaternion."""
    top = scene.body("table").shape("top")
    height = top.pose.position[2] + (top.size[2] + item.shapes[0].size[2]) / 2
    return np.array([*item.pose.position[:2], height, *item.pose.orientation])


def _at_rest(
    trial: Trial, simulation: Simulation, spawned: dict[str, Array], settled: Rollout, limits: TabletopLimits
) -> list[Check]:
    scene, arm, rests, holds = trial.scene, trial.arm("robot"), [], []
    speeds = dict(zip(simulation.body_names, simulation.body_velocities(), strict=True))
    for item in items(scene):
        rest, pose = _resting(scene, item), settled.pose(item.name)[-1]
        rests += of_part(
            item.name,
            [
                # A cube that starts in the air or in the table ends in the right place all the same.
                between("spawn_gap_m", round(spawned[item.name][2] - rest[2], 6), *limits.V2.spawn_gap_m),
                below("height_error_m", abs(pose[2] - rest[2]), limits.V2.height_m),
                below("drift_m", np.linalg.norm(pose[:2] - rest[:2]), limits.V2.drift_m),
                below("tilt_deg", tilt_deg(pose), limits.V2.tilt_deg),
                below("speed_m_s", np.linalg.norm(speeds[item.name][:3]), limits.V2.speed_m_s),
            ],
        )
    for name in (*scene.facts["objects"], "drawer"):
        holds += of_part(name, body_reads_back(simulation, scene, name, limits.V5))
    holds += of_part(_SLIDE, joint_reads_back(simulation, scene.joint(_SLIDE), limits.V5.material_relative))
    holds += _table_reads_back(trial, limits.V5.material_relative)
    base = below("base_error_m", arm.base_error(settled)[0], limits.V3.base_m)
    contacts = none_of("contacts", describe(arm.touches(settled, slice(None), _PEDESTAL)))
    slide = below("slide_m", abs(settled.position(_SLIDE)[-1]), limits.V6.slide_m)
    return [
        Check.of("V2", "the objects rest where they were put", *rests),
        Check.of("V3", "the robot holds its home pose", base, *arm.holds_pose(settled, limits.V3)),
        Check.of("V4", "the robot touches nothing but its pedestal", contacts),
        Check.of("V5", "the engine holds θ", *holds, *arm.reads_back(simulation, limits.V3.readback_relative)),
        Check.of("V6", "the drawer stays closed", slide),
    ]


def _table_reads_back(trial: Trial, limit: float) -> list[Criterion]:
    """Read the table's friction from the USD, since PhysX does not give out a static collider's. V8 shows it acts."""
    top, expected = read_physics(trial.usd).colliders.get("table/top"), trial.theta("table.contact_friction")
    held = (top.material.static_friction, top.material.dynamic_friction) if top else (np.nan,)
    return [
        at_most("table.friction_relative_error", np.max([relative_error(value, expected) for value in held]), limit)
    ]


def _under_forces(trial: Trial, simulation: Simulation, limits: TabletopLimits) -> list[Check]:
    """Return V8 and V10 to V12. Each cube is pushed and dropped alone, while the others wait on the floor."""
    scene, slips, drops = trial.scene, [], []
    gravity, table, floor = scene.physics.gravity, scene.materials["table"], scene.materials["floor"]
    reach = scene.body("table").shape("top").size[1] + 1.0
    parked = {}
    for index, item in enumerate(items(scene)):
        parked[item.name] = np.array([-0.5 * index, reach, item.shapes[0].size[2] / 2, *item.pose.orientation])
        place_body(simulation, item.name, parked[item.name])
    for item in items(scene):
        name, rest = item.name, _resting(scene, item)
        material, mass = scene.materials[name], scene.value_of(f"{name}.mass")
        bearing = np.arctan2(-rest[1], -rest[0])
        inwards, grip = (
            np.array([np.cos(bearing), np.sin(bearing), 0]),
            gravity * max(material.friction, table.friction),
        )
        slips += of_part(name, friction_acts(simulation, name, rest, inwards, mass, grip, limits.V8))
        # The table's friction masks the cube's, which shows only against something smoother.
        if floor.friction <= material.friction < table.friction:
            grip, away = gravity * material.friction, np.array([0.0, 1.0, 0.0])
            slips += of_part(
                f"{name}_on_floor", friction_acts(simulation, name, parked[name], away, mass, grip, limits.V8)
            )
        found = rebound(simulation, name, rest, limits.V10.height_m, gravity)
        limit = limits.V10.error.get(trial.engine.name, min(limits.V10.error.values(), default=0.0))
        error = abs(found - max(material.restitution, table.restitution))
        drops += of_part(name, [noted("restitution", found), below("error", error, limit)])
        place_body(simulation, name, parked[name])
    slide = scene.joint(_SLIDE)
    return [
        Check.of("V8", "the objects slip at μmg", *slips),
        Check.of("V10", "the objects bounce by their restitution", *drops),
        Check.of(
            "V11", "the slide's damping and friction act", *damping_and_friction_act(simulation, slide, limits.V11)
        ),
        Check.of("V12", "the drawer's mass acts", *mass_acts(simulation, scene, slide, limits.V12)),
    ]


def along_the_push(scene: Scene, start: Rollout, end: Rollout, push: Push, limits: Pushes) -> Criterion:
    """Measure how far the first cube moved along the push, between the last steps of two rollouts."""
    name = items(scene)[0].name
    moved = (end.pose(name)[-1, :3] - start.pose(name)[-1, :3]) @ heading(push)
    return between("along_m", moved, *tidy(np.multiply(limits.along_fraction, push.length - push.standoff)))


def _pushes(trial: Trial, settled: Rollout, pushed: Rollout, push: Push, limits: Pushes) -> Check:
    arm, plan, (item, *others) = trial.arm("robot"), trial.plans["push"], items(trial.scene)
    tcp, pose, ahead = arm.tcp(pushed), pushed.pose(item.name)[-1], heading(push)
    moved = pose[:3] - settled.pose(item.name)[-1, :3]
    touches = arm.touches(pushed, slice(None), _PEDESTAL)
    on_item = {touch for touch in touches if touch[1].startswith(f"{item.name}/")}
    struck = {other for collider, other in pushed.touches() if collider.startswith(f"{item.name}/")}
    stops = {"approach": "approach", "pre_push": "pre_push", "post_push": f"push_{push.waypoints}"}
    return Check.of(
        "V9",
        "the robot pushes the cube as planned",
        *(
            below(
                f"{label}_error_m", np.linalg.norm(tcp[pushed.end(name)] - plan.waypoint(name).tcp), limits.tcp_error_m
            )
            for label, name in stops.items()
        ),
        along_the_push(trial.scene, settled, pushed, push, limits),
        below("lateral_m", abs(np.cross(ahead, moved)[2]), limits.lateral_m),
        below("tilt_deg", tilt_deg(pose), limits.tilt_deg),
        above("height_error_m", pose[2] - _resting(trial.scene, item)[2], -limits.sink_m),
        equals("touched_the_cube", bool(on_item), True),
        none_of("other_contacts", [*describe(touches - on_item), *(o.name for o in others if o.name in struck)]),
    )
