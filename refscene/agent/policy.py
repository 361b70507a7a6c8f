"""The agent as a benchmark's policy. From an observation it reads only the arms, its cameras and the calibration."""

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
    """The config of the benchmark policy `agent`, which plays episodes with a harness. `extension=agent` selects it.

    Examples:
        >>> from refscene.agent import AgentConfig, EndpointConfig, Harness
        >>> planner = EndpointConfig(address="http://127.0.0.1:8080/v1", model="my-model")
        >>> policy = AgentConfig(harness=Harness(planner=planner, cameras={"head": 640}))
        >>> policy.identity() == policy.harness.sha256
        True
    """

    harness: Harness
    """The planner, prompt, skills and parameters that the agent runs with."""

    def observers(self) -> tuple[ObserverConfig, ...]:
        """Return the observers that the agent needs: of the workcell, the arms' joints and the harness's cameras."""
        observed = {"observe_rgb": True, "observe_intrinsic_matrix": True, "observe_extrinsic_matrix": True}
        return (
            WorkcellObserverConfig(),
            RobotObserverConfig(
                name="*",
                observe_joint_positions=True,
                observe_joint_targets=True,
                observe_wrist_wrench=self.harness.touch,
                observe_grip_force=self.harness.touch,
            ),
            *(
                SensorObserverConfig.model_validate(
                    {"name": name, "width": width, "observe_depth": self.harness.depth, **observed}
                )
                for name, width in self.harness.cameras.items()
            ),
        )

    def parts(self) -> tuple[Stereotyped, ...]:
        """Return the registered configs inside this one, which is the planner's if the harness has a planner."""
        return (self.harness.planner,) if self.harness.planner else ()

    def identity(self) -> str:
        """Return the harness's hash, which each episode's result records."""
        return self.harness.sha256


@register_model("agent")
class Agent(Policy):
    """The policy that advances an `Episode` by one step for each action that the benchmark asks for."""

    config: AgentConfig
    episode_type: type[Episode] = Episode

    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        self._client = Client(config.harness.remote) if config.harness.remote else None

    def reset(self) -> None:
        if self._client:
            self._client.connect()

    def warmup(self, benchmark_observation: BenchmarkObservation) -> None:
        observation = benchmark_observation
        if abs(observation.period_s * RATE_HZ - 1) > 1e-9:
            raise ConfigError(
                f"The agent's safety layer is for {RATE_HZ} actions a second. Set action_frequency to that."
            )
        cell = Workcell.model_validate_json(observation.data["workcell"]["workcell"]["json"])
        self._layout = JointLayout.of(next(iter(observation.data["robot"].values())))
        targets = {arm: self._layout.vector(observation.data["robot"][arm]["joint_targets"]) for arm in cell.arms}
        joints = {arm: target[:-1] for arm, target in targets.items()}
        grippers = {arm: target[-1] for arm, target in targets.items()}
        driver = Driver(cell, joints, grippers)
        actions = round(observation.timeout_s * RATE_HZ) if observation.timeout_s else None
        self._episode = self.episode_type(self.config.harness, driver, self._client, observation.instruction, actions)
        if self._client and not self._client.is_warm:
            driver.measured = {arm: observation.data["robot"][arm]["joint_positions"] for arm in cell.arms}
            self._episode.delegation.warm_up(observation.instruction, observation.data["sensor"])
        self._steps, self._cameras = self._episode.run(), self._episode.feed.due()

    def needed_cameras(self) -> Collection[str]:
        return self._cameras

    def compute_action(self, observation: BenchmarkObservation) -> BenchmarkAction:
        episode, action = self._episode, BenchmarkAction()
        driver = episode.driver
        driver.measured = {arm: observation.data["robot"][arm]["joint_positions"] for arm in driver.joints}
        if self.config.harness.touch:
            felt = observation.data["robot"].items()
            driver.loads = {arm: np.concatenate([each["wrist_wrench"], each["grip_force"]]) for arm, each in felt}
        episode.feed.take(observation.time_s, observation.data["sensor"])
        try:
            self._cameras = {*next(self._steps), *episode.feed.due()}
        except StopIteration as end:
            action.done, action.gives_up = True, end.value
        except InfrastructureError as error:
            action.gives_up = ("infrastructure", str(error))
        for arm, joints in driver.joints.items():
            command = self._layout.action(arm, np.append(joints, driver.grippers[arm]))
            if arm in driver.forces:
                command.gripper, command.grip_force = None, driver.forces[arm]
            action.add_robot_action(command)
        action.usage, action.events, episode.events = episode.usage, episode.events, []
        return action
