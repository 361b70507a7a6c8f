"""A floor for any success rate: every joint's target takes a random walk."""

import numpy as np

from refscene.episodes.policies.policy import BenchmarkObservation, Policy, PolicyConfig
from refscene.episodes.simulation.actions import BenchmarkAction
from refscene.episodes.simulation.joint_layout import JointLayout
from refscene.episodes.simulation.observer_configs import ObserverConfig, RobotObserverConfig
from refscene.episodes.stereotype import register_config, register_model
from refscene.scene.theta import Streams
from refscene.scene.values import Count, Positive


@register_config("random")
class RandomConfig(PolicyConfig):
    spread: Positive = 0.1
    """The walk's standard deviation after a second, in halves of each joint's range."""
    stream: Count = 0

    def observers(self) -> tuple[ObserverConfig, ...]:
        return (RobotObserverConfig(name="*", observe_joint_targets=True), *self.observer_cfgs)


@register_model("random")
class RandomPolicy(Policy):
    config: RandomConfig

    def warmup(self, benchmark_observation: BenchmarkObservation) -> None:
        self._random = Streams(self.config.stream).named(f"random policy {benchmark_observation.episode}")
        self._step = self.config.spread * np.sqrt(benchmark_observation.period_s)
        self._walks = {}
        for name, data in benchmark_observation.data.get("robot", {}).items():
            layout = JointLayout.of(data)
            self._walks[name] = layout, layout.to_unit(layout.vector(data["joint_targets"]))

    def needs_observation(self) -> bool:
        return False

    def compute_action(self, observation: BenchmarkObservation) -> BenchmarkAction:
        action = BenchmarkAction()
        for name, (layout, place) in self._walks.items():
            place[:] = np.clip(place + self._random.normal(0, self._step, len(place)), -1, 1)
            action.add_robot_action(layout.action(name, layout.from_unit(place)))
        return action
