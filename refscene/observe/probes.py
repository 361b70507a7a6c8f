"""Probes, which are experiments that are the same for every θ, and the rig that measures their motion.

Probes run in the scene without its robot. While one body is probed, the other free bodies are moved far away.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from refscene.engines.protocol import Simulation
from refscene.errors import ConfigError
from refscene.scene.values import Array, Frozen, Name, NonNegative, Number, Positive, Vec2

SETTLE_S = 0.1
"""How long a body rests at its start before a probe begins."""
Pattern = Annotated[str, Field(pattern=r"^[A-Za-z_*][A-Za-z0-9_*]*$")]
"""A public label, in which `*` is a wildcard."""
Seconds = Annotated[float, Field(strict=True, ge=0.01, le=10)]
Efforts = Annotated[tuple[NonNegative, ...], Field(min_length=1, max_length=100)]
_AWAY_M = 1000.0
_AIR_M, _MOST_GRAVITY = 3.0, 30.0
"""A tossed body starts so high that it is still this far above its place at the end, under up to this gravity."""


class JointProbe(Frozen):
    """A probe that starts a joint at rest at zero, applies each effort in turn, and measures its position."""

    kind: Literal["joint"] = "joint"
    subject: Pattern
    efforts: Efforts
    each_s: Seconds
    reach: Positive
    """The position past which the record ends, so that it never shows the joint's stop."""


class SlideProbe(Frozen):
    """A probe that sets a body down, gives it a speed, and pushes its centre of mass with each effort in turn."""

    kind: Literal["slide"] = "slide"
    subject: Pattern
    surface: Name
    start: Vec2
    direction_deg: Number
    speed: NonNegative = 0.0
    efforts: Efforts
    each_s: Seconds
    reach: Positive
    lowered: Number = 0.0
    """How far below its height in the scene the body is set down, such as a ball that is taken out of its bowl."""
    slope_deg: Annotated[Number, Field(ge=-60, le=60)] = 0.0
    """The angle by which the direction rises above level, for a probe along a ramp."""


class DropProbe(Frozen):
    """A probe that drops a body from a height above where it would rest, and measures its height."""

    kind: Literal["drop"] = "drop"
    subject: Pattern
    surface: Name
    start: Vec2
    height: Positive
    duration_s: Seconds
    lowered: Number = 0.0
    """How far below its height in the scene the body is set down before it is lifted."""


class TossProbe(Frozen):
    """A probe that spins a body in mid-air, pushes it with each effort in turn, and measures where its origin goes.

    The origin circles the centre of mass, so the motion shows both that point and the mass, for any shape.
    """

    kind: Literal["toss"] = "toss"
    subject: Pattern
    direction_deg: Number
    spin: Annotated[NonNegative, Field(le=30)]
    """The steady angular speed in rad/s, about the level axis across the direction."""
    efforts: Efforts
    each_s: Seconds
    reach: Positive


class AutoProbe(Frozen):
    """A stand-in for the probes that suit each matching free body and joint, which `auto_probes.py` chooses."""

    kind: Literal["auto"] = "auto"
    subject: Pattern
    start: Vec2 | None = None
    """The x and y at which bodies are launched and dropped. By default each is probed where it is."""
    direction_deg: Number = 0.0
    strength: Annotated[Positive, Field(le=3)] = 1.0
    """A factor on the probes' speeds, heights and efforts."""


Probe = Annotated[JointProbe | SlideProbe | DropProbe | TossProbe, Field(discriminator="kind")]
ProbeConfig = Annotated[JointProbe | SlideProbe | DropProbe | TossProbe | AutoProbe, Field(discriminator="kind")]


class Probes(Frozen):
    """The `family.probes` config key."""

    shown: dict[Name, ProbeConfig] = Field(default_factory=dict)
    """The probes whose motion goes into the `-probes` packages."""
    scored: dict[Name, ProbeConfig] = Field(default_factory=dict)
    """The probes whose motion the behaviour score compares. No agent sees them."""


class Gauge(Frozen):
    """How motion is measured for an agent. The noise is Gaussian, and given as its standard deviation."""

    rate_hz: Annotated[int, Field(strict=True, ge=1, le=10_000)]
    noise_m: NonNegative
    noise_rad: NonNegative


def subjects_of(name: str, probe: ProbeConfig, joints: Iterable[str], bodies: Iterable[str]) -> list[str]:
    """List the labels that a probe's subject matches, among those of the moving joints and the free bodies."""
    kinds = {"joint": {"moving joint": joints}, "auto": {"free body": bodies, "moving joint": joints}}
    allowed = kinds.get(probe.kind, {"free body": bodies})
    labels = [label for each in allowed.values() for label in each]
    if not (matched := [label for label in labels if fnmatchcase(label, probe.subject)]):
        raise ConfigError(
            f"family.probes: the subject '{probe.subject}' of {name} is no {' or '.join(allowed)}. "
            f"The scene has: {', '.join(labels) or 'none'}."
        )
    return matched


