"""The `inject` extension, which causes a known fault in each episode and labels the outcome from the contacts.

These labels are the ground truth for testing the screening of recordings, so nothing here reads a phase, a progress or
any other product of that screening.
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from refscene.episodes.config import ExtensionBaseConfig
from refscene.episodes.simulator import Extension, Simulator
from refscene.episodes.stereotype import register_config, register_model
from refscene.episodes.tasks.results import Injected, Label
from refscene.errors import ConfigError
from refscene.scene.pose import matrix_of
from refscene.scene.theta import Streams
from refscene.scene.values import Array, Count

Fault = Literal["missed_grasp", "slip", "shove", "stall", "none"]
_LOOKS_HZ = 60
_NEAR_M, _KNOCK_M_S, _SHOVE_M_S = (0.03, 0.06), (0.75, 0.95), (0.8, 1.0)
_SLIP_RISE_M, _SLIP_S = (0.025, 0.06), 0.25
_FREEING_M, _RESTED_S, _CARRIED_S = 0.02, 0.3, 0.5


@register_config("inject")
class InjectConfig(ExtensionBaseConfig):
    """The faults that the `inject` extension causes."""

    faults: Annotated[tuple[Fault, ...], Field(min_length=1)] = ("missed_grasp", "slip", "shove", "stall", "none")
    """The faults to cycle through: episode n gets entry n, modulo their number."""
    times: Annotated[int, Field(strict=True, ge=1)] = 1
    """How many times in an episode the fault strikes, always at the same object."""
    stream: Count = 0
    """The number of the random stream that the faults' timing and strength are drawn from."""


