"""The simulation loop that plays every episode, and the base class of the extensions that hook into it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from refscene.episodes.config import ExtensionConfig
from refscene.episodes.simulation.actions import RobotAction
from refscene.episodes.simulation.control import Request
from refscene.episodes.simulation.sensors import Sensors
from refscene.episodes.simulation.touch import Touch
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
    """A validated scene that is ready for episodes, as the pipeline hands it to the `Simulator`."""

    world: World
    """The scene on its physics engine."""
    task: Task
    """The family's task, before any config or extension has changed it."""
    scene_id: str
    """The scene's public id."""
    seed: int
    """The scene's seed. It gives θ away, so no policy may see it."""
    open_path_tracer: Callable[[], "PathTracer"]
    """A function that loads the scene into the path tracer."""
    say: Callable[[str], None]
    """A function that shows a line of text to the user."""
    threads: int = 1
    """How many cameras may be rendered at once."""


class Extension:
    """The base class of an extension: code that hooks into the simulation loop to observe, record or command it.

    Override the hooks that you need, and register the class under the same stereotype as its `ExtensionBaseConfig`.
    `enable` and `close` are called once. Each episode calls `begin`, then `tick` at every step, and then `end`.

    Args:
        config: The extension's config.

    Attributes:
        config: The extension's config.
        sim (Simulator): The simulator that runs the extension. `enable` sets it.
        world (World): The simulated scene. `enable` sets it.

    Examples:
        ```python
        from refscene.episodes import Extension, ExtensionBaseConfig, stereotype


        @stereotype.register_config("height_log")
        class HeightLogConfig(ExtensionBaseConfig):
            object_name: str = "object_1"


        @stereotype.register_model("height_log")
        class HeightLog(Extension):
            def begin(self):
                self.heights_m = []

            def tick(self):
                self.heights_m.append(self.world.pose(self.config.object_name)[2])

            def end(self, result):
                self.sim.say(f"Episode {result.episode}: the object rose to {max(self.heights_m):.3f} m.")
        ```
    """

    kind: ClassVar[str] = "extension"
    """The registry that the class belongs to. Subclasses leave it as it is."""
    commands: ClassVar[bool] = False
    """Whether the extension moves anything.

    Extensions that do so tick after the others, which therefore see each step as a policy does.
    """
    interrupted_as: ClassVar[str] = "interrupted"
    """The end reason that Ctrl-C gives to an episode that this extension leads."""

    def __init__(self, config: Any) -> None:
        self.config = config

    def enable(self, sim: "Simulator") -> None:
        """Attach the extension to the simulator, once, before any episode. An override must call this method first.

        Nothing is simulated yet, so the world has names but no state, and `sim.judge` does not exist.

        Args:
            sim: The simulator. Extensions that are declared earlier in the config are already enabled.

        Raises:
            ConfigError: An override should raise this if its config does not fit the scene.
        """
        self.sim, self.world = sim, sim.world

    def episodes(self) -> Iterable[int]:
        """Return the numbers of the episodes that this extension leads. It must end each one with `sim.end`."""
        return ()

    def start_of(self, episode: int) -> Start:
        """Return the start of an episode that this extension leads. By default the task's variation draws it.

        Args:
            episode: The episode's number.
        """
        return self.sim.task.variation.start(self.world, episode)

    def begin(self) -> None:
        """Prepare for an episode. This is called at time zero, after the world has been reset."""

    def tick(self) -> None:
        """Observe or act. This is called before each physics step, and once more after the last."""

    def commanded(self, request: Request, command: Array) -> None:
        """Take note of a command that has been dispatched to a robot.

        Args:
            request: What was asked for, with NaN for whatever the action left out.
            command: The robot's new joint targets after inverse kinematics and joint limits, in radians or metres.
        """

    def end(self, result: EpisodeResult) -> None:
        """Finish an episode. This is called after each one, before its result is written.

        Args:
            result: How the episode ended.
        """

    def close(self) -> None:
        """Release the extension's resources. This is called once, even after an error, including one in `enable`."""