def duration_s(probe: Probe) -> float:
    return probe.duration_s if probe.kind == "drop" else len(probe.efforts) * probe.each_s


def effort_at(probe: Probe, times: Array) -> Array:
    """Return the force or torque that a probe applies from each of these times on. After its end, that is zero."""
    if probe.kind == "drop":
        return np.zeros(len(times))
    return np.append(probe.efforts, 0.0)[np.minimum(times / probe.each_s + 1e-9, len(probe.efforts)).astype(int)]


class Rig:
    """A test rig that runs probes in a freshly loaded simulation."""

    def __init__(self, simulation: Simulation, free_bodies: Iterable[str], names: Mapping[str, str]) -> None:
        """Note where the free bodies rest, given their labels. `names` has each label's name where the two differ."""
        self._simulation, self._names = simulation, names
        poses = dict(zip(simulation.body_names, simulation.body_poses(), strict=True))
        self._rest = {name: poses[name] for name in (names.get(label, label) for label in free_bodies)}

    def measure(self, probe: Probe, rate_hz: float, samples: int | None = None) -> Array:
        """Run a probe, and return its positions without noise. Sample k is taken at k / rate_hz seconds.

        The record stops when the probe ends or passes its reach. If `samples` is given, it has that length instead.
        """
        simulation, subject = self._simulation, self._names.get(probe.subject, probe.subject)
        reach = math.inf if samples or probe.kind == "drop" else probe.reach
        times = np.arange(samples or int(duration_s(probe) * rate_hz + 1e-9) + 1) / rate_hz
        steps = np.arange(math.ceil(times[-1] / simulation.dt - 1e-9))
        push, read = self._prepare(probe, subject)
        positions, acting = [read()], 0.0
        for effort in effort_at(probe, (steps + 0.5) * simulation.dt).tolist():
            if effort != acting:
                acting = effort
                push(effort)
            simulation.step()
            if probe.kind == "toss":
                self._keep_turning(probe, subject)
            positions.append(read())
            if positions[-1] > reach:
                break
        push(0.0)
        measured = np.interp(times, simulation.dt * np.arange(len(positions)), positions)
        return measured[~np.logical_or.accumulate(measured > reach)]

    def _prepare(self, probe: Probe, subject: str) -> tuple[Callable[[float], None], Callable[[], float]]:
        """Put everything at the probe's start. Return one function that applies an effort and one that measures."""
        simulation, still = self._simulation, np.zeros(6)
        simulation.set_joint_state(*np.zeros((2, len(simulation.joint_names))))
        for index, (name, pose) in enumerate(self._rest.items(), start=1):
            simulation.set_body_state(name, np.add(pose, (_AWAY_M + 10 * index, 0, 0, 0, 0, 0, 0)), still)
        if probe.kind == "joint":
            column = simulation.joint_names.index(subject)
            unit = np.eye(len(simulation.joint_names))[column]
            return lambda effort: simulation.set_efforts(effort * unit), lambda: simulation.joint_positions()[column]
        row = simulation.body_names.index(subject)
        if probe.kind == "toss":
            along = _heading(probe.direction_deg)
            rest = np.add(self._rest[subject], (0, 0, _AIR_M + _MOST_GRAVITY * duration_s(probe) ** 2 / 2, 0, 0, 0, 0))
            simulation.set_body_state(subject, rest, [0, 0, 0, *_spin(probe)])
        else:
            height, *turn = self._rest[subject][2:]
            simulation.set_body_state(subject, [*probe.start, height - probe.lowered, *turn], still)
            for _ in range(round(SETTLE_S / simulation.dt)):
                simulation.step()
            rest = simulation.body_poses()[row]
            if probe.kind == "drop":
                along = np.array([0.0, 0.0, 1.0])
                simulation.set_body_state(subject, np.add(rest, (0, 0, probe.height, 0, 0, 0, 0)), still)
            else:
                along = _heading(probe.direction_deg, probe.slope_deg)
                simulation.set_body_state(subject, rest, [*probe.speed * along, 0, 0, 0])
        return (
            lambda effort: simulation.set_force(subject, effort * along),
            lambda: float((simulation.body_poses()[row, :3] - rest[:3]) @ along),
        )

    def _keep_turning(self, probe: TossProbe, subject: str) -> None:
        """Restore a tossed body's spin, which would otherwise wobble in a way that depends on its inertia."""
        simulation, row = self._simulation, self._simulation.body_names.index(subject)
        velocity = [*simulation.body_velocities()[row, :3], *_spin(probe)]
        simulation.set_body_state(subject, simulation.body_poses()[row], velocity)


def _heading(direction_deg: float, slope_deg: float = 0.0) -> Array:
    angle, slope = np.radians([direction_deg, slope_deg])
    return np.array([np.cos(angle) * np.cos(slope), np.sin(angle) * np.cos(slope), np.sin(slope)])


def _spin(probe: TossProbe) -> Array:
    return probe.spin * _heading(probe.direction_deg + 90)
