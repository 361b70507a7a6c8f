"""The `benchmark` extension, which runs a policy episode by episode, in lockstep with simulation time."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from refscene.episodes.config import OrTask
from refscene.episodes.extensions.data_collect import CollectingConfig
from refscene.episodes.extensions.observer import Observers
from refscene.episodes.policies.link import PolicyFailure, PolicyLink
from refscene.episodes.policies.policy import AnyPolicy, ExpertConfig, ReferenceConfig
from refscene.episodes.simulation.actions import RobotAction
from refscene.episodes.simulation.beat import Beat
from refscene.episodes.simulator import Extension, Simulator
from refscene.episodes.stereotype import register_config, register_model
from refscene.episodes.tasks.goals import AnyGoal
from refscene.errors import ActionError, ConfigError, unknown
from refscene.scene.values import NonNegative, Positive

_COAST_S = 1.5
"""The time that the arm gets to reach its last targets after `done`. The goals' time to hold is added to it."""
_Limit = Annotated[Positive, Field(le=86_400)]


@register_config("benchmark")
class BenchmarkConfig(CollectingConfig):
    """The policy that a benchmark runs, its episodes and its time limits."""

    episode_num: Annotated[int, Field(strict=True, ge=1, le=1_000_000)] = 1
    """The number of episodes to play."""
    action_frequency: OrTask[Positive] = "task"
    """The rate of the policy's actions, in Hz of simulation time."""
    timeout_per_episode: OrTask[Positive | None] = "task"
    """An episode's time limit in simulated seconds, or null for none."""
    goals: tuple[AnyGoal, ...] = ()
    """The goals to judge. If there are none, those of the family's task are judged."""
    instruction: str | None = None
    """The task in words. Null takes the descriptions of `goals`, or without those the family's instruction."""
    hold_s: Annotated[NonNegative, Field(le=600)] | None = None
    """How long all the goals must hold together, in simulated seconds. Null takes the family's value."""
    policy: AnyPolicy
    required_observer_names: tuple[str, ...] = ()
    """The names of the collector's observers that the policy is shown. If there are none, it is shown all."""
    terminate_sim_when_finished: bool = True
    """Whether the simulation ends after the last episode. If it does not, a server may take over."""
    workers: Annotated[int, Field(strict=True, ge=1, le=256)] = 1
    """The number of processes that share the episodes."""
    action_timeout_s: _Limit = 60.0
    """The real seconds that the policy may take for one action."""
    start_timeout_s: _Limit = 600.0
    """The real seconds that the policy may take to be made, and again for each reset and warm-up."""
    in_process: bool = False
    """Whether the policy runs in the simulation's process, as a debugger needs. No real-time limit applies then."""

    leads = True


