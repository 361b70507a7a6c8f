"""The motion that solves each task, given one setting: a speed, a grip, a place along a bar, or a box.

The three reference policies differ only in where that setting comes from. The expert works it out from θ, the blind
policy takes the one that suits most of the prior, and the adaptive policy probes for it.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from refscene.families.adaptive.config import Balance, GentleLift, Heaviest, Slide, SoftClose
from refscene.families.adaptive.goals import least_grip
from refscene.families.adaptive.hand import Hand, Motion
from refscene.families.adaptive.layouts import BOXES, FRONT_HEIGHT_M, TRAY_M
from refscene.scene.values import Array

Theta = Mapping[str, float]
_UP = np.array([0.0, 0.0, 1.0])
_FINGER_M = 0.0095
"""How far a finger's side is from the tool centre point."""
_CRADLE_M = 0.03
"""The gap between the fingers while they push, so that they touch at two points and what they push goes straight."""
_SEAT_M, _EARLY_M = 0.006, 0.025
"""How far the fingers first creep up to what they push, and how far before the line they leave it."""
_TRIAL_M_S, _TRIAL_M = 0.19, 0.035
_FIRM_N, _ROOM_M = 15.0, 0.02


class Script(ABC):
    """The motions of one task.

    Args:
        hand: The arm.
        task: The task's config, which is public.
        places: The drawn dimensions that the instruction states.
        gravity: The acceleration of gravity, in m/s².
    """

    def __init__(self, hand: Hand, task: Any, places: Mapping[str, float], gravity: float) -> None:
        self.hand, self.task, self.places, self.gravity = hand, task, places, gravity

    @abstractmethod
    def window(self, theta: Theta) -> tuple[float, float]:
        """Return the lowest and the highest setting that succeed for a θ."""

    @abstractmethod
    def prepare(self) -> Motion[None]:
        """Make the motions that come before any setting is needed."""

    @abstractmethod
    def probe(self) -> Motion[float]:
        """Find the setting by experiment."""

    @abstractmethod
    def finish(self, setting: float) -> Motion[None]:
        """Do the task with a setting."""


class _Coasting(Script):
    """A body is pushed along +y and let go. The setting is its speed, and it then slows by drag × speed + friction."""

    body: str
    has_drag: bool
    late_s: float
    """How long the body goes on being driven after the arm is told to brake. A light one is also knocked ahead."""
    _behind: Array
    """Where the tool centre point is, from the body's origin, while the fingers push it."""
    _release_y: float

    @abstractmethod
    def _speeds(self, drag: float, friction: float) -> tuple[float, float]:
        """Return the window of speeds, given a drag in 1/s and a friction in m/s²."""

    @staticmethod
    def _launch(drag: float, friction: float, distance: float, arrival: float = 0.0) -> float:
        """Return the speed from which a body slows to `arrival` over a distance."""
        speeds = np.linspace(arrival, 2.0, 400)
        middles = (speeds[1:] + speeds[:-1]) / 2
        covered = np.cumsum(middles * np.diff(speeds) / np.maximum(drag * middles + friction, 1e-6))
        return float(np.interp(distance, covered, speeds[1:]))

    def _come_up(self, seconds: float) -> Motion[None]:
        """Bring the fingers up to the body, so slowly that it does not bounce off them."""
        behind = self.hand.place_of(self.body)[0] + self._behind
        yield from self.hand.move(behind - (0, _SEAT_M / 2, 0), seconds)
        yield from self.hand.shift((0, _SEAT_M, 0), 0.6)

    def prepare(self) -> Motion[None]:
        self.hand.open(_CRADLE_M)
        yield from self.hand.reach(self.hand.place_of(self.body)[0] + self._behind + (0, -0.01, 0.06), math.pi / 2, 1.8)
        yield from self._come_up(0.6)

    def probe(self) -> Motion[float]:
        hand, track = self.hand, []
        yield from hand.stroke(_TRIAL_M_S, _TRIAL_M)
        for action in hand.wait(1.2):
            track.append(hand.place_of(self.body)[0][1])
            if len(track) > 3 and track[-1] - track[-2] < 1e-5:
                break
            yield action
        speeds = np.diff(track) / hand.period_s
        speeds = speeds[: max(3, int((speeds > 0.025).sum()))]
        slowing, middles = -np.diff(speeds) / hand.period_s, (speeds[1:] + speeds[:-1]) / 2
        drag, friction = np.polyfit(middles, slowing, 1) if self.has_drag else (0.0, float(np.mean(slowing)))
        yield from self._come_up(0.7)
        return float(np.mean(self._speeds(drag, friction)))

    def finish(self, setting: float) -> Motion[None]:
        length = self._release_y + self._behind[1] - self.hand.position[1]
        yield from self.hand.stroke(setting, length - self.late_s * setting)
        yield from self.hand.wait(1.0)


