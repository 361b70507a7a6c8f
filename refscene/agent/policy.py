"""The agent as a benchmark's policy. Of an observation it reads the arms, its cameras and the calibration."""

from collections.abc import Collection

import numpy as np

from refscene.agent.driver import Driver
from refscene.agent.episode import Episode
from refscene.agent.harness import Harness
from refscene.agent.safety import RATE_HZ
from refscene.agent.workcell import Workcell, WorkcellObserverConfig
from refscene.episodes.policies.openpi_client import Client
from refscene.episodes.policies.policy import BenchmarkObservation, Policy, PolicyConfig
from refscene.episodes.simulation.actions import BenchmarkAction
from refscene.episodes.simulation.joint_layout import JointLayout
from refscene.episodes.simulation.observer_configs import ObserverConfig, RobotObserverConfig, SensorObserverConfig
from refscene.episodes.stereotype import Stereotyped, register_config, register_model
from refscene.errors import ConfigError, InfrastructureError


@register_config("agent")
class AgentConfig(PolicyConfig):
    harness: Harness

    def observers(self) -> tuple[ObserverConfig, ...]:
        seen = {"observe_rgb": True, "observe_intrinsic_matrix": True, "observe_extrinsic_matrix": True}
        return (
            WorkcellObserverConfig(),
            RobotObserverConfig(name="*", observe_joint_positions=True, observe_joint_targets=True),
            *(
                SensorObserverConfig.model_validate(
                    {"name": name, "width": width, "observe_depth": self.harness.depth, **seen}
                )
                for name, width in self.harness.cameras.items()
            ),
        )

    def parts(self) -> tuple[Stereotyped, ...]:
        return (self.harness.planner,) if self.harness.planner else ()

    def identity(self) -> str:
        return self.harness.sha256


@register_model("agent")
class Agent(Policy):
    config: AgentConfig
    episode_type = Episode

    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        self._client = Client(config.harness.remote) if config.harness.remote else None

    def reset(self) -> None:
        if self._client:
            self._client.connect()

    def warmup(self, benchmark_observation: BenchmarkObservation) -> None:
        seen = benchmark_observation
        if abs(seen.period_s * RATE_HZ - 1) > 1e-9:
            raise ConfigError(
                f"The agent's safety layer is for {RATE_HZ} actions a second. Set action_frequency to that."
            )
        cell = Workcell.model_validate_json(seen.data["workcell"]["workcell"]["json"])
        self._layout = JointLayout.of(next(iter(seen.data["robot"].values())))
        targets = {arm: self._layout.vector(seen.data["robot"][arm]["joint_targets"]) for arm in cell.arms}
        driver = Driver(cell, {a: own[:-1] for a, own in targets.items()}, {a: own[-1] for a, own in targets.items()})
        actions = round(seen.timeout_s * RATE_HZ) if seen.timeout_s else None
        self._episode = self.episode_type(self.config.harness, driver, self._client, seen.instruction, actions)
        self._steps, self._cameras = self._episode.run(), self._episode.feed.due()

    def needed_cameras(self) -> Collection[str]:
        return self._cameras

    def compute_action(self, observation: BenchmarkObservation) -> BenchmarkAction:
        episode, action = self._episode, BenchmarkAction()
        driver = episode.driver
        driver.measured = {arm: observation.data["robot"][arm]["joint_positions"] for arm in driver.joints}
        episode.feed.take(observation.time_s, observation.data["sensor"])
        try:
            self._cameras = {*next(self._steps), *episode.feed.due()}
        except StopIteration as end:
            action.done, action.gives_up = True, end.value
        except InfrastructureError as error:
            action.gives_up = ("infrastructure", str(error))
        for arm, joints in driver.joints.items():
            action.add_robot_action(self._layout.action(arm, np.append(joints, driver.grippers[arm])))
        action.usage, action.events, episode.events = episode.usage, episode.events, []
        return action
