"""What a policy implements, and what it is shown."""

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
    kind = "policy"
    observer_cfgs: tuple[AnyObserver, ...] = ()
    """What it observes beside what its benchmark's collector does."""

    def observers(self) -> tuple[ObserverConfig, ...]:
        return self.observer_cfgs

    def parts(self) -> tuple[Stereotyped, ...]:
        """The registered configs inside it, whose modules its process must import too."""
        return ()

    def identity(self) -> str | None:
        """A hash of what it does, which goes into each result."""
        return None


AnyPolicy = Annotated[SerializeAsAny[PolicyConfig], by_stereotype("policy")]


@register_config("expert")
class ExpertConfig(PolicyConfig):
    """Stands for the expert of the scene's family."""


@dataclass(frozen=True)
class BenchmarkObservation:
    episode: int
    time_s: float
    period_s: float
    """The mean time from one action to the next."""
    instruction: str
    data: Observation
    timeout_s: float | None = None
    """The episode's limit, in simulation time."""

    def names(self, group: str) -> list[str]:
        """Of what is observed in a group: robot, sensor, object or task."""
        return list(self.data.get(group, ()))

    def get_robot_observations(self, name: str) -> dict[str, Any]:
        return self._get("robot", name)

    def get_sensor_observations(self, name: str) -> dict[str, Any]:
        return self._get("sensor", name)

    def get_object_observations(self, name: str) -> dict[str, Any]:
        return self._get("object", name)

    def get_task_observations(self, name: str) -> dict[str, Any]:
        return self._get("task", name)

    def _get(self, group: str, name: str) -> dict[str, Any]:
        if name not in self.names(group):
            raise ConfigError(
                f"The policy observes no {group} '{name}' (it has: {', '.join(self.names(group)) or 'none'}). "
                f"Add a {group}_observer to its collector's observer_cfgs, or to its own."
            )
        return {"name": name, f"{group}_data": self.data[group][name]}


class Policy(ABC):
    kind: ClassVar[str] = "policy"

    def __init__(self, config: Any) -> None:
        self.config = config

    def reset(self) -> None:  # noqa: B027
        """Before each episode."""

    def warmup(self, benchmark_observation: BenchmarkObservation) -> None:  # noqa: B027
        """At time zero, with more time to answer than later calls have."""

    def needs_observation(self) -> bool:
        """Asked before each action. Without a new observation, `compute_action` gets the last one again."""
        return True

    def needed_cameras(self) -> Collection[str] | None:
        """Asked with `needs_observation`. Only these are drawn for the next observation; with None, all are."""
        return None

    def preprocess_observation(self, benchmark_observation: BenchmarkObservation) -> Any:
        return benchmark_observation

    @abstractmethod
    def compute_action(self, observation: Any) -> Any: ...

    def postprocess_action(self, action: Any) -> BenchmarkAction:
        return action
