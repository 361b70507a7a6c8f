"""K11 to K17: the robot pulls the drawer open, holding it by the friction of its fingers alone."""

import numpy as np

from refscene.checks.arm import describe
from refscene.checks.record import Check, Criterion, above, below, between, equals, none_of, noted
from refscene.checks.rollout import Rollout, wait
from refscene.checks.trial import Outcome, Trial
from refscene.families.kitchen.drawer_checks import SLIDE
from refscene.families.kitchen.limits import KitchenLimits
from refscene.scene.values import tidy

_BAR, _FLOOR = "drawer/handle_bar", "floor/slab"


def _pull(trial: Trial, settle_s: float) -> tuple[Rollout, Rollout]:
    """Let the scene settle and follow the plan, and return both rollouts."""
    # The scene is loaded afresh, because restoring a state would leave PhysX's contact cache as it was.
    with trial.load() as simulation:
        return wait(simulation, settle_s), trial.arm("robot").follow(simulation, trial.plans["pull"])


def _opens(trial: Trial, slide_m: float, limits: KitchenLimits, past_the_stop_m: float = 0.0) -> Criterion:
    plan, upper = trial.plans["pull"], trial.scene.joint(SLIDE).limits[1]
    planned = plan.waypoint("release").tcp[0] - plan.waypoint("close").tcp[0]
    return between("final_slide_m", slide_m, round(limits.K14.fraction * planned, 9), upper + past_the_stop_m)


def pull_verdict(trial: Trial, end: Rollout, limits: KitchenLimits) -> Check:
    """Check that the drawer is open at the last step of a rollout."""
    return Check.of(
        "task", "the drawer is open", _opens(trial, end.position(SLIDE)[-1], limits, limits.K15.past_limits_m)
    )


def check_pull(trial: Trial, limits: KitchenLimits) -> Outcome:
    """Run the pull twice, and return the checks K11 to K17 with the first rollout."""
    (settled, pull), (_, again) = _pull(trial, limits.settle_s), _pull(trial, limits.settle_s)
    arm, plan, drawer = trial.arm("robot"), trial.plans["pull"], trial.scene.body("drawer")
    tcp, slide, (lower, upper) = arm.tcp(pull), pull.position(SLIDE), trial.scene.joint(SLIDE).limits
    last = next(w for w in reversed(plan.waypoints) if w.name.startswith("pull_"))
    closing, closed, pulled, retreated = (
        pull.start("close"),
        pull.end("close"),
        pull.end(last.name),
        pull.end("retreat"),
    )
    grip = {(finger, _BAR) for finger in arm.fingers}
    hand_in_drawer = (tcp - pull.pose("drawer")[:, :3])[closed : pulled + 1]
    half_bar, tolerance = drawer.shape("handle_bar").size[2] / 2, limits.K13.finger_error_m
    openings = [pull.position(arm.name(joint.name))[closed] for joint in arm.robot.fingers]

    def tcp_error(waypoint: str) -> float:
        return float(np.linalg.norm(tcp[pull.end(waypoint)] - plan.waypoint(waypoint).tcp))

    def touches(start: int, stop: int | None) -> set[tuple[str, str]]:
        return arm.touches(pull, slice(start, stop), _FLOOR)

    checks = [
        Check.of(
            "K11",
            "the hand reaches the handle",
            below("pregrasp_error_m", tcp_error("pregrasp"), limits.K11.tcp_error_m),
            below("approach_error_m", tcp_error("approach"), limits.K11.tcp_error_m),
        ),
        Check.of(
            "K12",
            "the robot touches nothing before its fingers close",
            none_of("contacts", describe(arm.touches(settled, slice(None), _FLOOR) | touches(0, closing))),
        ),
        Check.of(
            "K13",
            "both fingers grip the bar",
            equals("fingers_on_bar", len(grip & touches(closed, closed + 1)), len(grip)),
            noted("half_gap_m", np.mean(openings)),
            *(
                between(f"finger_{number}_m", opening, *tidy([half_bar - tolerance, half_bar + tolerance]))
                for number, opening in enumerate(openings, start=1)
            ),
            none_of("other_contacts", describe(touches(closing, closed + 1) - grip)),
        ),
        Check.of(
            "K14",
            "the pull opens the drawer",
            _opens(trial, slide[pulled], limits),
            below("slip_m", np.linalg.norm(hand_in_drawer - hand_in_drawer[0], axis=1).max(), limits.K14.slip_m),
            below("tcp_error_m", tcp_error(last.name), limits.K14.tcp_error_m),
            none_of("other_contacts", describe(touches(closed + 1, pulled + 1) - grip)),
        ),
        Check.of(
            "K15",
            "nothing sinks in or leaves its track",
            above("least_separation_m", pull.least_separation_m(), -limits.K15.penetration_m),
            below(
                "off_axis_m",
                np.linalg.norm(pull.pose("drawer")[:, 1:3] - drawer.pose.position[1:], axis=1).max(),
                limits.K15.off_axis_m,
            ),
            below(
                "past_limits_m",
                np.max([0.0, lower - slide.min(), slide.max() - upper]),
                limits.K15.past_limits_m,
            ),
        ),
        Check.of(
            "K16",
            "the robot lets go and returns home",
            none_of("contacts", describe(touches(retreated, None))),
            noted("final_slide_m", slide[-1]),
            below("slide_change_m", abs(slide[-1] - slide[pulled]), limits.K16.slide_change_m),
            below("home_error_rad", arm.home_error_rad(pull), limits.K16.home_error_rad),
        ),
        Check.of(
            "K17",
            "a second load pulls the same",
            noted("steps", len(slide)),
            below("joint_difference", np.abs(pull.positions - again.positions).max(), limits.K17.difference),
            below("tcp_difference_m", np.abs(tcp - arm.tcp(again)).max(), limits.K17.difference),
        ),
    ]
    return Outcome(checks, pull, {"slide_m": slide, "tcp_m": tcp}, demo_step=pulled)