class Simulator:
    """The loop that steps a world, calls the extensions' hooks and judges each episode.

    An extension is given the simulator in `enable`, and keeps it as `self.sim`. It commands robots with `act`, and
    ends an episode with `end`. The attributes from `start` on exist once the first episode has begun.

    Args:
        prepared: The scene and its task.
        config: The `extension` section of the run's config. Its extensions are enabled in order.

    Attributes:
        prepared (EpisodeScene): The scene, with its id and its seed.
        config (ExtensionConfig): The `extension` section of the run's config.
        world (World): The simulated scene.
        say (Callable[[str], None]): A function that shows a line of text to the user.
        task (Task): The task that is judged. An extension may replace it in its `enable`.
        judge (Judge): The judge of the task, with `success`, `score` and the goals that `held`. It is made after
            all extensions have been enabled.
        sensors (Sensors): The cameras, which render on demand.
        touch (Touch): The robots' force and torque sensors.
        folder (Path | None): The take's folder. It must be set before an episode that writes anything.
        kept (set[int]): The numbers of the episodes that a resumed take already has.
        leader (Extension | None): The extension that leads the current episode.
        episode (int): The number of the current episode.
        terminated (bool): Whether to start no further episode. An extension may set it.
        interrupted (bool): Whether `interrupt` has been called, as it is on Ctrl-C.
        start (Start): How the current episode's start differs from the saved scene.
        ending (tuple[str, str] | None): The current episode's end reason and detail, or None while it runs.
        report (Report): What the extensions add to the current episode's result and log.
        actions (int): How many robot commands have been dispatched in the current episode.
        out_of_reach (int): How many of those commands asked for a pose that the arm could not reach.
    """

    def __init__(self, prepared: EpisodeScene, config: ExtensionConfig) -> None:
        self.prepared, self.config, self.world, self.say = prepared, config, prepared.world, prepared.say
        variation = prepared.task.variation.model_copy(update=config.variation)
        self.task = prepared.task.model_copy(update={"variation": variation})
        cameras = config.wrist_camera, config.cameras
        self.sensors = Sensors(self.world, *cameras, config.camera_renderer, config.look_variation, prepared.threads)
        self.touch = Touch(self.world, config.touch_noise, prepared.scene_id)
        self.folder: Path | None = None
        self.kept: set[int] = set()
        self.leader: Extension | None = None
        self.episode, self.terminated, self.interrupted = config.first_episode - 1, False, False
        self._extensions: dict[str, Extension] = {}
        with ExitStack() as stack:
            stack.callback(self.world.close)
            for name, extension_config in config.enabled.items():
                extension = model_of(extension_config)(extension_config)
                stack.callback(extension.close)
                extension.enable(self)
                self._extensions[name] = extension
            in_tick_order = sorted(self._extensions.values(), key=lambda extension: extension.commands)
            self._ticks = [extension.tick for extension in in_tick_order if type(extension).tick is not Extension.tick]
            self.judge = Judge(self.task, self.world)  # last, because an extension's `enable` may replace the task
            self._stack = stack.pop_all()

    @property
    def setting(self) -> EpisodeScene:
        """An alias of `prepared`, for extensions written for version 0.1."""
        return self.prepared

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the extensions, the last one first, and then the world."""
        self._stack.close()

    @property
    def extensions(self) -> list[Extension]:
        """The enabled extensions, with the one whose config `leads` first."""
        return sorted(self._extensions.values(), key=lambda extension: not extension.config.leads)

    def get_enabled_extension(self, name: str) -> Extension:
        """Return another extension. During `enable`, only those that are declared earlier can be found.

        Args:
            name: The extension's key in `extension_cfg_dict`.

        Raises:
            ConfigError: No extension of that name is enabled.
        """
        if name not in self._extensions:
            raise ConfigError(unknown("enabled extension", name, self._extensions))
        return self._extensions[name]

    def run(self) -> Iterator[EpisodeResult]:
        """Play every episode that an extension leads, and yield each result.

        If no extension leads any, one episode is played in which the robot holds still for `idle_s`.
        """
        led = bool(self.kept)
        for leader in self.extensions:
            for episode in () if self.terminated else leader.episodes():
                led = True
                yield self.play(episode, leader)
        if not (led or self.terminated):
            self.say(f"No extension commands the robot, so it holds still for {self.config.idle_s:g} s.")
            yield self.play(self.config.first_episode, None)

    def play(self, episode: int, leader: Extension | None) -> EpisodeResult:
        """Play one episode from its start to its end, and return its result.

        Args:
            episode: The episode's number.
            leader: The extension that chooses the start and ends the episode. With None, it ends after `idle_s`.
        """
        self.begin(episode, leader)
        while not self.ending:
            if self.interrupted:
                self.end(leader.interrupted_as if leader else "interrupted")
            elif not leader and self.world.time_s >= self.config.idle_s:
                self.end("idle")
            self.step()
        return self.finish()

    def interrupt(self) -> None:
        """End the current episode at its next step, keep its result, and start no other.

        This may be called from a signal handler or from another thread.
        """
        self.interrupted = self.terminated = True

    def begin(self, episode: int, leader: Extension | None = None) -> None:
        """Reset the world to an episode's start, and call each extension's `begin`.

        Args:
            episode: The episode's number.
            leader: The extension that chooses the start. With None, the task's variation draws it.
        """
        self.episode, self.leader, self.actions, self.out_of_reach = episode, leader, 0, 0
        self.ending: tuple[str, str] | None = None
        self.report = Report()
        self.start = leader.start_of(episode) if leader else self.task.variation.start(self.world, episode)
        self.world.reset(self.start)
        self.sensors.begin(episode)
        self.touch.episode = episode
        self.judge.begin()
        for extension in self._extensions.values():
            extension.begin()

    def step(self) -> None:
        """Call each extension's `tick`, and then take one physics step unless the episode has ended.

        Simulation time stands still while the extensions work.
        """
        for tick in self._ticks:
            tick()
        if self.ending:
            return
        world = self.world
        world.step()
        for watch in self.judge.watches:
            watch()
        if world.steps % self.judge.period == 0 and self.is_sound():
            self.judge.look()

    def is_sound(self) -> bool:
        """Return whether the simulation is still sound. If it has diverged, end the episode as `diverged`."""
        if not (sound := self.world.is_sound):
            self.ending = ("diverged", "The simulation diverged.")
        return sound

    def act(self, actions: Iterable[RobotAction]) -> None:
        """Check some actions, and dispatch all of them to the robots.

        Args:
            actions: The actions, which take effect from the next physics step.

        Raises:
            ActionError: An action is invalid. None of the actions is dispatched then.
        """
        self.dispatch([self.world.control.request(action) for action in actions])

    def dispatch(self, requests: Sequence[Request]) -> None:
        """Turn checked actions into joint targets, send them to the robots, and call each extension's `commanded`.

        Args:
            requests: The actions, as `world.control.request` returns them.
        """
        for request in requests:
            command, reached = self.world.control.command(request, self.world.command_of(request.robot))
            self.world.dispatch(request.robot, command)
            if not np.isnan(request.joint_positions[self.world.layout.arm_joints :]).all():
                self.world.grip(request.robot, None if math.isnan(request.grip_force) else request.grip_force)
            self.actions += 1
            if not reached:
                self.out_of_reach += 1
            for extension in self._extensions.values():
                extension.commanded(request, command)

    def end(self, reason: str, detail: str = "") -> None:
        """End the current episode before the next physics step. If it already has an end reason, that one stands.

        Args:
            reason: The result's `end_reason`, such as "success" or "timeout".
            detail: A sentence that explains the reason.
        """
        self.ending = self.ending or (reason, detail)

    def finish(self) -> EpisodeResult:
        """Make the result of an episode that has ended, call each extension's `end`, and write the result and log."""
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
            told_theta=self.report.told_theta,
        )
        for extension in self._extensions.values():
            extension.end(result)
        if self.folder and self.report.log:
            write_text(self.folder / f"{episode_name(self.episode)}.jsonl", "".join(self.report.log))
        if self.folder:  # last, so that an episode with a result has its recording too
            result.write(self.folder / f"{episode_name(self.episode)}.json")
        return result
