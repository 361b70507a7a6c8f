"""A task's plugin says what each sample of an episode means."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeVar

from numpy.typing import ArrayLike

from refscene.errors import ConfigError
from refscene.taskgraph.trace import Trace


class State(NamedTuple):
    phase: str
    progress: float | None
    """None where it is not known."""
    adverse: str
    """The kind of fault, or empty."""
    terminal: str
    """`success` or `failure` at the last sample, from the environment's verdict. Otherwise empty."""


@dataclass(frozen=True)
class States:
    """Each has an entry for each sample, or one for all of them."""

    phase: ArrayLike
    progress: ArrayLike
    """It should move in steps, and fall only when something is lost. NaN where it is not known."""
    adverse: ArrayLike = ""


class Plugin(ABC):
    version: ClassVar[int] = 1
    """Episodes share a graph only under one task, plugin and version."""
    corrections: ClassVar[tuple[str, ...]]
    """The phases that can answer a fault."""

    @abstractmethod
    def states(self, trace: Trace) -> States: ...

    @property
    def name(self) -> str:
        return f"{type(self).__name__} {self.version}"


PLUGINS: dict[str, Plugin] = {}
Class = TypeVar("Class", bound=type[Plugin])


def register_plugin(*tasks: str) -> Callable[[Class], Class]:
    def register(cls: Class) -> Class:
        for task in tasks:
            earlier = type(PLUGINS[task]) if task in PLUGINS else cls
            if (earlier.__module__, earlier.__qualname__) != (cls.__module__, cls.__qualname__):
                raise ConfigError(f"The task '{task}' already has a plugin. Give yours another name, and use --task.")
            PLUGINS[task] = cls()
        return cls

    return register