class SlideScript(_Coasting):
    task: Slide
    body, has_drag, late_s = "puck", False, 0.042

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        back = math.sqrt(self.task.diameter**2 - _CRADLE_M**2) / 2 + _FINGER_M
        self._behind, self._release_y = np.array([0.0, -back, 0.004]), self.task.line_y - _EARLY_M

    def _speeds(self, drag: float, friction: float) -> tuple[float, float]:
        middle, half = self.places["band_y"] - self._release_y, self.task.band_depth / 2
        return self._launch(drag, friction, middle - half), self._launch(drag, friction, middle + half)

    def window(self, theta: Theta) -> tuple[float, float]:
        return self._speeds(0.0, theta["puck.contact_friction"] * self.gravity)


class SoftCloseScript(_Coasting):
    task: SoftClose
    body, has_drag, late_s = "drawer", True, 0.025

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._behind, self._coast = np.array([0.0, -_FINGER_M, FRONT_HEIGHT_M - 0.008]), self.places["coast"] + _EARLY_M
        self._release_y = self.hand.place_of(self.body)[0][1] + self.task.travel - self._coast

    def _speeds(self, drag: float, friction: float) -> tuple[float, float]:
        distance = self._coast - self.task.shut
        return self._launch(drag, friction, distance), self._launch(drag, friction, distance, self.task.slam_m_s)

    def window(self, theta: Theta) -> tuple[float, float]:
        mass = theta["drawer.mass"]
        return self._speeds(theta["drawer_slide.joint_damping"] / mass, theta["drawer_slide.joint_friction"] / mass)


class _Carrying(Script):
    """A script that picks things up with a firm grip, and puts them down."""

    task: Heaviest | Balance

    def _take(self, point: Array, heading: float, seconds: float) -> Motion[None]:
        self.hand.open(self.task.size[1] + _ROOM_M)
        yield from self.hand.reach(point + 0.05 * _UP, heading, seconds)
        yield from self.hand.move(point, 0.6)
        self.hand.squeeze(_FIRM_N)
        yield from self.hand.wait(0.25)

    def _leave(self, point: Array, seconds: float) -> Motion[None]:
        yield from self.hand.move(point, seconds)
        yield from self.hand.wait(0.1)
        self.hand.open(self.task.size[1] + _ROOM_M)
        yield from self.hand.wait(0.2)
        yield from self.hand.shift(0.05 * _UP, 0.45)

    def _carry(self, point: Array) -> Motion[None]:
        yield from self.hand.move(np.array([*self.hand.position[:2], point[2] + 0.06]), 0.7)
        yield from self.hand.move(point + 0.06 * _UP, 1.5)
        yield from self._leave(point, 0.8)


class HeaviestScript(_Carrying):
    """The setting is the index of a box."""

    task: Heaviest

    def window(self, theta: Theta) -> tuple[float, float]:
        index = float(np.argmax([theta[f"{name}.mass"] for name in BOXES]))
        return index, index

    def prepare(self) -> Motion[None]:
        yield from self.hand.reach(self.hand.place_of(BOXES[1])[0] + 0.1 * _UP, 0.0)

    def probe(self) -> Motion[float]:
        weights = []
        for name in BOXES:
            point, heading = self.hand.place_of(name)
            yield from self._take(point, heading, 0.7)
            yield from self.hand.shift(0.02 * _UP, 0.4)
            yield from self.hand.wait(0.15)
            weights.append(-(yield from self.hand.weigh(0.2))[0, 2])
            yield from self._leave(point, 0.4)
        return float(np.argmax(weights))

    def finish(self, setting: float) -> Motion[None]:
        yield from self._take(*self.hand.place_of(BOXES[round(setting)]), 1.2)
        yield from self._carry(self.hand.place_of("tray")[0] + (TRAY_M[2] + self.task.size[2]) / 2 * _UP)