@register_model("benchmark")
class Benchmark(Extension):
    """The extension that asks a policy for actions at a fixed rate, and ends each episode on success or failure."""

    config: BenchmarkConfig
    commands = True
    _link: PolicyLink | None = None

    def enable(self, sim: Simulator) -> None:
        super().enable(sim)
        config, task = self.config, sim.task
        described = " ".join(goal.description for goal in config.goals if goal.description)
        changes = {
            "name": "" if config.goals else task.name,
            "goals": config.goals or task.goals,
            "instruction": config.instruction or (described if config.goals else task.instruction),
            "hold_s": task.hold_s if config.hold_s is None else config.hold_s,
            "timeout_s": config.timeout_per_episode
            if isinstance(config.timeout_per_episode, float)
            else task.timeout_s,
        }
        sim.task = task.model_copy(update=changes)
        if not sim.task.goals:
            raise ConfigError("The family has no task, so the benchmark needs goals of its own.")
        policy = task.expert if isinstance(config.policy, ExpertConfig) else config.policy
        self._tells_theta = isinstance(config.policy, ExpertConfig) and task.expert_is_told_theta
        if isinstance(policy, ReferenceConfig):
            if policy.name not in task.references:
                raise ConfigError(unknown("reference policy of this task", policy.name, task.references))
            policy = task.references[policy.name]
        if not policy:
            raise ConfigError("The family has no expert. Give the benchmark another policy.")
        shared = config.collected(sim).only(config.required_observer_names, "required_observer_names")
        added = Observers.of(policy.observers(), sim).members
        # The policy's observer of a camera replaces the collector's, because it may ask for another image size.
        cameras = {(member.group, member.name) for member in added if member.group == "sensor"}
        self._observers = Observers([*(m for m in shared.members if (m.group, m.name) not in cameras), *added])
        self._rate_hz = task.action_hz if config.action_frequency == "task" else config.action_frequency
        self._timeout_s = task.timeout_s if config.timeout_per_episode == "task" else config.timeout_per_episode
        self._beat = Beat("action_frequency", self._rate_hz, self.world.steps_per_second)
        self._identity = policy.identity()
        self._link, self._has_loaded = PolicyLink(policy, config.in_process, lambda: sim.interrupted), False

    def episodes(self) -> Iterator[int]:
        first = self.sim.config.first_episode
        for episode in range(first, first + self.config.episode_num):
            if not self.sim.terminated and episode not in self.sim.kept:
                yield episode
        self.sim.terminated |= self.config.terminate_sim_when_finished

    def begin(self) -> None:
        if self.sim.leader is not self:
            return
        timeout_s = self._timeout_s
        self._last_step = max(1, round(timeout_s * self.world.steps_per_second)) if timeout_s else None
        self._done: tuple[str, str] | None = None
        self._cameras: list[str] | None = None
        self.sim.report.identity, self.sim.report.told_theta = self._identity, self._tells_theta
        self._beat.restart()
        if self._load():
            self._ask("begin", self._observe(), self.config.start_timeout_s)

    def _load(self) -> bool:
        """Start the policy unless it is running, and return whether it runs. A first failure is a `ConfigError`."""
        assert self._link
        try:
            if not self._link.loaded:
                self._link.load(self.config.start_timeout_s)
        except PolicyFailure as failure:
            if self.sim.interrupted:
                self.sim.end("interrupted")
            elif not self._has_loaded:
                raise ConfigError(f"The policy does not start. {failure.args[1]}") from failure
            self.sim.end("infrastructure", f"The policy did not start again. {failure.args[1]}")
        self._has_loaded = True
        return self._link.loaded

    def tick(self) -> None:
        sim, step = self.sim, self.world.steps
        if sim.leader is not self or sim.ending:
            return
        if sim.judge.success:
            sim.end("success")
        elif step == self._last_step:
            sim.end(*self._done or ("timeout", ""))
        elif step == self._beat.next_step and not self._done and sim.is_sound():
            self._beat.advance()
            self._act()

    def _act(self) -> None:
        sim, observation = self.sim, self._observe() if self._needs_observation else None
        if not (reply := self._ask("act", observation, self.config.action_timeout_s)):
            return
        sim.report.note(self.world.time_s, reply["usage"], reply["events"])
        if reply["gives_up"] and reply["gives_up"][0] == "infrastructure":
            sim.end(*reply["gives_up"])
            return
        try:
            sim.act(RobotAction(**action) for action in reply["actions"])
        except ActionError as error:
            sim.end("invalid_action", str(error))
        if reply["done"] or reply["gives_up"]:
            last = self.world.steps + round(_COAST_S * self.world.steps_per_second) + sim.judge.hold_steps
            self._done, self._last_step = reply["gives_up"] or ("policy_done", ""), min(last, self._last_step or last)

    def _ask(self, call: str, observation: dict[str, Any] | None, timeout_s: float) -> dict[str, Any] | None:
        """Call the policy and return its reply. If the policy fails, end the episode and return None."""
        assert self._link
        try:
            reply = self._link.ask(call, observation, timeout_s)
        except PolicyFailure as failure:
            if failure.args[0] == "config":  # a success rate means nothing for a misconfigured policy
                raise ConfigError(failure.args[1]) from failure
            self.sim.end(*failure.args)
            return None
        self._needs_observation, self._cameras = reply["needs_observation"], reply["cameras"]
        return reply

    def _observe(self) -> dict[str, Any]:
        theta = self.world.labelled.theta
        return {
            **({"theta": {key: theta[key].value for key in theta}} if self._tells_theta else {}),
            "episode": self.sim.episode,
            "time_s": self.world.time_s,
            "period_s": 1 / self._rate_hz,
            "timeout_s": self._timeout_s,
            "instruction": self.sim.task.instruction,
            "data": self._observers.observe(constants=True, cameras=self._cameras),
        }

    def close(self) -> None:
        if self._link:
            self._link.close()
