"""Choose probes that suit each body and joint of a scene. They follow from its shapes and priors, never from θ."""

from collections.abc import Callable, Iterator

import numpy as np

from refscene.errors import ConfigError
from refscene.observe.probes import AutoProbe, DropProbe, JointProbe, Probe, SlideProbe, TossProbe
from refscene.scene.linkage import free_bodies, load_on, span_of
from refscene.scene.parts import bounds
from refscene.scene.schema import Body, Joint, Scene
from refscene.scene.support import spot_below
from refscene.scene.values import significant, tidy

_REACH = 0.85
"""The share of a joint's travel over which its motion is recorded."""
_SWING_S = 0.5
"""The time in which a steady push would take a joint over its travel, if nothing but inertia held it back."""


def at_prior(scene: Scene, fraction: float) -> Scene:
    """Return a scene with each parameter of θ at a fraction of the way through its prior."""
    ends = {key: parameter.prior for key, parameter in scene.theta.items()}
    # Starting from 1 kg again keeps even the last bits of the inertia from depending on the true mass.
    bodies = tuple(
        body.model_copy(update={"mass": body.solid}) if body.solid and f"{body.name}.mass" in ends else body
        for body in scene.bodies
    )
    values = {key: low + fraction * (high - low) for key, (low, high) in ends.items()}
    return scene.model_copy(update={"bodies": bodies}).with_values(values)


def expand(auto: AutoProbe, scene: Scene, name: str, label: Callable[[str], str]) -> dict[str, Probe]:
    """Return the probes of the free body or the joint that has this name, each by a short name of its own."""
    if any(joint.name == name for joint in scene.joints):
        return dict(_of_joint(auto, at_prior(scene, 0.5), at_prior(scene, 1.0), name, label(name)))
    return dict(_of_body(auto, at_prior(scene, 0.5), scene.body(name), label))


def _rounded(values: object) -> tuple[float, ...]:
    return tuple(significant(value, 2) for value in np.ravel(values))  # type: ignore[call-overload]


def _of_body(auto: AutoProbe, typical: Scene, body: Body, label: Callable[[str], str]) -> Iterator[tuple[str, Probe]]:
    subject, mass, angle = label(body.name), typical.value_of(f"{body.name}.mass"), np.radians(auto.direction_deg)
    efforts = _rounded(auto.strength * mass * np.array([0.0, 4.0, 4.0]))
    for name, turn_deg in (("toss", 0.0), ("toss_across", 90.0)):
        heading = (auto.direction_deg + turn_deg) % 360
        toss = TossProbe(subject=subject, direction_deg=heading, spin=8.0, efforts=efforts, each_s=0.15, reach=0.3)
        yield name, toss
    free = {each.name for each in free_bodies(typical)}
    fixtures, (low, high) = [each for each in typical.bodies if each.name not in free], bounds(body)
    start = auto.start or tidy(body.pose.position[:2], 6)
    spot = spot_below(fixtures, (*start, (low[2] + high[2]) / 2))
    if spot is None:
        raise ConfigError(f"family.probes: there is nothing under {subject} at the start {list(start)}.")
    upright = spot.frame[:3, :3].T @ body.pose.matrix()[:3, :3]
    over_spot = spot.under(body, upright)[:3, 3]
    height = spot.point[2] + (over_spot - spot.point) @ spot.normal / spot.normal[2]
    place = {"subject": subject, "surface": label(spot.body.name), "start": start}
    place["lowered"] = round(body.pose.position[2] - height, 6) + 0.0
    slope = np.degrees(np.arctan2(-spot.normal[:2] @ (np.cos(angle), np.sin(angle)), spot.normal[2]))
    # A tall body tips as it slides, and two frictions can then give one motion. They do not at two speeds.
    for name, sign, speed in (("launch", 1, 0.8), ("nudge", -1, 0.4)):
        direction = {
            "direction_deg": (auto.direction_deg + 90 - 90 * sign) % 360,
            "slope_deg": round(sign * slope, 4) + 0.0,
        }
        yield (
            name,
            SlideProbe(
                **place, **direction, speed=round(speed * auto.strength, 4), efforts=(0.0,), each_s=0.15, reach=0.12
            ),
        )
    yield "drop", DropProbe(**place, height=round(0.06 * auto.strength, 4), duration_s=0.2)


def efforts_of(typical: Scene, most: Scene, name: str, subject: str) -> tuple[float, float, float]:
    """Return three efforts on a joint: what it usually resists with, the most that it can, and what swings it open."""

    def resistance(scene: Scene, joint: Joint, position: float) -> float:
        return max(load_on(scene, joint, position)[1], 0.0) + joint.friction + joint.stiffness * position

    joint = typical.joint(name)
    if (span := span_of(joint)) <= 0:
        raise ConfigError(f"family.probes: the joint {subject} must open towards positive values.")
    usual, greatest = (
        max(resistance(scene, scene.joint(name), part * span) for part in (0.0, 0.3)) for scene in (typical, most)
    )
    return usual, greatest, span * (2 * load_on(typical, joint)[0] / _SWING_S**2 + joint.damping / _SWING_S)


def _of_joint(auto: AutoProbe, typical: Scene, most: Scene, name: str, subject: str) -> Iterator[tuple[str, Probe]]:
    usual, greatest, swing = efforts_of(typical, most, name, subject)
    span, swing = span_of(typical.joint(name)), auto.strength * swing
    plans = {
        "steady": ([greatest + swing / 2], 1.0),
        "kick": ([greatest + 2.5 * swing, *[0.0] * 7], 0.12),
        "rising": (np.linspace(0.6 * usual, greatest + swing / 2, 8), 0.15),
    }
    for plan, (efforts, each_s) in plans.items():
        reach = significant(_REACH * span, 2)
        yield plan, JointProbe(subject=subject, efforts=_rounded(efforts), each_s=each_s, reach=reach)
