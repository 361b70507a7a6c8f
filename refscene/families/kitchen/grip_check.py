"""K19: forced shut while the fingers hold it, the drawer tears loose at the force that the handle's friction gives."""

import numpy as np

from refscene.checks.record import Check, above, below, noted
from refscene.checks.rollout import Rollout, push_joint, wait
from refscene.checks.trial import Trial
from refscene.engines.protocol import Simulation
from refscene.families.kitchen.drawer_checks import SLIDE
from refscene.families.kitchen.limits import GripSlips

_RAMP_STEPS = 30


def check_grip(trial: Trial, simulation: Simulation, limits: GripSlips) -> Check:
    """Close the fingers on the open drawer's handle, and push the drawer shut below and above the slip force."""
    scene, arm, plan = trial.scene, trial.arm("robot"), trial.plans["pull"]
    pulled = next(w for w in reversed(plan.waypoints) if w.name.startswith("pull_"))
    half_bar, slide = scene.body("drawer").shape("handle_bar").size[2] / 2, scene.joint(SLIDE)
    columns = [simulation.joint_names.index(name) for name in (*arm.joints, SLIDE)]
    positions, targets = simulation.joint_positions(), simulation.targets()
    positions[columns] = [*arm.robot.with_fingers(pulled.arm, half_bar), pulled.tcp[0] - plan.waypoint("close").tcp[0]]
    targets[columns[:-1]] = arm.robot.with_fingers(pulled.arm, 0.0)
    simulation.set_joint_state(positions, np.zeros(len(positions)))
    simulation.set_targets(targets)

    def hand_in_drawer(rollout: Rollout) -> float:
        return arm.tcp(rollout)[-1, 0] - rollout.pose("drawer")[-1, 0]

    held = hand_in_drawer(wait(simulation, limits.hold_s))
    drives = [arm.robot.drive(finger) for finger in arm.robot.fingers]
    squeeze_n = sum(min(drive.stiffness * half_bar, drive.max_effort or np.inf) for drive in drives)
    slip_force_n = squeeze_n * max(scene.materials["handle"].friction, arm.robot.spec.contact.friction)

    def slip_m(start: float, end: float) -> float:
        """Ramp the force between two fractions of the slip force, and return how far the hand has slipped.

        The force grows gradually, since a jolt would set the arm swinging.
        """
        for fraction in np.linspace(start, end, _RAMP_STEPS):
            push_joint(simulation, SLIDE, -slide.friction - fraction * slip_force_n, limits.ramp_s / _RAMP_STEPS)
        return hand_in_drawer(push_joint(simulation, SLIDE, -slide.friction - end * slip_force_n, limits.hold_s)) - held

    return Check.of(
        "K19",
        "the handle's friction acts",
        noted("slip_force_n", slip_force_n),
        below("slip_below_it_m", abs(slip_m(0, limits.hold_factor)), limits.slip_m),
        above("slip_above_it_m", slip_m(limits.hold_factor, limits.slip_factor), 2 * limits.slip_m),
    )