@register_model("inject")
class Inject(Extension):
    """The extension that strikes one free body, the victim, with a fault, and watches whether the policy recovers.

    Each fault has a method of its name, which strikes if the moment is right and returns whether it did.
    """

    config: InjectConfig
    commands = True

    def enable(self, sim: Simulator) -> None:
        super().enable(sim)
        self._free_bodies = self.world.labelled.free_bodies
        if not (self._free_bodies and self.world.robots):
            raise ConfigError("inject needs a robot, and loose objects for it to grasp.")

    def begin(self) -> None:
        episode, world = self.sim.episode, self.world
        self._fault = self.config.faults[episode % len(self.config.faults)]
        self._random = Streams(self.config.stream).named(f"inject {self.sim.prepared.scene_id} {episode}")
        self._near_m, self._rise_m = (self._random.uniform(*bounds) for bounds in (_NEAR_M, _SLIP_RISE_M))
        self._victim: str | None = None
        self._times: list[float] = []
        self._rest_positions = {name: world.pose(name)[:3] for name in self._free_bodies}
        self._carried_s, self._rested_s = dict.fromkeys(self._free_bodies, 0.0), dict.fromkeys(self._free_bodies, 0.0)
        # `_armed` is false from a fault until the hand has left or the object has come to rest.
        self._armed, self._took_effect, self._retried, self._recovered = True, False, False, False
        self._hand_left = False
        self._jam: tuple[str, float] | None = None  # the stalled arm, and the commanded height that frees it
        self._loosened: tuple[str, float] | None = None  # the arm whose fingers gave way, and until what time
        self._publish()

    def tick(self) -> None:
        world = self.world
        period = max(1, world.steps_per_second // _LOOKS_HZ)
        if world.steps % period != 0 or not world.is_sound:
            return
        for name in self._free_bodies:
            self._watch(name, period / world.steps_per_second)
        self._release()
        if self._fault != "none" and len(self._times) < self.config.times and not (self._jam or self._loosened):
            for name in [self._victim] if self._victim else self._free_bodies:
                if getattr(self, f"_{self._fault}")(name):
                    self._retried |= bool(self._times)
                    self._victim, self._armed, self._hand_left = name, False, False
                    self._times.append(round(world.time_s, 4))
                    self._carried_s[name] = 0.0
                    break
        self._publish()

    def _watch(self, name: str, seconds: float) -> None:
        """Time how long an object is carried or at rest. For the victim, also track the fault's effect and recovery."""
        world, touched = self.world, self.world.touching(name)
        supported, free = bool(touched - world.robots.keys()), touched.isdisjoint(world.robots)
        gripped = bool(world.gripping(name))
        if gripped and not supported:
            self._carried_s[name] += seconds
        self._rested_s[name] = self._rested_s[name] + seconds if supported and free else 0.0
        if supported and free:
            self._rest_positions[name] = world.pose(name)[:3]
        if name != self._victim:
            return
        if self._fault == "shove":
            self._took_effect |= self.sim.judge.score < self._score_before_shove
        elif not (self._armed and self._fault == "missed_grasp"):  # a hand that is still near may catch it after all
            self._took_effect = self._fault != "missed_grasp" or self._carried_s[name] <= _CARRIED_S
        self._armed |= (
            not self._hand_near(name, 2 * _NEAR_M[1])
            if self._fault in ("missed_grasp", "stall")
            else self._rested_s[name] > _RESTED_S
        )
        self._hand_left |= not self._hand_near(name, 2 * _NEAR_M[1])
        if not (self._took_effect and self._armed):
            return
        self._retried |= gripped or (self._hand_left and bool(self._hand_near(name, _NEAR_M[0])))
        if self._fault == "shove":
            self._recovered |= self._put_down(name) and self.sim.judge.score >= self._score_before_shove
        else:
            self._recovered |= self._carried_s[name] > _CARRIED_S

    def _put_down(self, name: str) -> bool:
        """Return whether an object has been carried and has come to rest since."""
        return self._carried_s[name] > _CARRIED_S and self._rested_s[name] > _RESTED_S

    def _hand_near(self, name: str, reach_m: float) -> str | None:
        """Return a robot whose tool centre point is within `reach_m` of an object, if there is one."""
        place = self.world.pose(name)[:3]
        return next((r for r in self.world.robots if np.linalg.norm(self.world.tcp(r)[:3] - place) < reach_m), None)

    def _approached(self, name: str) -> str | None:
        """Return the robot that is about to grasp a resting object, if there is one and a fault may strike."""
        untouched = self._rested_s[name] > _RESTED_S and not self._carried_s[name]
        return self._hand_near(name, self._near_m) if self._armed and untouched else None

    def _strike(self, name: str, along: Array, speeds_m_s: tuple[float, float]) -> None:
        """Knock an object horizontally along a line, towards whichever end is farther from the other objects."""
        world, direction = self.world, np.append(along[:2], 0) / np.linalg.norm(along[:2])
        others = [world.pose(other)[:3] for other in self._free_bodies if other != name]
        clearances = [
            min((np.linalg.norm(world.pose(name)[:3] + 0.07 * s * direction - o) for o in others), default=0)
            for s in (1, -1)
        ]
        world.set_velocity(
            name, direction * self._random.uniform(*speeds_m_s) * (1 if clearances[0] >= clearances[1] else -1)
        )

    def _missed_grasp(self, name: str) -> bool:
        """Knock an object away from under the fingers that approach it."""
        if arm := self._approached(name):
            self._strike(name, matrix_of(self.world.hand(arm))[:3, 0], _KNOCK_M_S)
        return bool(arm)

    def _slip(self, name: str) -> bool:
        """Open the fingers for a moment, once they have lifted an object."""
        world = self.world
        arms = (
            world.gripping(name)
            if self._armed and world.pose(name)[2] > self._rest_positions[name][2] + self._rise_m
            else ()
        )
        for arm in arms:
            world.override(
                arm,
                np.append(np.full(world.layout.arm_joints, np.nan), world.control.limits[world.layout.arm_joints :, 1]),
            )
            self._loosened = arm, world.time_s + _SLIP_S
        return bool(arms)

    def _shove(self, name: str) -> bool:
        """Strike an object once it has been put where it scores and the hand has left."""
        ready = (
            self._armed and self._put_down(name) and self.sim.judge.score > 0 and not self._hand_near(name, _NEAR_M[1])
        )
        if ready:
            self._score_before_shove = self.sim.judge.score
            self._strike(name, np.array([1.0, self._random.uniform(-0.3, 0.3)]), _SHOVE_M_S)
        return ready

    def _stall(self, name: str) -> bool:
        """Jam the arm on its way to an object, until the arm is commanded to back away upwards."""
        world = self.world
        if arm := self._approached(name):
            positions = world.state.joint_positions[world.columns[arm]].copy()
            positions[world.layout.arm_joints :] = np.nan
            world.override(arm, positions)
            self._jam = arm, float(world.tcp(arm)[2]) + _FREEING_M
        return bool(arm)

    def _release(self) -> None:
        """End a slip whose time is up, and a stall whose arm has been commanded high enough."""
        world = self.world
        if self._loosened and world.time_s >= self._loosened[1]:
            world.override(self._loosened[0], None)
            self._loosened = None
        if self._jam:
            arm, height = self._jam
            commanded = world.robots[arm].base.matrix() @ world.robot.tcp_pose(
                world.command_of(arm)[: world.layout.arm_joints]
            )
            if commanded[2, 3] > height:
                world.override(arm, None)
                self._jam = None

    def _publish(self) -> None:
        """Put the fault and its label so far in the episode's report."""
        label: Label = (
            "recovered" if self._recovered else "attempted_not_recovered" if self._retried else "needs_review"
        )
        self.sim.report.injected = Injected.model_construct(
            fault=self._fault if self._times else None,
            victim=self._victim,
            times_s=tuple(self._times),
            label=label if self._took_effect else "no_failure_observed",
        )
