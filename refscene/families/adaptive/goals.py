"""The five tasks' goals. Each has a foul that loses the episode for good, so that trying again and again cannot win.

A goal that depends on θ reads it from the world. No config holds it, because recordings store the configs.
"""

from abc import abstractmethod
from collections import deque

import numpy as np

from refscene.checks.bodies import tilt_deg
from refscene.episodes.stereotype import register_config, register_model
from refscene.episodes.tasks.goals import Goal, GoalConfig
from refscene.scene.values import Number, Positive, Range

_REST_M_S, _LEVEL_DEG, _TIPPED_DEG = 0.005, 5.0, 15.0
_SQUEEZE_S = 0.05
"""The time over which a grip is averaged, so that the first instant of a contact does not count as a crush."""


def least_grip(weight: float, friction: float) -> float:
    """Return the least force of each of two fingers that holds a weight, in newtons."""
    return weight / (2 * friction)


class _WithFouls(Goal):
    """A goal that can never hold again once `_fouls` has been true."""

    def begin(self) -> None:
        self._fouled, self._first_gap = False, self._gap()

    def watch(self) -> None:
        self._fouled = self._fouled or self._fouls()

    def holds(self) -> bool:
        return not self._fouled and self._is_done()

    def progress(self) -> float:
        return 0.0 if self._fouled else 0.9 * (1 - self._gap() / self._first_gap)

    def _is_touched(self, name: str) -> bool:
        return not self.world.touching(name).isdisjoint(self.world.robots)

    def _rests_on(self, name: str, support: str) -> bool:
        speed = np.linalg.norm(self.world.velocity(name)[:3])
        return bool(speed < _REST_M_S and self.world.touching(name) == {support})

    @abstractmethod
    def _fouls(self) -> bool: ...

    @abstractmethod
    def _is_done(self) -> bool: ...

    @abstractmethod
    def _gap(self) -> float:
        """Return the distance that is left to go. Policies may be shown the score, so this must not depend on θ."""


@register_config("slid_into_band")
class SlidConfig(GoalConfig):
    line_y: Number
    band_x: Range
    band_y: Range


@register_model("slid_into_band")
class Slid(_WithFouls):
    """The puck rests with its centre in the band, and no robot has touched it with its centre past the line."""

    config: SlidConfig

    def _fouls(self) -> bool:
        return bool(self.world.pose("puck")[1] > self.config.line_y and self._is_touched("puck"))

    def _gap(self) -> float:
        place, (low, high) = self.world.pose("puck")[:2], np.transpose([self.config.band_x, self.config.band_y])
        return float(np.linalg.norm(place - place.clip(low, high)))

    def _is_done(self) -> bool:
        return self._gap() == 0 and self._rests_on("puck", "table")


@register_config("closed_softly")
class ClosedSoftlyConfig(GoalConfig):
    coast: Positive
    shut: Positive
    slam_m_s: Positive


@register_model("closed_softly")
class ClosedSoftly(_WithFouls):
    """The drawer is shut. It did not slam, and no robot touched it over the last stretch."""

    config: ClosedSoftlyConfig

    def _gap(self) -> float:
        (column,) = self.world.joints_of("drawer")
        return float(self.world.labelled.joints["drawer_slide"].limits[1] - self.world.state.joint_positions[column])

    def _fouls(self) -> bool:
        gap, (speed,) = self._gap(), self.world.state.joint_velocities[self.world.joints_of("drawer")]
        # A fast drawer can cross the whole gap in one step, so the step ahead is looked at too.
        slams = speed > self.config.slam_m_s and gap - speed / self.world.steps_per_second < self.config.shut
        return bool(slams or (gap < self.config.coast and self._is_touched("drawer")))

    def _is_done(self) -> bool:
        return self._gap() < self.config.shut


@register_config("heaviest_on_tray")
class HeaviestConfig(GoalConfig):
    boxes: tuple[str, ...]


@register_model("heaviest_on_tray")
class HeaviestOnTray(_WithFouls):
    """The heaviest box rests on the tray, which no other box has touched."""

    config: HeaviestConfig

    def begin(self) -> None:
        scene = self.world.labelled.scene
        *self._others, self._heaviest = sorted(self.config.boxes, key=lambda name: scene.value_of(f"{name}.mass"))
        super().begin()

    def _fouls(self) -> bool:
        return any("tray" in self.world.touching(name) for name in self._others)

    def _gap(self) -> float:
        tray = self.world.pose("tray")[:2]
        return min(float(np.linalg.norm(self.world.pose(name)[:2] - tray)) for name in self.config.boxes)

    def _is_done(self) -> bool:
        return self._rests_on(self._heaviest, "tray")


@register_config("balanced")
class BalancedConfig(GoalConfig):
    """The config of a goal that has no settings."""


@register_model("balanced")
class Balanced(_WithFouls):
    """The bar lies level on the post alone, and has never tipped since it first touched the post."""

    def begin(self) -> None:
        self._was_on_post = False
        super().begin()

    def _fouls(self) -> bool:
        self._was_on_post = self._was_on_post or "post" in self.world.touching("bar")
        return self._was_on_post and bool(tilt_deg(self.world.pose("bar")) > _TIPPED_DEG)

    def _gap(self) -> float:
        return float(np.linalg.norm((self.world.pose("bar") - self.world.pose("post"))[:2]))

    def _is_done(self) -> bool:
        return self._rests_on("bar", "post") and bool(tilt_deg(self.world.pose("bar")) < _LEVEL_DEG)


@register_config("lifted_gently")
class LiftedGentlyConfig(GoalConfig):
    crush: Positive
    slip: Positive
    rise: Positive


@register_model("lifted_gently")
class LiftedGently(_WithFouls):
    """The box is held up by the fingers, which have neither crushed it nor slid up it."""

    config: LiftedGentlyConfig

    def begin(self) -> None:
        world, scene = self.world, self.world.labelled.scene
        (self._robot,) = world.robots
        friction = max(scene.value_of("box.contact_friction"), world.robot.spec.contact.friction)
        self._most = self.config.crush * least_grip(scene.value_of("box.mass") * scene.physics.gravity, friction)
        steps = round(_SQUEEZE_S * world.steps_per_second)
        self._squeezes = deque([0.0] * steps, maxlen=steps)
        self._first_z, self._lead, self._slipped = world.pose("box")[2], self._hand_above_box(), 0.0
        super().begin()

    def _hand_above_box(self) -> float:
        return float(self.world.tcp(self._robot)[2] - self.world.pose("box")[2])

    def _fouls(self) -> bool:
        world, lead, squeeze = self.world, self._hand_above_box(), 0.0
        if self._is_touched("box"):
            self._slipped = max(0.0, self._slipped + lead - self._lead)
            squeeze = min(world.force_between("box", f"{self._robot}/{each.child}") for each in world.robot.fingers)
        self._lead = lead
        self._squeezes.append(squeeze)
        return self._slipped > self.config.slip or sum(self._squeezes) > self._most * len(self._squeezes)

    def _gap(self) -> float:
        return max(0.0, float(self._first_z + self.config.rise - self.world.pose("box")[2]))

    def _is_done(self) -> bool:
        return self._gap() == 0 and bool(self.world.gripping("box"))