class BalanceScript(_Carrying):
    """The setting is the point along the bar that is laid over the post."""

    task: Balance

    def window(self, theta: Theta) -> tuple[float, float]:
        center, half = theta["bar.center_of_mass_x"], self.task.post_width / 2
        return center - half, center + half

    def prepare(self) -> Motion[None]:
        point, heading = self.hand.place_of("bar")
        yield from self.hand.reach(point + 0.08 * _UP, heading)

    def probe(self) -> Motion[float]:
        hand, (point, heading) = self.hand, self.hand.place_of("bar")
        yield from self._take(point, heading, 0.4)
        yield from hand.shift(0.04 * _UP, 0.6)
        yield from hand.wait(0.2)
        force, torque = yield from hand.weigh(0.4)
        # The centre of mass is on the vertical line along which the weight acts, however the bar hangs.
        line = hand.felt["ee_pose"][:2] + np.array([-torque[1], torque[0]]) / force[2]
        along = hand.axes_of("bar")[:2, 0]
        center = (line - hand.place_of("bar")[0][:2]) @ along / (along @ along)
        yield from self._leave(point, 0.6)
        return float(center)

    def finish(self, setting: float) -> Motion[None]:
        point, heading = self.hand.place_of("bar")
        yield from self._take(point + setting * self.hand.axes_of("bar")[:, 0], heading, 0.6)
        yield from self._carry(self.hand.place_of("post")[0] + (self.task.post_height + self.task.size[2]) / 2 * _UP)
        yield from self.hand.wait(0.5)


class GentleLiftScript(Script):
    """The setting is the force of each finger."""

    task: GentleLift
    _SURE = 1.2
    """The multiple of the least grip from which a box is surely held while the hand speeds up."""

    def window(self, theta: Theta) -> tuple[float, float]:
        least = least_grip(theta["box.mass"] * self.gravity, theta["box.contact_friction"])
        return self._SURE * least, self.task.crush * least

    def prepare(self) -> Motion[None]:
        hand, (point, heading) = self.hand, self.hand.place_of("box")
        hand.open(self.task.size[1] + _ROOM_M)
        yield from hand.reach(point + 0.06 * _UP, heading)
        yield from hand.move(point + 0.004 * _UP, 0.7)
        hand.open(self.task.size[1] + 0.001)
        yield from hand.wait(0.3)

    def probe(self) -> Motion[float]:
        """Slide the fingers down the box to feel its friction. Then take its weight slowly, gripping as that grows."""
        hand, task, margin = self.hand, self.task, (self._SURE + self.task.crush) / 2
        lightest = margin * least_grip(task.mass[0] * self.gravity, task.contact_friction[1])
        hand.squeeze(lightest)
        yield from hand.wait(0.3)
        pushes, resting_z = [], hand.place_of("box")[0][2]
        for action in hand.through(hand.position - np.outer(np.linspace(0, 0.006, round(1.0 / hand.period_s)), _UP)):
            yield action
            pushes.append((hand.load()[0, 2], 2 * hand.felt["grip_force"][0]))
        friction = np.clip(np.divide(*np.mean(pushes[len(pushes) // 2 :], axis=0)), *task.contact_friction)
        weight = 0.0
        while hand.place_of("box")[0][2] < resting_z + 0.0003:
            hand.squeeze(max(lightest, margin * least_grip(weight, friction)))
            yield from hand.through([hand.position + 0.002 * max(weight, 1.0) * hand.period_s * _UP])
            weight = max(weight, -hand.load()[0, 2])
        return margin * least_grip(weight, friction)

    def finish(self, setting: float) -> Motion[None]:
        self.hand.squeeze(max(setting, 0.0))
        yield from self.hand.wait(0.3)
        yield from self.hand.shift((self.task.rise + 0.025) * _UP, 1.6)


SCRIPTS: dict[str, type[Script]] = {
    "slide": SlideScript,
    "soft_close": SoftCloseScript,
    "heaviest": HeaviestScript,
    "balance": BalanceScript,
    "gentle_lift": GentleLiftScript,
}
