"""The three reference policies of each task: the expert, the blind policy and the adaptive one."""

from typing import Any, Literal

import numpy as np

from refscene.agent.workcell import Workcell, WorkcellObserverConfig
from refscene.episodes.policies.policy import BenchmarkObservation, Policy, PolicyConfig
from refscene.episodes.simulation.actions import BenchmarkAction
from refscene.episodes.simulation.observer_configs import ObjectObserverConfig, ObserverConfig, RobotObserverConfig
from refscene.episodes.stereotype import register_config, register_model
from refscene.errors import ConfigError
from refscene.families.adaptive.config import Balance, GentleLift, Heaviest, Slide, SoftClose, TaskName
from refscene.families.adaptive.hand import Hand, Motion
from refscene.families.adaptive.scripts import SCRIPTS, Script
from refscene.scene.theta import Prior, Streams
from refscene.scene.values import Positive

_DRAWS = 600
_SENSES = ("observe_ee_pose", "observe_wrist_wrench", "observe_grip_force")


@register_config("adaptive_script")
class ScriptConfig(PolicyConfig):
    """One of the reference policies. All that it holds is public."""

    knows: Literal["theta", "prior", "senses"]
    """Where the policy's setting comes from: θ, a search over the prior, or probing."""
    name: TaskName
    task: Slide | SoftClose | Heaviest | Balance | GentleLift
    objects: tuple[str, ...]
    places: dict[str, float]
    gravity: Positive
    priors: dict[str, Prior]

    def observers(self) -> tuple[ObserverConfig, ...]:
        senses: dict[str, Any] = dict.fromkeys(_SENSES, self.knows == "senses")
        return (
            WorkcellObserverConfig(),
            RobotObserverConfig(name="*", observe_joint_positions=True, **senses),
            *(ObjectObserverConfig(name=name, observe_position=True, observe_rotation=True) for name in self.objects),
            *self.observer_cfgs,
        )


def best_for_the_prior(script: Script, priors: dict[str, Prior]) -> float:
    """Search for the one setting that succeeds for the most draws of θ from its prior."""
    random, columns = Streams(0).named("blind"), {}
    for key, prior in priors.items():
        is_log = prior.low > 0 and np.isclose(prior.median**2, prior.low * prior.high, rtol=1e-4)
        shares = random.permutation(np.linspace(0, 1, _DRAWS))
        spread = (
            prior.low * (prior.high / prior.low) ** shares if is_log else prior.low + shares * (prior.high - prior.low)
        )
        columns[key] = spread
    low, high = np.transpose(
        [script.window(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]
    )
    candidates = (low + high)[:, None] / 2
    return float(candidates[((low <= candidates) & (candidates <= high)).sum(axis=1).argmax(), 0])


@register_model("adaptive_script")
class ScriptPolicy(Policy):
    """A policy that plays a task's script. Only the adaptive one observes anything after time zero."""

    config: ScriptConfig
    _blind_setting: float | None = None

    def warmup(self, benchmark_observation: BenchmarkObservation) -> None:
        config, seen = self.config, benchmark_observation.data
        cell = Workcell.model_validate_json(seen["workcell"]["workcell"]["json"])
        (placement,) = cell.arms.values()
        self._hand = Hand(cell.robot, placement, benchmark_observation.period_s, seen)
        script = SCRIPTS[config.name](self._hand, config.task, config.places, config.gravity)
        setting = None
        if config.knows == "theta":
            if benchmark_observation.theta is None:
                raise ConfigError("Only a task's own expert is told θ. Choose it with the stereotype expert.")
            setting = float(np.mean(script.window(benchmark_observation.theta)))
        elif config.knows == "prior":
            setting = self._blind_setting = self._blind_setting or best_for_the_prior(script, config.priors)
        self._actions = self._play(script, setting)

    @staticmethod
    def _play(script: Script, setting: float | None) -> Motion[None]:
        yield from script.prepare()
        yield from script.finish((yield from script.probe()) if setting is None else setting)

    def needs_observation(self) -> bool:
        return self.config.knows == "senses"

    def compute_action(self, observation: BenchmarkObservation) -> BenchmarkAction:
        self._hand.seen = observation.data
        action = next(self._actions, None)
        return BenchmarkAction([action]) if action else BenchmarkAction(done=True)
