"""The interface that a policy implements, and the observation that it is given."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import SerializeAsAny

from refscene.episodes.simulation.actions import BenchmarkAction
from refscene.episodes.simulation.observer_configs import AnyObserver, Observation, ObserverConfig
from refscene.episodes.stereotype import Stereotyped, by_stereotype, register_config
from refscene.errors import ConfigError


class PolicyConfig(Stereotyped):
    """The base class of a policy's config, which is the `policy` field of a benchmark.

    Add your own fields in a subclass, and register it under the same stereotype as its `Policy`.

    Examples:
        ```python
        from refscene.episodes import PolicyConfig, stereotype


        @stereotype.register_config("my_model")
        class MyModelConfig(PolicyConfig):
            checkpoint: str
            camera: str = "wrist_cam"
        ```
    """

    kind = "policy"
    observer_cfgs: tuple[AnyObserver, ...] = ()
    """The observers that the policy gets in addition to those of its benchmark's data collector."""

    def observers(self) -> tuple[ObserverConfig, ...]:
        """Return the policy's own observers. Override this to add those that the policy always needs."""
        return self.observer_cfgs

    def parts(self) -> tuple[Stereotyped, ...]:
        """Return the registered configs nested in this one, whose modules the policy's process must import too."""
        return ()

    def identity(self) -> str | None:
        """Return a hash of whatever decides the policy's behaviour, which each result stores, or None for no hash."""
        return None


AnyPolicy = Annotated[SerializeAsAny[PolicyConfig], by_stereotype("policy")]
"""The type of a config field that holds any registered policy's config."""


@register_config("expert")
class ExpertConfig(PolicyConfig):
    """A placeholder that a benchmark replaces with the expert policy of the family's task."""


@register_config("reference")
class ReferenceConfig(PolicyConfig):
    """A placeholder that a benchmark replaces with one of the `references` of the family's task."""

    name: str


@dataclass(frozen=True)
class BenchmarkObservation:
    """Everything that a policy is shown at one control step.

    A robot, camera or object is in the observation only if an observer of the benchmark or of the policy names it.

    Examples:
        >>> from refscene.episodes import BenchmarkObservation
        >>> observation = BenchmarkObservation(
        ...     episode=0,
        ...     time_s=0.0,
        ...     period_s=0.05,
        ...     instruction="Open the drawer.",
        ...     data={"robot": {"left": {"gripper_state": [1.0]}}},
        ... )
        >>> observation.names("robot")
        ['left']
        >>> observation.get_robot_observations("left")["robot_data"]["gripper_state"]
        [1.0]
    """

    episode: int
    """The episode's number."""
    time_s: float
    """The simulation time since the episode began, in seconds."""
    period_s: float
    """The mean simulation time from one action to the next, in seconds."""
    instruction: str
    """The task in words."""
    data: Observation
    """The observed values, by group, then by name, and then by field, as in `data["robot"]["left"]["ee_pose"]`."""
    timeout_s: float | None = None
    """The episode's time limit in simulated seconds, or None if it has none."""
    theta: dict[str, float] | None = None
    """The scene's θ by public key, for a task's expert that has `Task.expert_is_told_theta`. Others get None."""

    def names(self, group: str) -> list[str]:
        """List the names of everything that is observed in a group.

        Args:
            group: "robot", "sensor", "object" or "task".
        """
        return list(self.data.get(group, ()))

    def get_robot_observations(self, name: str) -> dict[str, Any]:
        """Return what is observed of a robot.

        Args:
            name: The robot's name.

        Returns:
            A dict with the `name`, and under `robot_data` the observed fields, such as `joint_positions` and `ee_pose`.

        Raises:
            ConfigError: The policy does not observe that robot.
        """
        return self._get("robot", name)

    def get_sensor_observations(self, name: str) -> dict[str, Any]:
        """Return what is observed of a camera.

        Args:
            name: The camera's name.

        Returns:
            A dict with the `name`, and under `sensor_data` the observed fields, such as `rgb` and `depth`.

        Raises:
            ConfigError: The policy does not observe that camera.
        """
        return self._get("sensor", name)

    def get_object_observations(self, name: str) -> dict[str, Any]:
        """Return what is observed of an object.

        Args:
            name: The object's label.

        Returns:
            A dict with the `name`, and under `object_data` the observed fields, such as `position` and `rotation`.

        Raises:
            ConfigError: The policy does not observe that object.
        """
        return self._get("object", name)

    def get_task_observations(self, name: str) -> dict[str, Any]:
        """Return what is observed of the task.

        Args:
            name: The task observer's name, which is "task" by default.

        Returns:
            A dict with the `name`, and under `task_data` the fields `instruction`, `goal_names`, `goals_hold`, `score`
                and `success`.

        Raises:
            ConfigError: The policy has no task observer of that name.
        """
        return self._get("task", name)

    def _get(self, group: str, name: str) -> dict[str, Any]:
        if name not in self.names(group):
            raise ConfigError(
                f"The policy observes no {group} '{name}' (it has: {', '.join(self.names(group)) or 'none'}). "
                f"Add a {group}_observer to its collector's observer_cfgs, or to its own."
            )
        return {"name": name, f"{group}_data": self.data[group][name]}


