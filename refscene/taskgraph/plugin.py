"""The interface of a task's plugin, which says what state each sample of an episode is in."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeVar

from numpy.typing import ArrayLike

from refscene.errors import ConfigError
from refscene.taskgraph.trace import Trace


class State(NamedTuple):
    """What is going on at one sample of an episode. Each distinct state is a node of the task's graph.

    Examples:
        >>> from refscene.taskgraph import State
        >>> State(phase="carry", progress=0.5, adverse="slip", terminal="").adverse
        'slip'
    """

    phase: str
    """The plugin's name for what the robot is doing, such as `reach` or `carry`."""
    progress: float | None
    """How far the task has got, on the plugin's own scale, or None where that is not known."""
    adverse: str
    """The kind of fault at this sample, such as `slip`. It is empty where there is none."""
    terminal: str
    """The environment's verdict, `success` or `failure`, at the last sample. It is empty at all the others."""


@dataclass(frozen=True)
class States:
    """A plugin's reading of a whole episode. Each field has an entry for each sample, or one value for all of them.

    Examples:
        >>> from refscene.taskgraph import States
        >>> states = States(
        ...     phase=["reach", "carry", "carry", "retry"],
        ...     progress=[0.0, 0.5, 0.0, 0.0],
        ...     adverse=["", "", "slip", ""],
        ... )
    """

    phase: ArrayLike
    """The name of the phase at each sample."""
    progress: ArrayLike
    """The progress at each sample, or NaN where it is not known.

    Progress should move in steps, and fall only when something is lost, because each fall counts as a fault.
    """
    adverse: ArrayLike = ""
    """The kind of fault at each sample, or an empty string for none. Booleans work too: True is the kind `fault`."""


class Plugin(ABC):
    """The base class of a task's plugin, which maps each sample of a recorded episode to a state.

    A subclass sets `corrections`, implements `states`, and is registered with `register_plugin`.

    Examples:
        ```python
        import numpy as np

        from refscene.taskgraph import Plugin, States, Trace, register_plugin


        @register_plugin("lift_cube")
        class LiftCube(Plugin):
            corrections = ("near",)

            def states(self, trace: Trace) -> States:
                cube = trace.pose("cube")[:, :3]
                near = np.linalg.norm(trace.arms["left"].tcp - cube, axis=1) < 0.05
                rise_m = cube[:, 2] - cube[0, 2]
                return States(phase=np.where(near, "near", "away"), progress=np.round(rise_m / 0.05))
        ```
    """

    version: ClassVar[int] = 1
    """The plugin's version. Episodes share a graph only if they have the same task, plugin and version."""
    corrections: ClassVar[tuple[str, ...]]
    """The phases that count as a correction when they follow a fault."""
    patience_s: ClassVar[float] = 12.0
    """How many simulated seconds may pass with neither new progress nor a fault, before that is a fault itself."""

    @abstractmethod
    def states(self, trace: Trace) -> States:
        """Return the phase, the progress and any fault at each sample of an episode.

        Args:
            trace: The episode's measurements.
        """

    @property
    def name(self) -> str:
        """The name of the plugin's class and its version, such as `LiftCube 1`."""
        return f"{type(self).__name__} {self.version}"


PLUGINS: dict[str, Plugin] = {}
Class = TypeVar("Class", bound=type[Plugin])


def register_plugin(*tasks: str) -> Callable[[Class], Class]:
    """Return a class decorator that registers a `Plugin` for some tasks. The class is instantiated with no arguments.

    Args:
        *tasks: The names of the tasks, as recordings have them or as the `task` argument of `analyze` gives them.

    Raises:
        ConfigError: One of the tasks already has another plugin.

    Examples:
        ```python
        from refscene.taskgraph import Plugin, States, analyze, register_plugin


        @register_plugin("open_drawer")
        class OpenDrawer(Plugin):
            corrections = ()

            def states(self, trace):
                return States(phase="pull", progress=(trace.joint("drawer_slide") / 0.05).round())


        analysis = analyze("outputs/recordings", task="open_drawer")
        ```
    """

    def register(cls: Class) -> Class:
        for task in tasks:
            earlier = type(PLUGINS[task]) if task in PLUGINS else cls
            if (earlier.__module__, earlier.__qualname__) != (cls.__module__, cls.__qualname__):
                raise ConfigError(f"The task '{task}' already has a plugin. Give yours another name, and use --task.")
            PLUGINS[task] = cls()
        return cls

    return register
