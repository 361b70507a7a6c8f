"""K1 to K10 and K18: the scene at rest, and the drawer under known forces."""

import numpy as np

from refscene.checks.joints import body_reads_back, damping_and_friction_act, mass_acts, stops_at_limits
from refscene.checks.record import Check, above, below, equals, none_of, noted
from refscene.checks.rollout import Rollout, push_joint, wait
from refscene.checks.trial import Trial
from refscene.engines.protocol import Simulation
from refscene.families.kitchen.limits import KitchenLimits, SlidesStraight
from refscene.scene.pose import turn_deg
from refscene.scene.schema import Joint

SLIDE = "drawer_slide"


def check_structure(trial: Trial, simulation: Simulation, settled: Rollout) -> list[Check]:
    """Return K1 and K2, which check that the scene loads with the expected joints."""
    arm, names = trial.arm("robot"), simulation.joint_names
    drawer_joints = [name for name in names if not arm.owns(name)]
    return [
        Check.of(
            "K1",
            "the scene loads and steps",
            equals("articulations", len(simulation.articulations), 2),
            equals("state_is_finite", settled.is_finite, True),
            equals("steps_per_second", round(1 / simulation.dt), trial.scene.physics.steps_per_second),
        ),
        Check.of(
            "K2",
            "the joints are the expected ones",
            none_of("wrong_robot_joints", set(filter(arm.owns, names)) ^ set(arm.joints)),
            equals(
                "drawer_joints",
                ", ".join(f"{simulation.read_joint(name).kind} {name}" for name in drawer_joints),
                f"prismatic {SLIDE}",
            ),
        ),
    ]


def check_drawer(trial: Trial, simulation: Simulation, settled: Rollout, limits: KitchenLimits) -> list[Check]:
    """Return K3 to K10 and K18, which check the scene at rest and the drawer under known forces."""
    scene, arm = trial.scene, trial.arm("robot")
    slide, base = scene.joint(SLIDE), scene.body("drawer_base").pose
    position_error, turn_error = arm.base_error(settled)
    at_rest = [
        Check.of(
            "K4",
            "the drawer stays closed",
            below("slide_m", abs(settled.position(SLIDE)[-1]), limits.K4.slide_m),
            below("speed_m_s", abs(settled.velocity(SLIDE)[-1]), limits.K4.speed_m_s),
        ),
        Check.of(
            "K7",
            "the drawer has its mass and friction",
            *body_reads_back(simulation, scene, "drawer", limits.K7),
        ),
        Check.of(
            "K9",
            "the robot stands in its place",
            below("position_error_m", position_error, limits.K9.position_m),
            below("turn_deg", turn_error, limits.K9.turn_deg),
        ),
        Check.of(
            "K10",
            "the robot holds its home pose",
            *arm.holds_pose(settled, limits.K10),
            *arm.reads_back(simulation, limits.K10.readback_relative),
        ),
    ]
    pushed = [
        _slides_straight(simulation, slide, limits.K5),
        Check.of("K6", "the drawer stops at its limits", *stops_at_limits(simulation, slide, limits.K6)),
        Check.of(
            "K8",
            "the slide's damping and friction act",
            *damping_and_friction_act(simulation, slide, limits.K8),
        ),
        Check.of("K18", "the drawer's mass acts", *mass_acts(simulation, scene, slide, limits.K18)),
    ]
    poses = np.vstack([settled.pose("drawer_base"), wait(simulation, simulation.dt).pose("drawer_base")])
    island = Check.of(
        "K3",
        "the island does not move",
        none_of("rigid_bodies_in_island", (n for n in simulation.body_names if n.split("/")[0] == "island")),
        below("drawer_base_drift", np.abs(poses - (*base.position, *base.orientation)).max(), limits.K3.drift),
    )
    return [island, *at_rest, *pushed]


def _slides_straight(simulation: Simulation, slide: Joint, limits: SlidesStraight) -> Check:
    start = simulation.body_poses()[simulation.body_names.index("drawer")]
    force = slide.friction + limits.extra_force_n
    out = push_joint(simulation, SLIDE, force, limits.push_s).pose("drawer")
    back = push_joint(simulation, SLIDE, -force, 3 * limits.push_s).position(SLIDE)
    return Check.of(
        "K5",
        "the drawer slides along +x alone",
        noted("force_n", force),
        above("along_m", out[-1, 0] - start[0], limits.along_m),
        below("lateral_m", np.linalg.norm(out[:, 1:3] - start[1:3], axis=1).max(), limits.lateral_m),
        below("turn_deg", turn_deg(out[:, 3:], start[3:]).max(), limits.turn_deg),
        above("after_pushing_back_m", back[-1], -limits.past_closed_m),
    )
