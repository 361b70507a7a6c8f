"""The expert: the rule-based planner and the built-in skills, with true poses in place of the detector."""

import numpy as np

from refscene.agent.driver import Steps
from refscene.agent.episode import Episode, Outcome
from refscene.agent.harness import BUILT_IN, Harness
from refscene.agent.planners.rules import RulesConfig
from refscene.agent.policy import Agent, AgentConfig
from refscene.agent.vision import top_of
from refscene.episodes.policies.policy import BenchmarkObservation
from refscene.episodes.simulation.actions import BenchmarkAction
from refscene.episodes.simulation.observer_configs import ObjectObserverConfig, Observation, ObserverConfig
from refscene.episodes.stereotype import register_config, register_model
from refscene.scene.pose import matrix_of
from refscene.scene.values import Size

PARAMETERS = {
    "approach_m": 0.07,
    "finger_margin_m": 0.012,
    "squeeze_m": 0.008,
    "release_m": 0.003,
    "speed_m_s": 0.6,
    "contact_speed_m_s": 0.2,
}


def expert(looks: dict[str, tuple[str, Size]], camera: str) -> "ExpertConfig":
    """Return the expert's config for objects with these colours and sizes, by name."""
    skills = dict.fromkeys(RulesConfig.needs[1:], BUILT_IN)
    harness = Harness(planner=RulesConfig(), skills=skills, parameters=PARAMETERS, cameras={camera: 32})
    return ExpertConfig(harness=harness, looks=looks)


@register_config("two_arm_expert")
class ExpertConfig(AgentConfig):
    looks: dict[str, tuple[str, Size]]
    """The colour and the size of each object."""

    def observers(self) -> tuple[ObserverConfig, ...]:
        return (*super().observers(), ObjectObserverConfig(name="*", observe_position=True, observe_rotation=True))

    def identity(self) -> None:  # type: ignore[override]
        """Return None, because the expert's results must not be credited to any harness."""


class _EpisodeWithTruePoses(Episode):
    """An agent's episode in which detecting objects gives their true poses."""

    looks: dict[str, tuple[str, Size]]
    truth: Observation

    def _detect_objects(self, camera: str | None) -> Steps[Outcome]:
        yield from ()  # a tool is a generator, though this one takes no step
        found = []
        for name, (color, size) in self.looks.items():
            observed = self.truth["object"][name]
            axes = matrix_of(np.concatenate([observed["position"], observed["rotation"]]))[:3, :3]
            up = int(np.abs(axes[2]).argmax())
            long, short = (axis for axis in range(3) if axis != up)
            top = np.add(observed["position"], (0, 0, np.abs(axes[2]) @ size / 2))
            yaw_deg = float(np.degrees(np.arctan2(axes[1, long], axes[0, long])))
            found.append({"color": color, **top_of(top, yaw_deg, size[long], size[short])})
        return {"objects": found}


@register_model("two_arm_expert")
class Expert(Agent):
    """The agent, given the objects' true poses at every step."""

    config: ExpertConfig
    episode_type = _EpisodeWithTruePoses
    _episode: _EpisodeWithTruePoses

    def compute_action(self, observation: BenchmarkObservation) -> BenchmarkAction:
        self._episode.looks, self._episode.truth = self.config.looks, observation.data
        return super().compute_action(observation)
