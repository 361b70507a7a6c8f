"""The one simulation loop."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from refscene.episodes.config import ExtensionConfig
from refscene.episodes.simulation.actions import RobotAction
from refscene.episodes.simulation.control import Request
from refscene.episodes.simulation.sensors import Sensors
from refscene.episodes.simulation.world import Start, World
from refscene.episodes.stereotype import model_of
from refscene.episodes.tasks.results import EpisodeResult, Report, episode_name
from refscene.episodes.tasks.task import Judge, Task
from refscene.errors import ConfigError, unknown
from refscene.scene.values import Array
from refscene.storage.files import write_text

if TYPE_CHECKING:
    from refscene.render.pathtrace import PathTracer


@dataclass(frozen=True)
class EpisodeScene:
    """What the layers above know of a scene."""

    world: World
    task: Task
    scene_id: str
    seed: int
    open_path_tracer: Callable[[], "PathTracer"]
    say: Callable[[str], None]


class Extension:
    kind: ClassVar[str] = "extension"
    commands: ClassVar[bool] = False
    """Whether it moves anything. If so it ticks after the others, which then see each step as a policy does."""
    interrupted_as: ClassVar[str] = "interrupted"
    """The end reason of an episode that it leads, on Ctrl-C."""

    def __init__(self, config: Any) -> None:
        self.config = config

    def enable(self, sim: "Simulator") -> None:
        """Once, before any episode. Raise `ConfigError` if the config does not fit the scene."""
        self.sim, self.world = sim, sim.world

    def episodes(self) -> Iterable[int]:
        """The episodes that it leads. It must end each with `sim.end`."""
        return ()

    def start_of(self, episode: int) -> Start:
        """Of an episode that it leads."""
        return self.sim.task.variation.start(self.world, episode)

    def begin(self) -> None:
        """At time zero of each episode."""

    def tick(self) -> None:
        """Before each step of the physics, and after the last."""

    def commanded(self, request: Request, command: Array) -> None:
        """For each command that is dispatched."""

    def end(self, result: EpisodeResult) -> None:
        """After each episode."""

    def close(self) -> None:
        """Once, whatever has happened."""


class Simulator:
    def __init__(self, prepared: EpisodeScene, config: ExtensionConfig) -> None:
        self.prepared, self.config, self.world, self.say = prepared, config, prepared.world, prepared.say
        variation = prepared.task.variation.model_copy(update=config.variation)
        self.task = prepared.task.model_copy(update={"variation": variation})
        """An extension may replace it in its `enable`. So the judge is made after those."""
        self.sensors = Sensors(self.world, config.wrist_camera, config.cameras)
        self.folder: Path | None = None
        """Of this take. It must be set before an episode that writes anything."""
        self.leader: Extension | None = None
        self.episode, self.terminated, self.interrupted = config.first_episode - 1, False, False
        self._extensions: dict[str, Extension] = {}
        with ExitStack() as stack:
            stack.callback(self.world.close)
            for name, own in config.enabled.items():
                extension = model_of(own)(own)
                stack.callback(extension.close)
                extension.enable(self)
                self._extensions[name] = extension
            in_turn = sorted(self._extensions.values(), key=lambda extension: extension.commands)
            self._ticks = [extension.tick for extension in in_turn if type(extension).tick is not Extension.tick]
            self.judge = Judge(self.task, self.world)
            self._stack = stack.pop_all()

    @property
    def setting(self) -> EpisodeScene:
        """Another name for `prepared`, which extensions written for version 0.1 may use."""
        return self.prepared

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    @property
    def extensions(self) -> list[Extension]:
        """Those that are enabled, the one that leads first."""
        return sorted(self._extensions.values(), key=lambda extension: not extension.config.leads)

    def get_enabled_extension(self, name: str) -> Extension:
        if name not in self._extensions:
            raise ConfigError(unknown("enabled extension", name, self._extensions))
        return self._extensions[name]

    def run(self) -> Iterator[EpisodeResult]:
        led = False
        for leader in self.extensions:
            for episode in () if self.terminated else leader.episodes():
                led = True
                yield self.play(episode, leader)
        if not (led or self.terminated):
            self.say(f"No extension commands the robot, so it holds still for {self.config.idle_s:g} s.")
            yield self.play(self.config.first_episode, None)

    def play(self, episode: int, leader: Extension | None) -> EpisodeResult:
        self.begin(episode, leader)
        while not self.ending:
            if self.interrupted:
                self.end(leader.interrupted_as if leader else "interrupted")
            elif not leader and self.world.time_s >= self.config.idle_s:
                self.end("idle")
            self.step()
        return self.finish()

    def interrupt(self) -> None:
        """From a signal handler or another thread: end at the next step, and keep the open episode."""
        self.interrupted = self.terminated = True

    def begin(self, episode: int, leader: Extension | None = None) -> None:
        self.episode, self.leader, self.actions, self.out_of_reach = episode, leader, 0, 0
        self.ending: tuple[str, str] | None = None
        self.report = Report()
        self.start = leader.start_of(episode) if leader else self.task.variation.start(self.world, episode)
        self.world.reset(self.start)
        self.judge.begin()
        for extension in self._extensions.values():
            extension.begin()

    def step(self) -> None:
        """Simulation time stands still while the extensions work."""
        for tick in self._ticks:
            tick()
        if self.ending:
            return
        world = self.world
        world.step()
        if not world.steps % self.judge.period and self.is_sound():
            self.judge.look()

    def is_sound(self) -> bool:
        """If the simulation has diverged, this ends the episode."""
        if not (sound := self.world.is_sound):
            self.ending = ("diverged", "The simulation diverged.")
        return sound

    def act(self, actions: Iterable[RobotAction]) -> None:
        """All of them, or with an `ActionError` none."""
        self.dispatch([self.world.control.request(action) for action in actions])

    def dispatch(self, requests: Sequence[Request]) -> None:
        for request in requests:
            command, reached = self.world.control.command(request, self.world.command_of(request.robot))
            self.world.dispatch(request.robot, command)
            self.actions, self.out_of_reach = self.actions + 1, self.out_of_reach + (not reached)
            for extension in self._extensions.values():
                extension.commanded(request, command)

    def end(self, reason: str, detail: str = "") -> None:
        """The first reason stands."""
        self.ending = self.ending or (reason, detail)

    def finish(self) -> EpisodeResult:
        assert self.ending
        judge, world, sound = self.judge, self.world, self.is_sound()
        result = EpisodeResult(
            episode=self.episode,
            led_by=self.leader.config.stereotype if self.leader else None,
            success=sound and judge.success,
            score=judge.score if sound else 0.0,
            end_reason=self.ending[0],
            detail=self.ending[1],
            steps=world.steps,
            duration_s=world.time_s,
            actions=self.actions,
            out_of_reach=self.out_of_reach,
            goals=judge.held,
            identity=self.report.identity,
            usage=self.report.usage,
            injected=self.report.injected,
        )
        for extension in self._extensions.values():
            extension.end(result)
        if self.folder and self.report.log:
            write_text(self.folder / f"{episode_name(self.episode)}.jsonl", "".join(self.report.log))
        if self.folder:  # last, so that an episode with a result has its recording too
            result.write(self.folder / f"{episode_name(self.episode)}.json")
        return result
