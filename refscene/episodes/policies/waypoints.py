"""A scripted policy that follows a plan's waypoints in joint space, from wherever the arm starts."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from pydantic import model_validator

from refscene.episodes.policies.policy import BenchmarkObservation, Policy, PolicyConfig
from refscene.episodes.simulation.actions import BenchmarkAction, RobotAction
from refscene.episodes.simulation.observer_configs import ObserverConfig, RobotObserverConfig
from refscene.episodes.stereotype import register_config, register_model
from refscene.robot.plan import Plan, eased
from refscene.scene.values import Array


@register_config("waypoints")
class WaypointsConfig(PolicyConfig):
    """The plan that the `waypoints` policy follows. It may hold nothing that was worked out from θ."""

    plan: Plan

    @model_validator(mode="after")
    def _knows_no_theta(self) -> Self:
        if any(waypoint.lean for waypoint in self.plan.waypoints):
            raise ValueError("a waypoint's lean is worked out from θ, so no policy may follow it")
        return self

    def observers(self) -> tuple[ObserverConfig, ...]:
        return (RobotObserverConfig(name=self.plan.robot, observe_joint_targets=True), *self.observer_cfgs)


@register_model("waypoints")
class WaypointsPolicy(Policy):
    """A policy that moves through a plan's waypoints in open loop, and then reports that it is done."""

    config: WaypointsConfig

    def warmup(self, benchmark_observation: BenchmarkObservation) -> None:
        robot = benchmark_observation.get_robot_observations(self.config.plan.robot)["robot_data"]
        self._names = robot["joint_names"]
        self._rows = self._targets(robot["joint_targets"], benchmark_observation.period_s)

    def _targets(self, start: Array, period_s: float) -> Iterator[Array]:
        for waypoint in self.config.plan.waypoints:
            end = np.array([*waypoint.arm, *[waypoint.finger_opening_m] * (len(start) - len(waypoint.arm))])
            yield from eased(start, end, waypoint.timing, period_s)
            start = end

    def needs_observation(self) -> bool:
        return False

    def compute_action(self, observation: BenchmarkObservation) -> BenchmarkAction:
        if (row := next(self._rows, None)) is None:
            return BenchmarkAction(done=True)
        return BenchmarkAction([RobotAction(self.config.plan.robot, joint_names=self._names, joint_positions=row)])