class Policy(ABC):
    """The base class of a policy, which turns observations into robot actions.

    Implement `compute_action`, and register the class under the same stereotype as its `PolicyConfig`. Each episode
    calls `reset` and `warmup`. Each control step then calls `preprocess_observation` if there is a new observation,
    `compute_action` and `postprocess_action`. Simulation time stands still during these calls.

    By default a policy runs in a process of its own, which is never told θ or the seed. An exception fails the episode
    as `policy_error`. Raise `InfrastructureError` for a failure that should not count against the policy.

    Args:
        config: The policy's config, which is kept as `self.config`.

    Examples:
        ```python
        from refscene.episodes import BenchmarkAction, Policy, PolicyConfig, RobotAction, stereotype


        @stereotype.register_config("close_gripper")
        class CloseGripperConfig(PolicyConfig):
            after_s: float = 1.0


        @stereotype.register_model("close_gripper")
        class CloseGripper(Policy):
            def compute_action(self, observation):
                if observation.time_s < self.config.after_s:
                    return BenchmarkAction()
                return BenchmarkAction([RobotAction("robot", gripper=0.0)], done=True)
        ```
    """

    kind: ClassVar[str] = "policy"
    """The registry that the class belongs to. Subclasses leave it as it is."""

    def __init__(self, config: Any) -> None:
        self.config = config

    def reset(self) -> None:  # noqa: B027
        """Forget the last episode. This is called before each episode."""

    def warmup(self, benchmark_observation: BenchmarkObservation) -> None:  # noqa: B027
        """Prepare for an episode at time zero, within the benchmark's `start_timeout_s` and not its `action_timeout_s`.

        Args:
            benchmark_observation: The episode's first observation.
        """

    def needs_observation(self) -> bool:
        """Return whether the next action needs a new observation. This is asked before each action.

        If it does not, nothing is observed or rendered, and `compute_action` gets the last observation again.
        """
        return True

    def needed_cameras(self) -> Collection[str] | None:
        """Return the names of the cameras to render for the next observation, or None for all that are observed.

        This is asked together with `needs_observation`.
        """
        return None

    def preprocess_observation(self, benchmark_observation: BenchmarkObservation) -> Any:
        """Convert a new observation into the input of `compute_action`. By default it is passed on unchanged.

        Args:
            benchmark_observation: The observation at this control step.
        """
        return benchmark_observation

    @abstractmethod
    def compute_action(self, observation: Any) -> Any:
        """Choose the next action.

        Args:
            observation: The latest result of `preprocess_observation`, which by default is a `BenchmarkObservation`.

        Returns:
            A `BenchmarkAction`, or anything that `postprocess_action` turns into one.
        """

    def postprocess_action(self, action: Any) -> BenchmarkAction:
        """Convert the output of `compute_action` into a `BenchmarkAction`. By default it is passed on unchanged.

        Args:
            action: The result of `compute_action`.
        """
        return action
