"""A baseline policy, in which every joint's target takes a random walk."""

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
    """The settings of the `random` policy."""

    spread: Positive = 0.1
    """The walk's standard deviation after one second, as a fraction of half of each joint's range."""
    stream: Count = 0
    """The number of the random stream. Another number gives other walks."""

    def observers(self) -> tuple[ObserverConfig, ...]:
        return (RobotObserverConfig(name="*", observe_joint_targets=True), *self.observer_cfgs)


@register_model("random")
class RandomPolicy(Policy):
    """A policy that walks every joint's target at random. The walk depends on the episode's number and the stream."""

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
        for name, (layout, target) in self._walks.items():
            target[:] = np.clip(target + self._random.normal(0, self._step, len(target)), -1, 1)
            action.add_robot_action(layout.action(name, layout.from_unit(target)))
        return action
